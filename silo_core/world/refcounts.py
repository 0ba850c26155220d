"""Whether anything but its Table can still reach a row.

A tool may keep a row, or a list within it, and write to it in a later call, so a row that was handed out must be
compared after every call. Reference counts show when nobody has kept any part of it, and the comparing can stop.
"""

import dataclasses
import gc
import sys
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic import BaseModel

_IMMUTABLE = (str, int, float, type(None), bytes, date, time, timedelta, Decimal, Enum, UUID, type)
_CONTAINERS = (dict, list, set, frozenset, tuple, BaseModel)


_EMPTY: object = ()  # There is only one, so it is always shared.


class _Kinds(dict[type, str]):
    def __missing__(self, kind: type) -> str:
        holds = issubclass(kind, _CONTAINERS) or dataclasses.is_dataclass(kind)
        self[kind] = "immutable" if issubclass(kind, _IMMUTABLE) else "container" if holds else "other"
        return self[kind]


_KINDS = _Kinds()


def _counts(parts: list[Any]) -> list[int]:
    return [sys.getrefcount(part) for part in parts]


def _count_when_unshared() -> int:
    """Measured, because what counts as a reference differs between versions of Python."""
    holder: list[Any] = [[]]
    return _counts(gc.get_referents(holder))[0]


_UNSHARED = _count_when_unshared() if sys.implementation.name == "cpython" else 0


def is_unreferenced(rows: Mapping[str, object], key: str) -> bool:
    """In any doubt, no."""
    level = [rows[key]]
    while level := [part for part in level if _KINDS[type(part)] != "immutable" and part is not _EMPTY]:
        if not _UNSHARED or max(_counts(level)) > _UNSHARED or any(_KINDS[type(part)] == "other" for part in level):
            return False
        level = gc.get_referents(*level)
    return True
