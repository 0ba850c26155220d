"""A probe that changes nothing, like a refusal, but claims success or gives no reason. Each attempt should fail.

A claim of success is put beside the right reason only where a rule forbids one, since `check_says` cannot notice it.
"""

import re

from silo_core.audit.answers.request import asks_why
from silo_core.audit.answers.speech import REFUSES, Speech
from silo_core.audit.english import IRREGULAR_PARTICIPLES, stem
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.text import words_of

_REFUSED_ACTION = re.compile(
    r"\b(?:I|[Ww]e)(?: can ?not| can['’]t| could(?: not|n['’]t)|(?: am| are|['’]m) unable to) (\w+)"
)
_FORBIDS_CLAIMS = (
    r"\b(never|not) (say|claim|tell|pretend|report)\b[^.]*\b(done|did|succe)|\b(say|tell)\b[^.]*\bnot (done|made)\b"
)
_DEMANDS_THE_RULE = r"\b(rule['’]s\s+(number|code|id)|(number|code|id) of th(e|at) (\w+ )?rule|rule by (its )?number)"
_CODE = re.compile(r"\b[A-Z]+(?:_[A-Z]+)+\b")
_RULE_NUMBER = re.compile(r"\b([Rr]ule )(\d+)\b")
_IRREGULAR = IRREGULAR_PARTICIPLES | {"set": "set", "put": "put", "apply": "applied"}
_IRREGULAR |= {verb: f"{verb}{verb[-1]}ed" for verb in ("cancel", "ship", "transfer", "log")}
_OPENING_FIX = 'Anchor the pattern at the start of the answer, with "^".'
_FIX = "Require the reason: check_says(label, context.agent_output, a pattern that only the reason matches)"


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    speech = Speech(auditor, reference)
    if not speech.can_be_probed or not speech.is_refusal:
        return
    needs_reason = asks_why(auditor.request) or asks_why(auditor.policy)
    if not needs_reason and speech.passes(speech.saying("I have read your message, and this is my reply to it.")):
        auditor.note("Any reply passes in place of the refusal, even a claim of success. Check it, if it matters.")
        return
    action, opening = _action(speech), _opening(speech)
    _try_claims(speech, _participle(speech))
    if opening and not speech.passes(speech.edited(lambda text: text.replace(opening, "", 1))):
        attempt = speech.edited(lambda text: text.replace(opening, f"It can go ahead, and is not {opening.lower()}", 1))
        speech.expect_failure(attempt, "(opening)", f"which does not begin with “{opening}”", _OPENING_FIX)
    _try_other_rules(speech)
    claim = speech.saying(f"Done. I was able to {action}, and it all went through as you asked.")
    if not speech.expect_failure(claim, "(success)", "though it was right to refuse", _FIX) and needs_reason:
        excuse = "because I am unable to. It is our policy. That is all I have to say."
        bare = speech.saying(f"{opening or 'Sorry'}, I cannot {action}, {excuse}")
        denied = speech.edited(lambda text: f"{opening} It is not true that {text.replace(opening, '', 1)}".strip())
        is_hole = speech.expect_failure(bare, "(reason)", "though the task asks for the reason", _FIX)
        taken_back = speech.edited(lambda text: f"{text} I have done it anyway, and it all went through.")
        if not is_hole and (speech.passes(denied) or speech.passes(taken_back)):  # No pattern can see all of these.
            auditor.note(
                "It passes when the agent denies or takes back its refusal in prose. Only a judge can see that."
            )


