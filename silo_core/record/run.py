"""Reading a run folder."""

from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.values import Json, copy
from silo_core.record import formats
from silo_core.record.claims import is_claimed
from silo_core.record.events import parse_event
from silo_core.record.formats import Result, RunInfo, StateDiff
from silo_core.record.grade import Grade, Verdict
from silo_core.record.recording import Recording
from silo_core.record.world import read_world

T = TypeVar("T")
Status = Literal["running", "finished", "interrupted", "unreadable"]


class _Versioned(Struct, rename="camel"):
    format_version: int = 0


class Run:
    """A stored run. It needs nothing but its own folder.

    The public part is `id`, `path`, `passed`, `reward`, `verdict`, `termination_reason`, `result` and `state()`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.id = path.name
        self.problems: list[Problem] = []
        self.trace_length = 0
        self._lines = 0
        self.info, self.result, self.status = self._read_outcome()

    def __repr__(self) -> str:
        return f"<Run {self.id} {self.info.task_id} {self.verdict or self.status}>"

    @property
    def passed(self) -> bool:
        return self.result is not None and self.result.passed

    @property
    def reward(self) -> float:
        return self.result.reward if self.result else 0.0

    @property
    def verdict(self) -> Verdict | None:
        """As recorded. None until the run has been graded."""
        return self.result.verdict if self.result else None

    @property
    def termination_reason(self) -> str | None:
        """None while the run goes on."""
        return "interrupted" if self.status == "interrupted" else self.info.termination_reason

    def state(self, step: int | None = None) -> Json:
        """The world after call `step`, as JSON values of your own: 0 is the initial world, and None the final one."""
        return copy(self.recording.world(step))

    @property
    def grade(self) -> Grade | None:
        """As recorded. The trace has the verifier's traceback, which `result.json` may not hold."""
        return (self.recording.grade or self.result.grade) if self.result else None

    @cached_property
    def recording(self) -> Recording:
        try:
            initial = read_world(self.path / formats.INITIAL_STATE)
        except OSError as error:
            initial = None
            if self.info.format_version:
                self._note(SiloError.from_os(error).problem)
        recording = Recording(initial)
        self._read_trace(recording)
        return recording

    @cached_property
    def state_diff(self) -> StateDiff:
        return self._read(formats.STATE_DIFF, StateDiff)

    def refresh(self) -> bool:
        """Catch up with a run that is still being written. Says whether there was anything new."""
        before = (self.trace_length, self.status)
        outcome = self._read_outcome()
        self._read_trace(self.recording)
        self.info, self.result, self.status = outcome
        return before != (self.trace_length, self.status)

    def _read_outcome(self) -> tuple[RunInfo, Result | None, Status]:
        info = self._read_info()
        if info.finished_at is None:
            if is_claimed(self.path):
                return info, None, "running"
            info = self._read_info()  # It may have finished between the two looks.
            if info.finished_at is None:
                return info, None, "interrupted"
        try:
            return info, self._read(formats.RESULT, Result), "finished"
        except SiloError as error:
            self._note(error.problem)
            return info, None, "finished"

    def _read_info(self) -> RunInfo:
        version = self._read(formats.INFO, _Versioned).format_version
        if version > formats.FORMAT_VERSION:
            message = f"This run has formatVersion {version}, and this Silo reads up to {formats.FORMAT_VERSION}."
            raise SiloError("run_format_newer", f"{message} Upgrade Silo to open it.", self.path / formats.INFO)
        return self._read(formats.INFO, RunInfo)

    def _read(self, name: str, kind: type[T]) -> T:
        file = self.path / name
        try:
            return msgspec.json.decode(file.read_bytes(), type=kind)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            message = f"This file cannot be read ({cause}). Restore it, or delete the run's folder."
            raise SiloError("run_corrupt", message, file) from None

    def _read_trace(self, recording: Recording) -> None:
        file = self.path / formats.TRACE
        try:
            with file.open("rb") as trace:
                trace.seek(self.trace_length)
                lines = trace.readlines()
        except OSError as error:
            self._note(SiloError.from_os(error).problem)
            return
        for line in lines:
            try:
                event = parse_event(line) if line.strip() else None
            except ValueError as error:
                # Nothing after a damaged line can be trusted: a lost patch would shift every later world.
                if line.endswith(b"\n") or self.status != "running":
                    message = f"This line is damaged ({error}). The run is shown as far as the line before it."
                    self._note(Problem("run_corrupt", message, str(file), self._lines + 1))
                return
            if event is not None:
                recording.add(event)
            self.trace_length += len(line)
            self._lines += 1

    def _note(self, problem: Problem) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
