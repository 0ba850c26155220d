"""Use reference counts to tell whether anything but its Table refers to a row.

A tool may keep a row, or a list within it, and write to it in a later call, so a row that was accessed must be
compared after every call. The comparing can stop once nothing else refers to any mutable part of the row,
not even weakly.
"""

import dataclasses
import gc
import sys
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from itertools import compress
from typing import Any, Literal
from uuid import UUID
from weakref import getweakrefcount

from pydantic import BaseModel

_IMMUTABLE = (str, int, float, type(None), bytes, date, time, timedelta, Decimal, Enum, UUID, type)
_CONTAINERS = (dict, list, set, frozenset, tuple, BaseModel)

_EMPTY_TUPLE: object = ()  # A singleton, so its reference count means nothing.


def _categorize(kind: type) -> Literal["immutable", "container", "unknown"]:
    if issubclass(kind, _IMMUTABLE):
        return "immutable"
    return "container" if issubclass(kind, _CONTAINERS) or dataclasses.is_dataclass(kind) else "unknown"


_category: Callable[[type], str] = cache(_categorize)


def _counts(parts: list[Any]) -> list[int]:
    return list(map(sys.getrefcount, parts))


def _count_when_unshared() -> int:
    """Measure the count of an object that only its parent refers to. It differs between versions of Python."""
    holder: list[Any] = [[]]
    return _counts(gc.get_referents(holder))[0]


_UNSHARED = _count_when_unshared() if sys.implementation.name == "cpython" else 0


def is_unreferenced(rows: Mapping[str, object], key: str) -> bool:
    """Return True if only `rows` refers to this row and its mutable parts. Return False when unsure."""
    if not _UNSHARED:
        return False
    level = [rows[key]]
    while mutable := {kind for kind in set(map(type, level)) if _category(kind) != "immutable"}:
        if any(_category(kind) == "unknown" for kind in mutable):
            return False
        level = list(compress(level, map(mutable.__contains__, map(type, level))))
        if tuple in mutable:
            level = [part for part in level if part is not _EMPTY_TUPLE]
        # Reference counts leave out weak references.
        if max(_counts(level), default=0) > _UNSHARED or any(map(getweakrefcount, level)):
            return False
        level = gc.get_referents(*level)
    return True
