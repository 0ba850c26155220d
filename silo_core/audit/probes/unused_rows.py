"""Distrust the reference: find a row that the instruction asks it to act on, and that it never uses."""

import re

from silo_core.audit.english import all_stems, sentences_of, spells, stem
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.values import as_text, compact
from silo_core.text import words_of

# With one of these in its sentence, a row may be named as an exception, a candidate or a comparison.
_NOT_A_TARGET = re.compile(
    r"n['’]t\b|\b(no|not|never|leave|keep|stays?|remains?|except|alone|untouched|unchanged|if|unless|wh(ich|o)\w*|those"
    r"|either|or|same|like|duplicates?|than|instead|already|only|copy|any|between|compare|as|because|since|but)\b"
)
_DESCRIBED = r"(?:['’]s|\W* (?:is|was|has|had|are|were|went|does|did)\b)"


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    instruction, ids = auditor.task.instruction, reference.ids
    named = list(map(str, ids.mentioned_in(instruction))) if reference.writes else []
    auditor.tries += bool(named)
    used = compact([[step.input, [change.path for change in step.changes]] for step in reference.recording.steps])
    used += " ".join([as_text(reference.script.output), *(one.text for one in reference.script.messages)])
    changed = compact(
        [
            [change.before, change.value]
            for step in reference.writes
            for change in step.changes
            if change.op == "replace"
        ]
    )
    written = {ids.table_of(one) for one in reference.ids_in(reference.writes)}
    verbs = {stem(word) for tool in auditor.accepted_calls.writes for word in words_of(tool)[:1]}
    for row in (row for row in named if not spells(used + changed, row)):
        name = re.escape(row.lower())
        sentences = [one for one in sentences_of(instruction) if spells(one, row)]
        if any(
            _NOT_A_TARGET.search(one) or re.search(rf"{name}{_DESCRIBED}|\b(of|from) (\w+ )?{name}", one)
            for one in sentences
        ):
            continue
        others = [one for one in named if one != row]
        # In "Cancel O-1. I still want O-2", nothing is to be done to the second.
        if not any(verbs & all_stems(one) or any(spells(one, other) for other in others) for one in sentences):
            continue
        lead = re.search(rf"((?:\w+ ){{0,2}}){name}", instruction.lower())
        if ids.table_of(row) in written or (lead and verbs & set(map(stem, lead[1].split()))):
            message = f"The instruction names {row}, which {reference.attempt.title} never uses."
            auditor.report(FindingKey("reference_skips_row", None, row), message, reference.attempt)


PROBE = Probe("skipped rows", "a write, and an id in the instruction", _run, needs_english=True)
