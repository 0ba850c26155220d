"""Where things are in a project."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from silo_core.errors import SiloError, did_you_mean

MANIFEST = "silo.environment.json"
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,99}")


@dataclass(frozen=True)
class Project:
    """A `.silo` folder, which need not exist yet."""

    path: Path

    @classmethod
    def find(cls, start: Path) -> "Project":
        """Return the project that contains `start`. If there is none, return the one that would be created there."""
        start = Path(os.path.expanduser(start)).resolve()
        for folder in (start, *start.parents):
            if folder.name == ".silo":
                return cls(folder)
            if (folder / ".silo").is_dir():
                return cls(folder / ".silo")
        return cls(start / ".silo")

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def environments(self) -> Path:
        return self.path / "environments"

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    @property
    def evals(self) -> Path:
        return self.path / "evals"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    def require(self) -> None:
        """Raise SiloError if the `.silo` folder does not exist."""
        if not self.path.is_dir():
            message = f"There is no .silo folder in {self.root} or above it. Make one with: silo init NAME"
            raise SiloError("project_not_found", message)

    def environment_names(self) -> list[str]:
        return [entry.name for entry in entries(self.environments) if entry.is_dir() and entry.name != "__pycache__"]

    def environment(self, name: str | None) -> Path:
        """Return the folder of the named environment. `name` may be None if the project has only one."""
        self.require()
        names = self.environment_names()
        if not names:
            raise SiloError("environment_not_found", "This project has no environment. Make one with: silo init NAME")
        if name is None and len(names) > 1:
            message = f"This project has several environments. Pass --env with one of: {', '.join(names)}."
            raise SiloError("environment_ambiguous", message)
        if name is not None and name not in names:
            raise SiloError("environment_not_found", f'There is no environment "{name}".{did_you_mean(name, names)}')
        return self.environments / (name or names[0])


def project_of(environment: Path) -> Project:
    return Project(environment.parent.parent)


def entries(folder: Path, *suffixes: str) -> list[Path]:
    """List a folder's entries in name order, optionally by suffix. Skip hidden files. A missing folder is empty."""
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    matching = (name for name in names if name[0] != "." and (not suffixes or name.lower().endswith(suffixes)))
    return [folder / name for name in sorted(matching)]


def files_below(folder: Path) -> list[Path]:
    """List a folder's files recursively, skipping hidden entries and `__pycache__`."""
    found: list[Path] = []
    for entry in entries(folder):
        if entry.is_file():
            found.append(entry)
        elif entry.name != "__pycache__":
            found += files_below(entry)
    return found


def check_name(name: str, what: str) -> None:
    """Raise SiloError unless `name` is safe as a file name. This also prevents paths outside the project."""
    if not _NAME.fullmatch(name):
        rule = "Use up to 100 letters, digits, - and _, and do not start with -."
        raise SiloError("invalid_name", f"{name!r} cannot be the name of {what}. {rule}")


def next_id(prefix: str, taken: Iterable[str]) -> str:
    """Return the id after the highest one taken, such as `TASK-003` after `TASK-002`."""
    numbers = [int(match[1]) for name in taken if (match := re.fullmatch(rf"{prefix}-(\d+)", name))]
    return f"{prefix}-{max(numbers, default=0) + 1:03}"
