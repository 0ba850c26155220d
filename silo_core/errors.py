"""How Silo says that something is wrong."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

Level = Literal["error", "warning", "info"]


class Problem(Struct, frozen=True, omit_defaults=True):
    """Something wrong, and where."""

    code: str
    message: str
    file: str | None = None
    line: int | None = None
    traceback: str | None = None
    level: Level = "error"

    @property
    def where(self) -> str:
        if self.file is None:
            return ""
        return project_path(self.file) + (f":{self.line}" if self.line else "")

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.file else self.message


class SiloError(Exception):
    """An operation could not be done. `code` is stable; `message` says what happened and what to do."""

    def __init__(
        self,
        code: str,
        message: str,
        file: Path | str | None = None,
        line: int | None = None,
        traceback: str | None = None,
    ) -> None:
        super().__init__(code, message, file, line, traceback)
        self.code = code
        self.problem = Problem(code, message, None if file is None else str(file), line, traceback)
        self.message = str(self.problem)

    @classmethod
    def of(cls, problem: Problem) -> "SiloError":
        return cls(problem.code, problem.message, problem.file, problem.line, problem.traceback)

    @classmethod
    def from_os(cls, error: OSError) -> "SiloError":
        remedy = "Check that it exists, that you may read and write it, and that the disk has room."
        return cls("io_error", f"{error.strerror or error}. {remedy}", error.filename)

    def __str__(self) -> str:
        return self.message


def project_path(file: str) -> str:
    """A path from `.silo` on, or all of it for a file outside any project."""
    _, found, rest = file.rpartition("/.silo/")
    return f".silo/{rest}" if found else file


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a "not found" message: the nearest name, or else what there is."""
    from difflib import get_close_matches

    names = {candidate.lower(): candidate for candidate in known}
    if close := get_close_matches(name.lower(), names, n=1):
        return f" Did you mean {names[close[0]]}?"
    if not names:
        return ""
    listed = sorted(names.values())
    return f" Choose from: {', '.join(listed[:12])}{', …' if len(listed) > 12 else ''}."
