"""What was last read from `tasks/`, so that only the files that have changed since are read again."""

import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from silo_core.jsondata.files import write_atomically
from silo_core.project.layout import project_of
from silo_core.project.task_format import FileContent, Task, is_json_lines, read_task_file
from silo_core.version import __version__

MANY_TASKS = 200
"""Below this many tasks or files, the index is not stored and every file is checked on each read."""

_Stamp = tuple[int, int, int]


class Listing(NamedTuple):
    """The names in a `tasks/` folder, sorted, without hidden ones."""

    task_files: list[str]
    """Those that end in `.json` or `.jsonl`."""
    not_json: list[str]
    """Those that do not end in `.json`."""


class TaskIndex(msgspec.Struct, frozen=True):
    """The content of each task file, by name, and the file's stamp when it was read."""

    key: str = ""
    stamps: dict[str, _Stamp | None] = {}
    contents: dict[str, FileContent] = {}

    def is_current(self, folder: Path, name: str) -> bool:
        stamp = settled_stamp(f"{folder}/{name}")
        return stamp is not None and stamp == self.stamps.get(name)


def list_task_folder(folder: Path) -> Listing:
    """List a `tasks/` folder. Returns the same object for as long as the folder is unchanged."""
    stamp = settled_stamp(str(folder))
    return _list(folder, stamp) if stamp else _list.__wrapped__(folder, None)


@lru_cache(maxsize=8)
def _list(folder: Path, stamp: _Stamp | None) -> Listing:
    try:
        names = sorted(name for name in os.listdir(folder) if name[0] != ".")
    except (FileNotFoundError, NotADirectoryError):
        names = []
    task_files = [name for name in names if name.lower().endswith((".json", ".jsonl"))]
    return Listing(task_files, [name for name in names if name[-5:].lower() != ".json"])


def update_index(environment: Path, listing: Listing, index: TaskIndex | None) -> TaskIndex:
    """Return an up-to-date index, starting from `index` or else from the one that is stored in `.silo/cache`."""
    folder, stored, key = _places(environment)
    index, prefix = index or _load(stored, key), f"{folder}/"
    stamps = {name: settled_stamp(prefix + name) for name in listing.task_files}
    if stamps == index.stamps and None not in stamps.values():
        return index
    contents = {}
    for name, stamp in stamps.items():
        earlier = index.contents.get(name, ((), ()))
        is_current = stamp is not None and stamp == index.stamps.get(name)
        contents[name] = earlier if is_current else read_task_file(folder / name, earlier[0])
        if any(one.problem.code == "io_error" for one in contents[name][1]):
            stamps[name] = None  # It may be readable next time, without having changed.
    updated = TaskIndex(key, stamps, contents)
    if updated != index and sum(len(valid) for valid, _ in contents.values()) >= MANY_TASKS:
        with suppress(OSError, UnicodeError):  # A read-only project is only slower.
            stored.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(stored, msgspec.msgpack.encode(updated))
    return updated


@lru_cache(maxsize=8)
def _places(environment: Path) -> tuple[Path, Path, str]:
    """Return the `tasks/` folder, the index's file, and the key that an index must have to be of use."""
    stored = project_of(environment).cache / "tasks" / f"{environment.name}.msgpack"
    return environment / "tasks", stored, f"{__version__} {Task.__struct_fields__} {environment}"


def is_current_for(index: TaskIndex, folder: Path, listing: Listing, name: str) -> bool:
    """Return True if the file `name` and every `.jsonl` are as they were when the index was made."""
    return all(index.is_current(folder, one) for one in (name, *filter(is_json_lines, listing.not_json)))


def _load(stored: Path, key: str) -> TaskIndex:
    with suppress(OSError, ValueError, msgspec.MsgspecError):
        index = msgspec.msgpack.decode(stored.read_bytes(), type=TaskIndex)
        if index.key == key:
            return index
    return TaskIndex()


def settled_stamp(path: str) -> _Stamp | None:
    """Return a value that any edit changes. Return None if the path is missing, or was changed a moment ago.

    File times move in ticks, so a second edit within the same tick would leave the stamp as it is.
    """
    try:
        stat = os.stat(path)
    except OSError:
        return None
    changed = stat.st_ctime_ns
    tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    return None if abs(time.time_ns() - changed) < tick else (changed, stat.st_size, stat.st_ino)
