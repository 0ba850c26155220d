"""Catching what user code prints, so that it can be shown where it belongs."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from silo_core.scoring.grade import Grade

_CHARACTERS_KEPT = 200_000
_LINES_KEPT = 2_000


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.listener: Callable[[str], None] | None = None
        self.characters_left = 0
        self.lines_left = 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1  # The null device, for code that hands sys.stdout to a child.

    def write(self, data: Any) -> int:
        if (listener := self.listener) and len(data):
            listener(bytes(data[: self.characters_left]).decode(errors="replace").removesuffix("\n"))
            self.characters_left -= len(data)
            self.lines_left -= 1
            if self.characters_left <= 0 or self.lines_left <= 0:
                self.listener = None
                listener("[further output was dropped]")
        return len(data)

    def close(self) -> None:
        """User code may close sys.stdout, and the next run still needs it."""


class Printing:
    """Replaces stdout and stderr. It is never removed, because loggers keep the stream that they were made with."""

    def __init__(self) -> None:
        self._sink = _Sink()
        self._stream = io.TextIOWrapper(self._sink, "utf-8", "backslashreplace", line_buffering=True)  # type: ignore[type-var]

    def install(self) -> None:
        sys.stdout = sys.stderr = self._stream

    def mute(self) -> None:
        """Drop all output. A forked child must not write to its parent's trace."""
        self._sink.listener = None

    @contextmanager
    def to(self, listener: Callable[[str], None]) -> Iterator[None]:
        """Pass on each line printed in the block, up to a limit."""
        self.install()
        self._stream.flush()
        self._sink.listener, self._sink.characters_left, self._sink.lines_left = listener, _CHARACTERS_KEPT, _LINES_KEPT
        try:
            yield
        finally:
            self._stream.flush()
            self._sink.listener = None

    def into(self, grading: Callable[[], Grade]) -> Grade:
        """Call `grading`, and add what it printed to the grade."""
        lines: list[str] = []
        with self.to(lines.append):
            grade = grading()
        return replace(grade, printed="\n".join(lines)) if lines else grade
