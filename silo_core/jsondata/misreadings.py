"""Finding the numbers in hand-written JSON that a world holds as something else: a Unix time, or a rounded float."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from silo_core.jsondata.values import Json, KeyPath, children, compact

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d")
_EXACT_FLOATS = 2**53
_MILLISECONDS_FROM = 2e10  # pydantic reads a larger Unix time as milliseconds.

Leaf = tuple[KeyPath, Json]


class Misreading(NamedTuple):
    key_path: KeyPath
    field: str
    explanation: str
    """What happened and what to do, as a phrase that follows the field's name."""


def leaves(value: Json, key_path: KeyPath = ()) -> Iterator[Leaf]:
    """Yield every scalar in `value`, with its path."""
    if not isinstance(value, dict | list):
        yield key_path, value
    for key, child in children(value):
        if isinstance(child, dict | list):
            yield from leaves(child, (*key_path, key))
        else:
            yield (*key_path, key), child


class Readings:
    """A world's dates, times and large floats.

    They are matched to the input by field name and value, not by path, since code may put a row anywhere in a world.
    """

    def __init__(self, world: Iterable[Leaf]) -> None:
        self._moments: dict[tuple[str, float], str] = {}
        self._floats: set[tuple[str, float]] = set()
        for key_path, value in world:
            if isinstance(value, float) and abs(value) >= _EXACT_FLOATS:
                self._floats.add((_folded(_field(key_path)), value))
            elif isinstance(value, str) and _MOMENT.match(value):
                with suppress(ValueError, OverflowError):
                    moment = datetime.fromisoformat(f"1970-01-01T{value}" if value[2] == ":" else value)
                    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
                    self._moments[_folded(_field(key_path)), round(seconds, 3)] = value

    def __bool__(self) -> bool:
        return bool(self._moments or self._floats)

    def misread(self, given: Iterable[Leaf]) -> Iterator[Misreading]:
        """Yield the values in `given` that the world holds as something else."""
        for key_path, value in given:
            if type(value) in (int, float) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
                with suppress(ValueError, OverflowError):
                    if explanation := self._explain(_folded(_field(key_path)), value):
                        yield Misreading(key_path, _field(key_path), explanation)

    def _explain(self, field: str, value: Json) -> str | None:
        number = float(value)
        seconds = number / 1000 if abs(number) > _MILLISECONDS_FROM else number
        if moment := self._moments.get((field, round(seconds, 3))):
            remedy = "Write it in ISO 8601, as in 2026-03-16, 09:30:00 or 2026-03-16T09:30:00Z."
            return f"is {compact(value)}, which is read as a Unix time: {moment}. {remedy}"
        if (field, number) in self._floats and int(value) != number:
            return f"is {compact(value)}, which a float rounds to {number:.0f}. Declare the field as int or Decimal."
        return None


def _field(key_path: KeyPath) -> str:
    return next((key for key in reversed(key_path) if not key.isdecimal()), "")


def _folded(field: str) -> str:
    """Return a name that is the same in snake_case and camelCase."""
    return field.replace("_", "").lower()
