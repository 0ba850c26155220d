"""The exception that Silo raises, and the `Problem` record that it stores and displays."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

Level = Literal["error", "warning", "info"]


class Problem(Struct, frozen=True, omit_defaults=True):
    """An error, warning or note, with the file and line that it concerns."""

    code: str
    message: str
    file: str | None = None
    line: int | None = None
    traceback: str | None = None
    level: Level = "error"

    @property
    def where(self) -> str:
        """The location as `file:line`, or "" if there is no file."""
        if self.file is None:
            return ""
        return project_path(self.file) + (f":{self.line}" if self.line else "")

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.file else self.message


class SiloError(Exception):
    """Raised when an operation cannot be done.

    Args:
        code: A stable identifier to branch on, such as "task_not_found".
        message: What happened and what to do next. The `message` attribute has the location in front.
        file: The file at fault, if any.
        line: The line in that file.
        traceback: The traceback, if user code raised.

    Example:
        >>> try:
        ...     env.tasks.get("TASK-999")
        ... except SiloError as error:
        ...     print(error.code)
        task_not_found
    """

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
        """Wrap a Problem in an exception."""
        return cls(problem.code, problem.message, problem.file, problem.line, problem.traceback)

    @classmethod
    def from_os(cls, error: OSError) -> "SiloError":
        """Convert an OSError to an `io_error` that names the file."""
        remedy = "Check that it exists, that you may read and write it, and that the disk has room."
        return cls("io_error", f"{error.strerror or error}. {remedy}", error.filename)

    def __str__(self) -> str:
        return self.message


def project_path(file: str) -> str:
    """Shorten a path to start at `.silo`. A path outside any project is returned unchanged."""
    _, found, rest = file.rpartition("/.silo/")
    return f".silo/{rest}" if found else file


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence to append to a "not found" message: the closest name, or else the known names."""
    from difflib import get_close_matches

    names = {candidate.lower(): candidate for candidate in known}
    if close := get_close_matches(name.lower(), _likeliest(name.lower(), names), n=1):
        return f" Did you mean {names[close[0]]}?"
    if not names:
        return ""
    listed = sorted(names.values())
    return f" Choose from: {', '.join(listed[:12])}{', …' if len(listed) > 12 else ''}."


def _likeliest(name: str, known: Collection[str], limit: int = 200) -> Collection[str]:
    """Return the names that best match `name`, aligned at either end. difflib is too slow for thousands."""
    if len(known) <= limit:
        return known

    def shared(other: str) -> int:
        return sum(map(str.__eq__, name, other)) + sum(map(str.__eq__, reversed(name), reversed(other)))

    return sorted(known, key=lambda other: (-shared(other), len(other)))[:limit]
