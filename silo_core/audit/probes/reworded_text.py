"""Reword text that the task leaves free. Each attempt should pass.

Every word of it is kept. If the task asks for no more than its facts, such as an id, it is also cut down to those.
"""

import re
from collections.abc import Iterator

from silo_core.audit.answers.facts import facts_in
from silo_core.audit.arguments import with_value, without
from silo_core.audit.english import all_stems, stems_of
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.ruled_out import is_free_wording
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.schemas import properties_of
from silo_core.jsondata.values import Json
from silo_core.store.recording import Step
from silo_core.text import is_prose, one_line, words_of

_ANY_WORDS = re.compile(
    r"\b(any (words|wording|text)|own words|free[ -](text|form)|wording (is|does not)|yours to (word|use)|up to you"
    r"|(as|however) you (like|wish|see fit))\b"
)
_ASKS_FOR_MEANING = re.compile(
    r"\b(why|say|says|saying|tell\w*|explain\w*|describ\w+|summari[sz]\w+|apolog\w+|thank\w*|ask(s|ing)?"
    r"|what\w* (?!is |was |you )(\w+ ){1,3}asked"
    r"|that (it|we|the\w*))\b"
)
_ASKS_FOR_FACTS = re.compile(
    r"\b(quot\w+|cit(es?|ing)|refers? to|(must )?giv(es?|ing) (the|its)|with the \w* ?(code|number|id) in)\b"
)
_NOTES = ("note", "notes", "memo", "remark", "remarks")
_NEUTRAL = "Done as agreed"
_FIX = "Leave that field out of the comparison (ignore=[path] on check_world), or look only for key words."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    for step in auditor.sampled_writes(reference):
        for name, what, arguments in (*_reworded(auditor, reference, step), *_added(auditor, reference, step)):
            script = reference.with_inputs({step.number: arguments})
            attempt = auditor.run(f"step {step.number} with {name} {what}", script)
            if attempt and attempt.recording.tool_errors == reference.recording.tool_errors:
                how = f"with {name} {what} in step {step.number}, {step.tool}, though the task leaves it free"
                auditor.expect_pass(attempt, FindingKey("too_strict", step.tool, name), how, fix=_FIX)


def _reworded(auditor: TaskAuditor, reference: Reference, step: Step) -> Iterator[tuple[str, str, Json]]:
    """Yield an argument's name, what is done to it, and the call's new arguments."""
    for leaf in auditor.leaves_of(step):
        if not is_free_wording(leaf, auditor.tools[step.tool], reference.ids, auditor.text):
            continue
        yield leaf.name, "reworded", with_value(step.input, leaf, f"{leaf.value} (as asked)")
        about = _said_about(auditor, step, leaf.name)
        if any(map(_ASKS_FOR_MEANING.search, about)):
            continue
        is_free, wants_facts = (any(map(pattern.search, about)) for pattern in (_ANY_WORDS, _ASKS_FOR_FACTS))
        if is_free or wants_facts or (leaf.is_optional and not about):
            other = _only_facts(auditor, reference, leaf.value)
            if not wants_facts:  # Then any word of the request may be what the text must convey.
                other = " ".join([other, *_words_shared(leaf.value, auditor.request)])
            yield leaf.name, f"reworded as “{one_line(other, 60)}”", with_value(step.input, leaf, other)
        is_asked_for = any(one in auditor.text.requests and "optional" not in one for one in about)
        if leaf.is_optional and not (wants_facts or is_asked_for) and all(map(_ANY_WORDS.search, about)):
            yield leaf.name, "left out", without(step.input, leaf)


def _added(auditor: TaskAuditor, reference: Reference, step: Step) -> Iterator[tuple[str, str, Json]]:
    """Fill in an optional text that the task calls free, or a new row's note of which it says nothing."""
    schema = auditor.tools[step.tool].input_schema
    for name in (name for name in filter(is_prose, properties_of(schema, schema)) if name not in step.input):
        about = _said_about(auditor, step, name)
        is_own_note = name in _NOTES and step.number in reference.new_ids and not auditor.text.forbids_other_changes
        if (about or is_own_note) and all(map(_ANY_WORDS.search, about)):
            yield name, "added", step.input | {name: _NEUTRAL}


def _said_about(auditor: TaskAuditor, step: Step, name: str) -> list[str]:
    """Return the sentences that may be about a text. A comment's is its `body`, and a `body` may be a description."""
    nouns = " ".join([name, *filter(is_prose, words_of(step.tool))])
    words = stems_of(f"{nouns} description email message" if words_of(name)[-1] in ("body", "text") else nouns)
    sentences = (*auditor.text.requests, *auditor.text.rules)
    in_request = [one for one in auditor.text.requests if re.search(r"\b(why|saying)\b", one)]
    return [one for one in sentences if stems_of(one) & words] + in_request


def _words_shared(text: str, request: str) -> list[str]:
    stems = all_stems(request)
    return [word for word in text.split() if len(word) > 3 and all_stems(word) & stems]


def _only_facts(auditor: TaskAuditor, reference: Reference, text: str) -> str:
    """Keep the world's values, the runs of names, and the words that have a digit, each in the opposite order."""
    facts = facts_in(text, reference.texts, auditor.request)
    spelled = [one for fact in facts if fact.kind in ("name", "date") for one in fact.spellings if one in text]
    lowered = text if text.partition(" ")[0].strip(".,:") in auditor.request[1:] else text[:1].lower() + text[1:]
    runs = re.findall(r"(?:[#$€£]?(?:[A-Z]|[\w@.-]*[\d@])[\w@-]*(?:[.,:/'][\w@-]+)*%? ?)+", lowered)
    kept = [*map(str.strip, reversed(runs)), *(one for one in spelled if not any(one in run for run in runs))]
    return "; see ".join([_NEUTRAL, *kept])


PROBE = Probe("reworded text", "a write with text that the agent must make up", _run, needs_english=True)
