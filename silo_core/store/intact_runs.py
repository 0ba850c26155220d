"""Reading only what a grade needs of an undamaged run. `Run` reads any run, and says what is wrong with it."""

from silo_core.jsondata.files import read_file
from silo_core.project.renames import Renames
from silo_core.store import formats
from silo_core.store.current_grade import run_stamp, stat_run
from silo_core.store.events import decode_event
from silo_core.store.recording import Recording
from silo_core.store.renaming import renamed_events
from silo_core.world.initial import read_world

_RECORDED_GRADE = b'{"type":"verifier_result"'


def read_intact(folder: str, tool_calls: int, renames: Renames) -> tuple[int | None, Recording | None]:
    """Return a run's `run_stamp`, and its recording without its grade.

    The stamp is taken first, so that a run which changes meanwhile no longer matches it. There is no recording unless
    the run has ended and has its agent's `tool_calls`.
    """
    stamp = None
    try:
        trace, world = stat_run(folder)
        stamp = run_stamp(trace, world)
        initial = read_world(f"{folder}/{formats.INITIAL_STATE}", world)
        lines = read_file(f"{folder}/{formats.TRACE}", size=trace.st_size).split(b"\n")
        if lines.pop() or not lines:
            return stamp, None
        if lines[-1].startswith(_RECORDED_GRADE):
            lines.pop()
        events = list(map(decode_event, lines))
    except (OSError, ValueError, RecursionError):
        return stamp, None
    recording = Recording(initial, renamed_events(events, renames) if renames else events)
    calls = [step.actor for step in recording.steps].count("agent")
    return stamp, recording if recording.end and calls >= tool_calls else None
