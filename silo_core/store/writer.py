"""Writing a run folder."""

import os
from pathlib import Path

from msgspec.structs import replace

from silo_core.jsondata.files import write_atomically, write_file
from silo_core.jsondata.values import ABSENT, encode, pretty
from silo_core.redaction import masks, replace_in_json
from silo_core.scoring.grade import Grade
from silo_core.store import formats
from silo_core.store.events import Event, RunStart, VerifierResult, timestamp
from silo_core.store.formats import Result, RunInfo, StateDiff, format_version_of
from silo_core.store.recording import Recording
from silo_core.world.initial import InitialWorld, read_world


class RunWriter:
    """Writes a run folder. Each event is appended as it happens, so a crash loses no finished call."""

    def __init__(self, folder: Path, info: RunInfo) -> None:
        self._folder = folder
        self._info = info
        self._masks = masks()
        self._failure: OSError | None = None
        self._trace = os.open(f"{folder}/{formats.TRACE}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)

    def __enter__(self) -> "RunWriter":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        os.close(self._trace)
        if isinstance(error, OSError) and error.errno and error.filename is None:
            error.filename = str(self._folder)  # Errors from os.write have no file name.

    def begin(self, recording: Recording, cache: Path) -> None:
        """Write the events so far, `initial-state.json` and `run.json`, after which the run can be opened."""
        initial, (start, *rest) = recording.initial, recording.events
        assert initial is not None and isinstance(start, RunStart)
        for event in (replace(start, run_id=self._info.run_id, config=self._info.config), *rest):
            self.append(event)
        self._info = replace(self._info, format_version=format_version_of(recording))
        initial = initial.replacing(self._masks)
        _link_world(initial, f"{cache}/worlds/{initial.digest}.json", f"{self._folder}/{formats.INITIAL_STATE}")
        write_atomically(f"{self._folder}/{formats.INFO}", self._redacted(pretty(self._info)))

    def truncate_trace(self, length: int) -> None:
        """Truncate the trace to `length` bytes, to drop a partial line left by a killed writer."""
        os.ftruncate(self._trace, length)

    def append(self, event: Event) -> None:
        line = self._redacted(encode(event)) + b"\n"
        if self._failure:  # An agent may catch the error and continue, but the trace must not have a gap.
            raise self._failure
        try:
            while line:
                line = line[os.write(self._trace, line) :]
        except OSError as error:
            self._failure = OSError(error.errno, error.strerror, str(self._folder / formats.TRACE))
            raise self._failure from None

    def finish(self, recording: Recording, grade: Grade) -> Result:
        """Write the results of a run that has ended.

        `run.json` is last, since its `finishedAt` marks the run complete.
        """
        end = recording.end
        assert end is not None
        if recording.grade is None:
            self.append(VerifierResult.of(recording.stamp(), self._info.verifier_id, grade))
        version = format_version_of(recording, grade)
        result = Result.of(grade, end, recording.output, version)
        changed = StateDiff.between(recording.world(0), recording.world())
        write_file(f"{self._folder}/{formats.STATE_DIFF}", self._redacted(pretty(changed)))
        write_file(f"{self._folder}/{formats.RESULT}", self._redacted(pretty(result)))
        finished = replace(
            self._info,
            format_version=version,
            finished_at=timestamp(),
            duration_ms=end.duration_ms,
            termination_reason=end.termination_reason,
            tool_call_count=end.tool_calls,
            input_tokens=recording.input_tokens or ABSENT,
            output_tokens=recording.output_tokens or ABSENT,
            user_input_tokens=recording.user_input_tokens or ABSENT,
            user_output_tokens=recording.user_output_tokens or ABSENT,
        )
        # Overwrite in place, because renaming over a file makes ext4 flush to disk. The content only grows.
        write_file(f"{self._folder}/{formats.INFO}", self._redacted(pretty(finished)), truncate=False)
        return result

    def _redacted(self, content: bytes) -> bytes:
        return replace_in_json(content, self._masks)


def write_run(folder: Path, run_id: str, info: RunInfo, recording: Recording, grade: Grade, cache: Path) -> None:
    """Store a finished recording as a run, under a new id."""
    with RunWriter(folder, replace(info, run_id=run_id, finished_at=None)) as writer:
        writer.begin(recording, cache)
        writer.finish(recording, grade)


def _link_world(world: InitialWorld, shared: str, target: str) -> None:
    """Hard-link `target` to the shared, read-only copy of the world. Write a separate copy if linking fails."""
    try:
        if read_world(shared).raw == world.raw:
            os.link(shared, target)
            return
    except OSError:
        pass  # Not stored yet, or it has as many links as the file system allows.
    write_file(target, world.raw)
    os.chmod(target, 0o444)
    try:
        Path(shared).parent.mkdir(parents=True, exist_ok=True)
        Path(shared).unlink(missing_ok=True)
        os.link(target, shared)
    except OSError:
        pass  # The run has its own copy.
