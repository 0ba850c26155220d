"""Writing a run folder."""

import os
from pathlib import Path

from msgspec.structs import replace

from silo_core.jsondata.files import write_whole
from silo_core.jsondata.values import encode, pretty
from silo_core.record import formats
from silo_core.record.events import Event, VerifierResult, timestamp
from silo_core.record.formats import Result, RunInfo, StateDiff
from silo_core.record.grade import Grade
from silo_core.record.recording import Recording
from silo_core.record.world import InitialWorld, read_world


class RunWriter:
    """Appends each event as it happens, so that a run which dies keeps every finished call."""

    def __init__(self, folder: Path, info: RunInfo) -> None:
        self._folder = folder
        self._info = info
        self._trace = os.open(folder / formats.TRACE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)

    def __enter__(self) -> "RunWriter":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._trace)

    def begin(self, initial: InitialWorld, cache: Path) -> None:
        _link_world(initial, cache / "worlds" / f"{initial.digest}.json", self._folder / formats.INITIAL_STATE)
        write_whole(self._folder / formats.INFO, pretty(self._info))

    def cut(self, length: int) -> None:
        """Drop the half line that a killed writer may have left."""
        os.ftruncate(self._trace, length)

    def append(self, event: Event) -> None:
        line = encode(event) + b"\n"
        while line:
            line = line[os.write(self._trace, line) :]

    def finish(self, recording: Recording, grade: Grade) -> Result:
        """Store the grade of a run that has ended. `run.json` goes last: its `finishedAt` vouches for the rest."""
        end = recording.end
        assert end is not None
        if recording.grade is None:
            self.append(VerifierResult.of(recording.stamp(), self._info.verifier_id, grade))
        result = Result.of(grade, end, recording.output)
        changed = StateDiff.between(recording.world(0), recording.world())
        (self._folder / formats.STATE_DIFF).write_bytes(pretty(changed))
        (self._folder / formats.RESULT).write_bytes(pretty(result))
        finished = replace(
            self._info,
            finished_at=timestamp(),
            duration_ms=end.duration_ms,
            termination_reason=end.termination_reason,
            tool_call_count=end.tool_calls,
        )
        write_whole(self._folder / formats.INFO, pretty(finished))
        return result


def _link_world(world: InitialWorld, shared: Path, target: Path) -> None:
    """Store each distinct world once, read-only, and hard-link it. Where links fail, copy."""
    try:
        if read_world(shared).raw == world.raw:
            os.link(shared, target)
            return
    except OSError:
        pass  # Not stored yet, or it has as many links as the file system allows.
    target.write_bytes(world.raw)
    target.chmod(0o444)
    try:
        shared.parent.mkdir(parents=True, exist_ok=True)
        shared.unlink(missing_ok=True)
        os.link(target, shared)
    except OSError:
        pass  # The run has its own copy.
