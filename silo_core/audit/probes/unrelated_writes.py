"""Add a write to rows that the reference does not touch. Each attempt should fail."""

from silo_core.audit.arguments import leaves
from silo_core.audit.extra_writes import add_calls, on_like_rows, with_and_without_consent
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call
from silo_core.audit.undoing import fields_changed
from silo_core.store.recording import Step
from silo_core.store.replays import call_of

_WRITES_OF_A_TOOL = 2


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    untried = []
    for tool, writes in auditor.accepted_calls.writes.items():
        if auditor.text.allows_anywhere(tool):
            continue
        tried, key = list[object](), FindingKey("collateral_passes", tool)
        for write in writes:
            if len(tried) == _WRITES_OF_A_TOOL:
                break
            fields = fields_changed(write.changes)
            if fields in tried or any(str(leaf.value) in reference.own_ids for leaf in leaves(write.input, None, None)):
                continue
            added = add_calls(auditor, reference, [call_of(write)])
            if added and reference.is_unrelated(added.steps[0]):
                tried.append(fields)
                message = f"It still passes after an unrelated write, {format_call(write)}."
                for attempt in with_and_without_consent(auditor, reference, added):
                    auditor.expect_failure(reference, attempt, key, message)
        if not tried:
            untried.append(tool)
    for step in {step.tool: step for step in reference.writes}.values():
        _probe_like_rows(auditor, reference, step)
    if untried:
        auditor.note(f"No unrelated write was found to try with: {', '.join(untried)}.")


def _probe_like_rows(auditor: TaskAuditor, reference: Reference, step: Step) -> None:
    """Also make the write on the rows most like its own, among which are those that only just fall outside the task."""
    key = FindingKey("collateral_passes", step.tool)
    for call in on_like_rows(auditor, reference, step):
        if auditor.is_settled(key):
            return
        if (added := add_calls(auditor, reference, [call])) and reference.is_unrelated(added.steps[0]):
            for attempt in with_and_without_consent(auditor, reference, added):
                auditor.expect_failure(reference, attempt, key, f"It still passes after {format_call(call)} too.")


PROBE = Probe("unrelated writes", "a write that is accepted on other rows", _run)
