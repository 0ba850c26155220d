"""Following a script in today's environment, without storing anything."""

from typing import cast

from silo_core.project.scripts import Reason, Script, ScriptedCall, ScriptedMessage
from silo_core.scoring.grade import Grade
from silo_core.store.events import ToolReturn, is_message
from silo_core.store.recording import Recording
from silo_core.workers.jobs import RunScript
from silo_core.workers.pool import Pool


def script_of(recording: Recording, upto: int | None = None) -> Script:
    """Return the recording's calls, answer and ending, or with `upto`, its first calls and no answer."""
    calls = [ScriptedCall(step.tool, step.input) for step in recording.steps[:upto]]
    messages, made = [], 0
    for event in recording.events:
        made += isinstance(event, ToolReturn)
        if is_message(event) and made <= len(calls):
            messages.append(ScriptedMessage(event.role, event.text, made))
    if upto is not None:
        return Script(calls, None, messages)
    return Script(calls, recording.output, messages, termination_reason=_termination_reason(recording))


def _termination_reason(recording: Recording) -> Reason:
    if recording.end:
        return cast(Reason, recording.end.termination_reason)
    # A stored run with no end was cut short. A manual attempt has no run id, and ends when it is kept.
    return "interrupted" if recording.start and recording.start.run_id else "completed"


def run_script(pool: Pool, task_id: str, script: Script, *, finish: bool = True) -> Recording:
    return pool.run(RunScript(task_id, script, finish), "A call or its verifier")


def grade_of(recording: Recording) -> Grade:
    """Return the grade of a finished attempt."""
    assert recording.grade is not None
    return recording.grade
