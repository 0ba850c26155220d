"""Path patterns: JSON Pointers in which `*` matches any one key."""

from collections.abc import Iterable

from silo_core.jsondata.values import KeyPath, split


class Paths:
    """A set of path patterns. Each matches a value and everything inside it."""

    def __init__(self, paths: Iterable[str]) -> None:
        patterns = [split(path if path.startswith("/") else f"/{path}") for path in paths]
        self._exact = {pattern for pattern in patterns if "*" not in pattern}
        self._lengths = {len(pattern) for pattern in self._exact}
        self._patterns = [pattern for pattern in patterns if "*" in pattern]

    def cover(self, key_path: KeyPath) -> bool:
        """Return True if a pattern matches `key_path` or one of its ancestors."""
        for length in self._lengths:
            if key_path[:length] in self._exact:
                return True
        return bool(self._patterns) and any(
            len(pattern) <= len(key_path)
            and all(part in ("*", key) for part, key in zip(pattern, key_path, strict=False))
            for pattern in self._patterns
        )
