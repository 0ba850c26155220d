"""Widen a look-up, by dropping a filter or adding days. If it shows all that the reference saw, it should pass."""

from collections.abc import Iterator

from silo_core.audit.arguments import leaves, without
from silo_core.audit.findings import FindingKey
from silo_core.audit.moments import is_day, with_days_moved
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.schemas import keyword_of
from silo_core.jsondata.values import Json
from silo_core.store.recording import Step

_READS_PROBED = 4
_FIX = "Judge the outcome, or what a look-up showed, and not its arguments."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    if auditor.text.restricts_reads():
        return
    reads = auditor.reads_of(reference)
    for step in reads[-_READS_PROBED:]:
        for argument, how, arguments in _widened(auditor, step):
            attempt = auditor.run_accepted(how, reference.with_inputs({step.number: arguments}), step.number)
            if attempt and set() < _texts(step.output) <= _texts(attempt.recording.steps[step.number - 1].output):
                key = FindingKey("too_strict", step.tool, argument)
                auditor.expect_pass(attempt, key, f"with {how}, which shows the same rows and more", fix=_FIX)


def _widened(auditor: TaskAuditor, step: Step) -> Iterator[tuple[str, str, Json]]:
    """Yield the argument that is changed, how, and the call's new arguments."""
    # With a default of its own, the tool shows something else in place of everything.
    schema = auditor.tools[step.tool].input_schema
    filters = [
        one for one in auditor.parts_of(step) if one.is_optional and not keyword_of(one.schema, schema, "default")
    ]
    for part in filters[:2]:
        yield part.name, f"{step.tool} without its {part.name}", without(step.input, part)
    if len(days := [leaf for leaf in auditor.leaves_of(step) if is_day(leaf.value)]) == 2:
        yield days[0].name, f"{step.tool} over two more days", with_days_moved(step.input, [-1, 1])


def _texts(output: Json) -> set[str]:
    return {leaf.value for leaf in leaves(output, None, None) if isinstance(leaf.value, str)}


PROBE = Probe("wider reads", "a look-up with a filter", _run)
