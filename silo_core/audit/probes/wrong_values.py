"""Give a write a wrong value, one argument at a time. Each attempt should fail."""

from itertools import pairwise

from silo_core.audit.arguments import Leaf, with_value
from silo_core.audit.choices import is_free_choice, takes_other_values
from silo_core.audit.findings import FindingKey
from silo_core.audit.moments import beyond_limits, is_moment, just_too_late, just_too_short, moved_alike
from silo_core.audit.reference import Reference
from silo_core.audit.ruled_out import is_unfit
from silo_core.audit.task_auditor import VALUES_TRIED, Probe, TaskAuditor
from silo_core.jsondata.values import as_text, children, compact
from silo_core.store.recording import Step

_IDS_ACCEPTED = 5


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    for step in auditor.sampled_writes(reference):
        for leaf in auditor.leaves_of(step):
            _probe_argument(auditor, reference, step, leaf)
        _probe_span(auditor, reference, step)


def _probe_argument(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf) -> None:
    key, ids = FindingKey("wrong_value_passes", step.tool, leaf.name), reference.ids_for(leaf)
    values = auditor.wrong_values(reference, step, leaf)
    if is_free_choice(auditor, reference, step, leaf):
        chosen, table = ids.row(leaf.value), ids.table_of(leaf.value)
        named = reference.ids_in([step])
        beside = [step.input, *(ids.row(one) for one in named if one != leaf.value)]
        # What a job needs may be in a row that it refers to. The dates there are not the job's.
        linked = (children(ids.row(one)) for one in reference.rows_behind(step) if one not in named)
        beside += [{name: one for name, one in fields if not is_moment(one)} for fields in linked]
        values = [value for value in values if is_unfit(ids.row(value), chosen, table, beside, auditor.text)]
        if _moments(auditor, step)[:1] == [leaf]:  # The limits may not hold for the end of a stay.
            values += beyond_limits(leaf.value, auditor.text)
    # Any other list of values is short, and each of them is a mistake of its own kind.
    left = _IDS_ACCEPTED if ids.is_id(leaf.name, leaf.value) else VALUES_TRIED
    for value in values[:VALUES_TRIED]:
        if auditor.is_settled(key) or not left:
            return
        # A refused call amounts to an omitted write, which has its own probe.
        if attempt := auditor.run_with(reference, step, leaf, value):
            swapped = f"{leaf.name} {compact(value)} in place of {compact(leaf.value)}"
            message = f"It still passes with {swapped} in step {step.number}, {step.tool}."
            auditor.expect_failure(reference, attempt, key, message, value=as_text(value))
            left -= not attempt.grade.passed and bool(attempt.recording.steps[step.number - 1].changes)


def _moments(auditor: TaskAuditor, step: Step) -> list[Leaf]:
    return [leaf for leaf in auditor.leaves_of(step) if is_moment(leaf.value)]


def _probe_span(auditor: TaskAuditor, reference: Reference, step: Step) -> None:
    """Give a span the wrong length. Then move its start and end together, so that the length is still right."""
    for start, end in pairwise(_moments(auditor, step)):
        if len(start.value) != len(end.value):
            continue
        if early := just_too_short(start.value, end.value, auditor.text):
            message = f"It still passes with {end.name} {compact(early)} in step {step.number}, which is too short."
            key = FindingKey("wrong_value_passes", step.tool, end.name)
            auditor.expect_failure(reference, auditor.run_with(reference, step, end, early), key, message, value=early)
        if takes_other_values(auditor, reference, step, start):
            continue
        for value in auditor.wrong_values(reference, step, start):
            if _move_both(auditor, reference, step, start, end, value):
                break
        if late := just_too_late(end.value, auditor.text):  # It then starts within the times given.
            _move_both(auditor, reference, step, end, start, late)


def _move_both(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf, other: Leaf, value: str) -> bool:
    """Give one end of a span a wrong value, and move the other as far. Return whether the call is accepted."""
    arguments = with_value(with_value(step.input, leaf, value), other, moved_alike(other.value, leaf.value, value))
    how = f"{leaf.name} {compact(value)} and {other.name} moved as far in step {step.number}, {step.tool}"
    attempt = auditor.run_accepted(how, reference.with_inputs({step.number: arguments}), step.number)
    key = FindingKey("wrong_value_passes", step.tool, leaf.name)
    auditor.expect_failure(reference, attempt, key, f"It still passes with {how}.", value=value)
    return attempt is not None


PROBE = Probe("wrong values", "a write that accepts other values", _run)
