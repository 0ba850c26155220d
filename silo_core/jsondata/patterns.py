"""Paths that stand for parts of a world: JSON Pointers in which `*` is any one key."""

from collections.abc import Iterable

from silo_core.jsondata.values import KeyPath, split


class Paths:
    """Each covers what it names and all that lies below."""

    def __init__(self, paths: Iterable[str]) -> None:
        patterns = [split(path if path.startswith("/") else f"/{path}") for path in paths]
        self._exact = {pattern for pattern in patterns if "*" not in pattern}
        self._lengths = {len(pattern) for pattern in self._exact}
        self._patterns = [pattern for pattern in patterns if "*" in pattern]

    def cover(self, key_path: KeyPath) -> bool:
        for length in self._lengths:
            if key_path[:length] in self._exact:
                return True
        return bool(self._patterns) and any(
            len(pattern) <= len(key_path)
            and all(part in ("*", key) for part, key in zip(pattern, key_path, strict=False))
            for pattern in self._patterns
        )
