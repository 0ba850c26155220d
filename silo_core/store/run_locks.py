"""Creating and locking run folders.

A run is in progress while its folder is locked, and a lock dies with its process.
"""

import fcntl
import os
import string
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

_DIGITS = string.digits + string.ascii_lowercase


def new_id(kind: str) -> str:
    """Return an id that sorts by time: `kind`, the UTC second, then the microsecond in base 36."""
    now = datetime.now(UTC)
    return f"{kind}_{now:%Y%m%d%H%M%S}_" + "".join(_DIGITS[now.microsecond // 36**place % 36] for place in (3, 2, 1, 0))


@contextmanager
def lock_new_run(runs: Path) -> Iterator[Path]:
    """Create an empty run folder, and hold its lock until the block ends."""
    with closing(RunLocks(runs)) as locks:
        yield locks.add()


def _new_folder(runs: Path) -> Path:
    while True:
        folder = runs / new_id("run")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            return folder
        if os.path.lexists(runs) and not runs.is_dir():
            raise NotADirectoryError(20, "Not a directory", str(runs))


class RunLocks:
    """The locks on run folders that were created ahead of their runs, oldest first."""

    def __init__(self, runs: Path) -> None:
        self._runs = runs
        self._handles: dict[Path, int] = {}

    @property
    def folders(self) -> list[Path]:
        return list(self._handles)

    def add(self) -> Path:
        folder = _new_folder(self._runs)
        self._handles[folder] = os.open(folder, os.O_RDONLY)
        fcntl.flock(self._handles[folder], fcntl.LOCK_EX)
        return folder

    def release_first(self) -> Path:
        os.close(self._handles.pop(folder := next(iter(self._handles))))
        return folder

    def close(self) -> None:
        while self._handles:
            self.release_first()


@contextmanager
def folder_lock(folder: Path, *, shared: bool) -> Iterator[None]:
    """Create a folder if need be, wait for a lock on it, and hold that until the block ends."""
    folder.mkdir(exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def is_locked(folder: Path) -> bool:
    try:
        handle = os.open(folder, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(handle)
    return False