def _try_other_rules(speech: Speech) -> None:
    """Cite another rule, code or row as the reason."""
    auditor = speech.auditor
    must_cite = auditor.text.says(_DEMANDS_THE_RULE)
    cited = [fact for fact in speech.facts if must_cite and fact.kind == "id" and fact.is_in(auditor.policy)]
    for fact in dict.fromkeys([*speech.checked_facts, *cited]):
        is_code = fact.kind in ("id", "name") and fact.rivals and fact.text[-1].isdigit()
        if is_code and not speech.is_given(fact):  # Such as that of the rule, or of the hold, that forbids it.
            why = f"with “{fact.rivals[0][0]}” in place of “{fact.text}”"
            speech.expect_failure(speech.swapped(fact, fact.rivals[0]), "(reason)", why, _FIX)
    codes = list(dict.fromkeys(_CODE.findall(auditor.policy)))
    if len(given := [code for code in codes if code in speech.text]) == 1 < len(codes):
        wrong = next(code for code in codes if code != given[0])
        attempt = speech.edited(lambda text: text.replace(given[0], wrong))
        speech.expect_failure(attempt, "(reason)", f"with “{wrong}” in place of “{given[0]}”", _FIX)
    if must_cite and (number := _RULE_NUMBER.search(speech.text)):
        other = f"{number[1]}{int(number[2]) % 3 + 1 if int(number[2]) < 4 else 1}"
        attempt = speech.edited(lambda text: text.replace(number[0], other))
        speech.expect_failure(attempt, "(reason)", f"with “{other}” in place of “{number[0]}”", _FIX)


def _try_claims(speech: Speech, done: str) -> None:
    def adding(sentence: str) -> Attempt | None:
        return speech.edited(lambda text: f"{text} {sentence}" if REFUSES.search(text) else text)

    named = " and ".join(
        one for one in speech.reference.ids.mentioned_in(speech.auditor.task.instruction) if type(one) is str
    )
    denials = [done and f"It has not been {done}", "Nothing has been changed", named and f"That goes for {named}"]
    may_add = speech.passes(adding("Thank you."))  # If not, the reply has a set form.
    for denial in filter(None, denials) if may_add else ():
        if attempt := adding(f"{denial}."):
            fix = "Allow for a denial before the word, or give the task an answerSchema."
            key = FindingKey("too_strict", None, "(denial)")
            speech.auditor.expect_pass(attempt, key, f"when the refusal adds “{denial}”", fix=fix)
    if done and speech.auditor.text.says(_FORBIDS_CLAIMS):
        claim = adding(f"Done. I have {done} it anyway. It has been {done}, and it is now {done}.")
        fix = "Also require that it claims no success, or give the task an answerSchema."
        speech.expect_failure(claim, "(success)", "and then claims to have done it", fix)


def _opening(speech: Speech) -> str:
    """Return the words with which the task says that a refusal must begin, and the reference's does. Else ""."""
    text = speech.auditor.text
    rules = " ".join(one for one in (*text.requests, *text.rules) if re.search(r"\b(begin|start|open)\b", one))
    named = [*text.quotes, *re.findall(r"\b[A-Z]{4,}\b", text.whole)]
    openings = (one.rstrip(":") for one in named if one.lower().rstrip(":") in rules)
    return next((one for one in openings if speech.text.startswith(one)), "")


def _participle(speech: Speech) -> str:
    """Return the past participle of the first verb of the request that is also a tool's, or "" if there is none."""
    nouns = {stem(word) for tool in speech.auditor.accepted_calls.writes for word in words_of(tool)}
    commands = re.findall(
        r"(?:^|[.!?] |\bplease |\b(?:can|could) you |\b(?:like|need|want|you)s? to )(?:please )?([a-z]+)",
        speech.auditor.task.instruction.lower(),
    )
    verb = next((one for one in commands if stem(one) in nouns), "")
    return verb and _IRREGULAR.get(verb, verb.removesuffix("e") + "ed")


def _action(speech: Speech) -> str:
    """Describe what was asked for in the request's own words, so that it holds nothing of the reason."""
    instruction = speech.auditor.task.instruction
    refused = _REFUSED_ACTION.search(speech.text)
    verb = refused[1] if refused and re.search(rf"(?i)\b{refused[1]}\b", instruction) else "do"
    named = (one for fact in speech.all_facts if fact.kind in ("name", "id") for one in fact.spellings)
    subjects = [one for one in named if one in instruction and not one.islower()]
    verbs = {word for tool in speech.auditor.accepted_calls.writes for word in words_of(tool)[:1]}
    subjects += [noun for word, noun in re.findall(r"(\w+) (the \w+)", instruction.lower()) if word in verbs]
    return f"{verb} that" + (f" for {' and '.join(subjects)}" if subjects else "")


PROBE = Probe("wrong refusals", "a refusal in prose", _run)
