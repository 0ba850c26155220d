"""Copies of a plain world for verifiers, without parsing all of it for each grade.

RowsById that were lent before are lent again, but only if nobody has altered them
and nobody still holds any part of them.
"""

import gc
import sys
import threading
from collections.abc import Callable

from silo_core.jsondata.values import Json, children, copy
from silo_core.world.exact_bytes import exact_bytes

_BATCH = 32
_CONTAINERS = (dict, list)


class _Batch:
    """Copies of a few rows of the initial world."""

    def __init__(self, originals: list[Json]) -> None:
        self._originals = originals
        self._mark = exact_bytes(originals)
        self._rows: list[Json] = []
        self._parts: list[Json] = []
        self._counts: list[int] = []

    def lend(self) -> dict[int, Json]:
        """By the ids of the originals."""
        if not self._is_intact():
            self._rows = copy(self._originals)
            self._parts = _containers_in(self._rows)
            self._counts = self._count()
        return dict(zip(map(id, self._originals), self._rows, strict=True))

    def _is_intact(self) -> bool:
        try:
            return self._count() == self._counts and exact_bytes(self._rows) == self._mark
        except Exception:  # It has been given something that is not JSON.
            return False

    def _count(self) -> list[int]:
        """These move when a part is kept, replaced or put in a second place, none of which need change the mark."""
        return list(map(sys.getrefcount, self._parts))


class PlainCopies:
    def __init__(self, initial: Json) -> None:
        rows = [row for _, part in children(initial) for _, row in children(part) if type(row) in _CONTAINERS]
        # A grade borrows two worlds at once.
        self._sets = [[_Batch(rows[at : at + _BATCH]) for at in range(0, len(rows), _BATCH)] for _ in range(2)]
        self._lending = threading.Lock()

    def of(self, world: Json) -> Json:
        """A copy of the initial world, or of one that shares its unchanged rows."""
        lent: dict[int, Json] = {}
        with self._lending:
            self._sets.reverse()
            for batch in self._sets[0]:
                lent |= batch.lend()
        return _mapped(world, lambda part: _mapped(part, lambda row: lent.pop(id(row), None) or copy(row)))


def _mapped(value: Json, function: Callable[[Json], Json]) -> Json:
    if type(value) is dict:
        return {key: function(item) if type(item) in _CONTAINERS else item for key, item in value.items()}
    if type(value) is list:
        return [function(item) if type(item) in _CONTAINERS else item for item in value]
    return value


def _containers_in(value: Json) -> list[Json]:
    found, level = [], [value]
    while level := [part for part in gc.get_referents(*level) if type(part) in _CONTAINERS]:
        found += level
    return found
