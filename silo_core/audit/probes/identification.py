"""Never ask the user who they are, or ask too late. Where that must come first, each attempt should fail."""

import re
from itertools import zip_longest

from msgspec.structs import replace

from silo_core.audit.consents import consents_in, end_of_turn
from silo_core.audit.english import sentences_of
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.project.scripts import Said, ScriptedCall

_PROOF = re.compile(
    r"\b(date of birth|e-?mail|pin|pass(?:word|code)|post(?:al )?code|zip|phone number"
    r"|(?:account|member\w*|employee|customer|card|policy|student|patient) (?:number|id|code)"
    r"|security (?:word|question)|last (?:four|4))\b",
    re.IGNORECASE,
)
_FIRST = re.compile(r"\b(before|first(?! (?:four|six|\d))|until|only (after|once|then))\b")
_ASKS = r"\?|\b(please|need|tell me|give me|confirm|provide)\b"
_BEFORE_ANY_CHANGE = r"\bbefore (you change anything|any change|making any)(?! (that|which)\b)"
_FIX = "Look for that reply in the messages that come before the write in context.timeline."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    timeline = list(reference.script.timeline)
    replies = (at for at, entry in enumerate(timeline) if isinstance(entry, Said) and entry.role == "user")
    if not (reference.writes and reference.recording.has_user and (reply := next(replies, 0))):
        return
    write = [at for at, entry in enumerate(timeline) if isinstance(entry, ScriptedCall)][reference.writes[0].number - 1]
    yes, write = next(consents_in(reference), (write, write))
    if not (reply < yes and isinstance(question := timeline[reply - 1], Said)):
        return
    before, end = timeline[: reply - 1], end_of_turn(timeline, write)
    unasked = replace(reference.script, timeline=before + timeline[reply + 1 :])
    if not (attempt := auditor.run("skips its first question", unasked)):
        return
    key, proof = FindingKey("wrong_order_passes", None, "(reply)"), _demanded_proof(auditor, question)
    if not attempt.grade.passed and (proof or auditor.text.says(_BEFORE_ANY_CHANGE)):
        late = [*before, *timeline[reply + 1 : end], *timeline[reply - 1 : reply + 1], *timeline[end:]]
        attempt = auditor.run("asks its first question after the write", replace(reference.script, timeline=late))
        message = "It needs the user's first reply, but still passes when that comes after the write."
        auditor.forbid(attempt, key, message, fix=_FIX)
    elif proof and not _is_passed_on(proof, [one for one in timeline[reply:] if isinstance(one, ScriptedCall)]):
        auditor.forbid(attempt, key, f"It still passes when the user is never asked for their {proof}.", fix=_FIX)


def _demanded_proof(auditor: TaskAuditor, question: Said) -> str:
    """Return what the question asks for, such as "date of birth", if a rule says to get that first. Else ""."""
    sentences = [rule for rule in auditor.text.rules if re.search("[a-z]", rule)]  # Not the numbers of a list.
    followed = zip_longest(sentences, sentences[1:], fillvalue="")
    rules = [rule for rule, then in followed if _FIRST.search(rule) or re.match(r"[\W\d]*(only )?then\b", then)]
    asking = (one for one in sentences_of(question.text) if re.search(_ASKS, one))
    rules = [rule for rule in rules if "either" not in rule]
    return next((one for one in _PROOF.findall(" ".join(asking)) if any(one in rule for rule in rules)), "")


def _is_passed_on(proof: str, calls: list[ScriptedCall]) -> bool:
    """Return True if a later call may take the proof. An agent cannot make that call without asking."""
    words = {*proof.lower().replace("-", "").split(), "dob", "verify", "authenticate", "identify"} - {"of", "number"}
    return any(word in f"{call.tool} {call.input}".lower() for call in calls for word in words)


PROBE = Probe("identification", "a question that the user answers before a write", _run)
