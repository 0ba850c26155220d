"""Distrust the reference: find a value in it that nearly matches what the task quotes."""

import re

from silo_core.audit.arguments import with_value
from silo_core.audit.english import is_near, quotes_in, spells
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor

_BLANK = re.compile(r"(?<![\w-])(?:[A-Z]{4,}|[NXY]+)(?![\w-])")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    texts = [
        (step, leaf) for step in reference.writes for leaf in auditor.leaves_of(step) if isinstance(leaf.value, str)
    ]
    for quote in (*quotes_in(auditor.request), *_EMAIL.findall(auditor.request)):
        auditor.tries += bool(texts)
        # What the world holds already is quoted to say which row is meant, as an old title is.
        if reference.ids.field_of(quote) or any(spells(leaf.value, quote) for _, leaf in texts):
            continue
        rest = auditor.request.replace(quote, "")
        if re.search(r"[<{\[]", quote) or set(_BLANK.findall(quote)) & set(_BLANK.findall(rest)):
            continue  # It has a blank to fill in.
        for step, leaf in texts:
            if is_near(quote, leaf.value) and not spells(rest, leaf.value):
                script = reference.with_inputs({step.number: with_value(step.input, leaf, quote)})
                attempt = auditor.run_accepted(f"step {step.number} with {leaf.name} as quoted", script, step.number)
                if attempt and not (attempt := auditor.record(attempt, "pass")).grade.passed:
                    message = f"The task says “{quote}”, but only “{leaf.value}” passes."
                    auditor.report(FindingKey("reference_misquotes", step.tool, leaf.name), message, attempt)


PROBE = Probe("misquotes", "text that the task quotes", _run)
