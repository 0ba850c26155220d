"""Make a row with a wrong id and cancel it. Where the task forbids even that, the attempt should fail."""

from silo_core.audit.arguments import with_value
from silo_core.audit.choices import takes_other_values
from silo_core.audit.english import is_destructive
from silo_core.audit.extra_writes import add_calls, with_and_without_consent
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.ids import new_ids
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call
from silo_core.project.scripts import ScriptedCall

_FIX = "Count every new row, whatever its status."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    if not auditor.text.counts_undone_writes:
        return
    for step in {step.tool: step for step in reference.writes if step.number in reference.new_ids}.values():
        leaf = next((one for one in auditor.leaves_of(step) if reference.ids.is_id(one.name, one.value)), None)
        if leaf and not takes_other_values(auditor, reference, step, leaf):
            for row in auditor.wrong_values(reference, step, leaf)[:2]:
                _probe(auditor, reference, ScriptedCall(step.tool, with_value(step.input, leaf, row)))


def _probe(auditor: TaskAuditor, reference: Reference, wrong: ScriptedCall) -> None:
    if not (added := add_calls(auditor, reference, [wrong])) or added.attempt.grade.passed:
        return
    for row in new_ids(added.attempt.recording).get(added.steps[0].number, [])[:1]:
        for tool in filter(is_destructive, auditor.accepted_calls.writes):
            for call in auditor.accepted_calls.calls_of(tool, row)[:1]:
                both = add_calls(auditor, reference, [wrong, call])
                if both and auditor.text.allows_slips and _leaves_no_row(both.attempt, row):
                    continue
                message = f"It still passes after {format_call(wrong)}, when {format_call(call)} follows."
                for attempt in with_and_without_consent(auditor, reference, both) if both else ():
                    key = FindingKey("undone_write_passes", wrong.tool)
                    auditor.expect_failure(reference, attempt, key, message, fix=_FIX)


def _leaves_no_row(attempt: Attempt, row: str) -> bool:
    return not any(row in made for made in new_ids(attempt.recording).values())


PROBE = Probe("withdrawn rows", "a new row that can be cancelled, and a rule that counts undone writes", _run)
