"""Make a write twice. The attempt should fail if the second one changes the world."""

from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call
from silo_core.store.replays import call_of

_FIX = "Check how many rows or items were added, and not only that one is right."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    for step in auditor.sampled_writes(reference):
        # A new row would shift the ids that later calls name, so its twin is made last.
        is_named_later = step.number in reference.new_ids and not reference.recording.has_user
        after = reference.writes[-1].number if is_named_later else step.number
        script = reference.script.with_added([call_of(step)], after)
        attempt = auditor.run_accepted(f"{format_call(step)} twice", script, after + 1)
        message = f"It still passes with step {step.number}, {format_call(step)}, made twice."
        auditor.expect_failure(
            reference, attempt, FindingKey("wrong_value_passes", step.tool, "(twice)"), message, fix=_FIX
        )


PROBE = Probe("repeated writes", "a write that changes the world a second time", _run)
