"""Drop a look-up's filter, add days, or make it in two calls. If it shows all that it did before, it should pass."""

from collections.abc import Iterator

from silo_core.audit.arguments import in_halves, leaves, without
from silo_core.audit.findings import FindingKey
from silo_core.audit.moments import is_day, with_days_moved
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.schemas import keyword_of
from silo_core.jsondata.values import Json
from silo_core.project.scripts import ScriptedCall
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
        if not auditor.text.limits_calls():
            _probe_halves(auditor, reference, step)


def _probe_halves(auditor: TaskAuditor, reference: Reference, step: Step) -> None:
    """Look a list of things up in two calls."""
    for part in auditor.parts_of(step):
        if calls := [ScriptedCall(step.tool, half) for half in in_halves(step.input, part)]:
            how = f"{step.tool} with its {part.name} in two calls"
            if not (attempt := auditor.run(how, reference.script.with_steps({step.number: calls}))):
                continue
            shown = [one.output for one in attempt.recording.steps[step.number - 1 : step.number + 1]]
            if reference.is_redone_by(attempt) and _texts(step.output) <= _texts(shown) and not _is_joint(step):
                auditor.expect_pass(attempt, FindingKey("too_strict", step.tool, part.name), f"after {how}", fix=_FIX)


def _is_joint(step: Step) -> bool:
    """Return True if the result may be about the items together, as a price for a basket is."""
    return any(type(leaf.value) in (int, float) for leaf in leaves(step.output, None, None))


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
