"""Paths that stand for parts of a world: JSON Pointers in which `*` is any one key."""

from collections.abc import Iterable

from silo_core.jsondata.values import Trail, split


class Paths:
    """Each covers what it names and all that lies below."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._patterns = [split(path if path.startswith("/") else f"/{path}") for path in paths]

    def cover(self, trail: Trail) -> bool:
        return any(
            len(pattern) <= len(trail) and all(part in ("*", key) for part, key in zip(pattern, trail, strict=False))
            for pattern in self._patterns
        )
