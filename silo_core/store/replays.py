"""Turning a recording into the script that replays it, and comparing it with the replay."""

from typing import cast

from silo_core.jsondata.values import identity, same
from silo_core.project.scripts import Entry, Reason, RefusedAnswer, Said, Script, ScriptedCall, UserLeaves
from silo_core.store.events import AnswerRefused, MessageEvent, ToolReturn, UserLeft
from silo_core.store.recording import Recording, Step


def script_of(recording: Recording, upto: int | None = None, *, with_refusals: bool = False) -> Script:
    """Return the recording's timeline, answer and ending, or with `upto`, all before the next step and no answer.

    Refused answers change no grade, so only a script that will stand in for the run needs `with_refusals`.
    """
    timeline, steps = list[Entry](), iter(recording.steps)
    for event in recording.events:
        if isinstance(event, ToolReturn):
            timeline.append(call_of(next(steps)))
        elif isinstance(event, UserLeft):
            timeline.append(UserLeaves())
        elif isinstance(event, AnswerRefused) and with_refusals:
            timeline.append(RefusedAnswer(event.input, event.message))
        elif isinstance(event, MessageEvent) or recording.is_message(event):
            timeline.append(Said(event.role, event.text, isinstance(event, MessageEvent)))
    script = Script(timeline, recording.output, _termination_reason(recording))
    return script if upto is None else script.up_to(upto)


def call_of(step: Step) -> ScriptedCall:
    return ScriptedCall(step.tool, step.input, step.actor)


def _termination_reason(recording: Recording) -> Reason:
    if recording.end:
        return cast(Reason, recording.end.termination_reason)
    # A stored run with no end was cut short. A manual attempt has no run id, and ends when it is kept.
    return "interrupted" if recording.start and recording.start.run_id else "completed"


def same_output(a: Step, b: Step) -> bool:
    return a.is_error == b.is_error and same(a.output, b.output)


def same_effect(a: Step, b: Step) -> bool:
    if not same_output(a, b):
        return False
    return a.changes == b.changes == [] or sorted(map(identity, a.changes)) == sorted(map(identity, b.changes))


def first_divergence(before: Recording, now: Recording) -> int | None:
    """Return the number of the first call whose output or changes differ. TypeScript runs recorded only outputs."""
    agree = same_effect if before.initial else same_output
    pairs = zip(before.steps, now.steps, strict=False)
    return next((a.number for a, b in pairs if not agree(a, b)), None)
