"""The world that a run starts from."""

import os
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path

from silo_core.jsondata.values import Json, decode
from silo_core.redaction import Replacements, replace_in_json


class InitialWorld:
    """A world as JSON bytes. All runs that start from it share it, so `value` must not be modified."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self._replaced: dict[Replacements, InitialWorld | None] = {}

    @cached_property
    def value(self) -> Json:
        return decode(self.raw)

    @cached_property
    def digest(self) -> str:
        return sha256(self.raw).hexdigest()[:32]

    def replacing(self, replacements: Replacements) -> "InitialWorld":
        """Return this world with text replaced in its strings. It is searched only once, however many runs ask."""
        if replacements not in self._replaced:
            raw = replace_in_json(self.raw, replacements)
            self._replaced[replacements] = None if raw is self.raw else InitialWorld(raw)
        return self._replaced[replacements] or self

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        return _unpickle, (self.raw,)


@lru_cache(maxsize=2)
def _unpickle(raw: bytes) -> InitialWorld:
    """Return the same object for the same bytes, so that a worker parses and validates a world only once."""
    return InitialWorld(raw)


_CACHE_SIZE = 4
_recent: dict[tuple[int, ...], InitialWorld] = {}


def read_world(file: Path | str, stat: os.stat_result | None = None) -> InitialWorld:
    """Read a run's initial world. It is cached by inode, because runs with the same world hard-link one file."""
    stat = stat or os.stat(file)
    key = (stat.st_dev, stat.st_ino, stat.st_mtime_ns, stat.st_size)
    world = _recent.pop(key, None) or _recent_or_new(Path(file).read_bytes())
    _recent[key] = world
    for old in list(_recent)[:-_CACHE_SIZE]:
        _recent.pop(old, None)
    return world


def _recent_or_new(raw: bytes) -> InitialWorld:
    """Copying a project breaks its hard links, and its runs should still share one parsed and validated world."""
    return next((world for world in list(_recent.values()) if world.raw == raw), None) or InitialWorld(raw)
