"""The world that a run starts from."""

import os
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path

from silo_core.jsondata.values import Json, decode


class InitialWorld:
    """Shared by all runs that start from it, so its `value` must never be altered."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw

    @cached_property
    def value(self) -> Json:
        return decode(self.raw)

    @cached_property
    def digest(self) -> str:
        return sha256(self.raw).hexdigest()[:32]

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        return _received, (self.raw,)


# A worker that is sent the same world again need not parse or validate it again.
_received_worlds = lru_cache(maxsize=2)(InitialWorld)


def _received(raw: bytes) -> InitialWorld:
    return _received_worlds(raw)


_KEPT = 4
_recent: dict[tuple[int, ...], InitialWorld] = {}


def read_world(file: Path | str) -> InitialWorld:
    """Runs hard-link one file, so a thousand of them cost one read and one parse."""
    stat = os.stat(file)
    key = (stat.st_dev, stat.st_ino, stat.st_mtime_ns, stat.st_size)
    world = _recent.pop(key, None) or InitialWorld(Path(file).read_bytes())
    _recent[key] = world
    for old in list(_recent)[:-_KEPT]:
        _recent.pop(old, None)
    return world
