"""Reading only what a grade needs of an undamaged run. `Run` reads any run, and says what is wrong with it."""

from silo_core.jsondata.files import read_file
from silo_core.project.renames import Renames
from silo_core.store import formats
from silo_core.store.events import decode_event
from silo_core.store.recording import Recording
from silo_core.store.renaming import renamed_events
from silo_core.world.initial import read_world

_RECORDED_GRADE = b'{"type":"verifier_result"'


def intact_recording(folder: str, tool_calls: int, renames: Renames) -> Recording | None:
    """Return a run's recording without its grade. Return None unless it has ended and has its agent's `tool_calls`."""
    try:
        initial = read_world(f"{folder}/{formats.INITIAL_STATE}")
        lines = read_file(f"{folder}/{formats.TRACE}").split(b"\n")
        if lines.pop() or not lines:
            return None
        if lines[-1].startswith(_RECORDED_GRADE):
            lines.pop()
        events = list(map(decode_event, lines))
    except (OSError, ValueError, RecursionError):
        return None
    recording = Recording(initial, renamed_events(events, renames) if renames else events)
    calls = [step.actor for step in recording.steps].count("agent")
    return recording if recording.end and calls >= tool_calls else None
