"""Calls in which a tool crashed after changing the world.

Nothing is rolled back, so the verdict of such a run may rest on a half-made change. The verdict stands, and whatever
shows it adds `crash_note`.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from silo_core.store.events import ToolReturn, parse_event

CRASH_TAG = "tool crash"
"""Stands for the note where there is room for two words only."""

_STEPS_NAMED = 3


def is_crash_after_writing(result: ToolReturn) -> bool:
    """Return True if the tool changed the world and then hit a bug. Raising ToolError is a refusal, not a crash."""
    return bool(result.problem and result.changes)


def crashes_in(trace: bytes) -> Iterator[int]:
    """Yield the step of each crash after writing. This is faster than reading every event, and skips damaged lines."""
    for line in trace.splitlines():
        if b'"problem"' in line:
            with suppress(ValueError, RecursionError):
                if isinstance(event := parse_event(line), ToolReturn) and is_crash_after_writing(event):
                    yield event.call_id


def crash_note(steps: Sequence[int] = (), *, runs: str = "") -> str:
    """Return the note for one run's `steps`, or for several `runs`, such as "3 rollouts". With neither, return ""."""
    if not (steps or runs):
        return ""
    named = ", ".join(map(str, steps[:_STEPS_NAMED]))
    more = f" and {len(steps) - _STEPS_NAMED:,} more" if len(steps) > _STEPS_NAMED else ""
    where = f"in {runs}" if runs else f"at step{'s' if len(steps) > 1 else ''} {named}{more}"
    return f"a tool crashed after writing {where}"
