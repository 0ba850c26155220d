"""Rows that take up a span of time, such as meetings or stays, and who or what they take up."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from silo_core.audit.moments import is_day, is_moment
from silo_core.jsondata.values import Json, children
from silo_core.text import words_of

_STAMPS = re.compile(r"created|updated|modified|booked|sent|made|added|cancel|requested|birth|born")
_MINUTES = {"minutes", "mins", "min"}
_STATUSES = {"status", "state", "cancelled", "canceled", "active", "deleted"}
_INSTANT = timedelta(minutes=1)


class Booking(NamedTuple):
    """A row and its span. A row with no end takes up only the minute or the day in which it starts."""

    row: dict[str, Json]
    start: datetime
    end: datetime

    def overlaps(self, other: "Booking") -> bool:
        """Return True if both hold at once. One that has another status, such as "cancelled", may not hold at all."""
        names = (name for name in {*self.row, *other.row} if _STATUSES.intersection(words_of(name)[-1:]))
        is_alike = all(self.row.get(name) == other.row.get(name) for name in names)
        return is_alike and self.start < other.end and other.start < self.end

    def moved_to(self, start: datetime) -> "Booking":
        return self._replace(start=start, end=start + (self.end - self.start))

    def holds(self) -> Iterator[tuple[str, str | int]]:
        """Yield each field's name with its value, or with each item of its list."""
        for name, value in self.row.items():
            items = value if isinstance(value, list) else [value]
            yield from ((name, one) for one in items if one and type(one) in (str, int))


def booking_of(row: Json) -> Booking | None:
    """Read a start and an end, a day with one or two times, or two days. Return None for any other row."""
    texts = (value for name, value in children(row) if isinstance(value, str) and not _STAMPS.search(name.lower()))
    moments = [value for value in texts if is_moment(value)]
    days, times = list(filter(is_day, moments)), [one for one in moments if one[2:3] == ":"]
    if len(days) == 1 and times:
        moments = [f"{days[0]}T{time}" for time in times]
    elif len(days) < len(moments):
        moments = [one for one in moments if one not in days]
    with suppress(ValueError, OverflowError, TypeError):
        if isinstance(row, dict) and 1 <= len(moments) <= 2:
            start, *end = sorted(datetime.fromisoformat(one).replace(tzinfo=None) for one in moments)
            return Booking(row, start, end[0] if end and end[0] > start else start + _length(row))
    return None


def _length(row: dict[str, Json]) -> timedelta:
    lengths = [value for name, value in row.items() if _MINUTES.intersection(words_of(name)) and type(value) is int]
    return max(_INSTANT, timedelta(minutes=lengths[0])) if len(lengths) == 1 else _INSTANT
