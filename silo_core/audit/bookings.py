"""Rows that take up a span of time, such as meetings or stays, and who or what they take up."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from silo_core.audit.moments import is_day, is_moment
from silo_core.jsondata.values import Json
from silo_core.text import words_of

# These fields say when the row was made, as `createdAt` does.
_STAMPS = re.compile(r"(?:ed|sent|made|paid)(?: (?:at|on))?$|birth|born|^(?:request|booking|order|creation) ")
_MINUTES = {"minutes", "mins", "min"}
_PARTS_OF_A_DAY = {"slot", "shift", "sitting", "session", "period", "hour", "time", "weekday"}
_OVER = re.compile(r"(?i)cancel|void|delet|declin|return")
_LIVE = re.compile(r"(?i)active|booked|busy|checked.in|confirmed|live|opaque|reserved|scheduled")
_STATUSES = (["status"], ["state"], ["show", "as"], ["transparency"])
_INSTANT = timedelta(minutes=1)
_YEARS = range(1900, 2200)  # Another stands for "never" or "for ever".


class Booking(NamedTuple):
    """A row and its span. A row with no end takes up only the minute in which it starts."""

    row: dict[str, Json]
    start: datetime
    end: datetime
    frame: object
    """What two spans must have in common to be compared: their time zone, or the part of the day."""

    def overlaps(self, other: "Booking") -> bool:
        return self.frame == other.frame and self.start < other.end and other.start < self.end

    def moved_to(self, start: datetime) -> "Booking":
        return self._replace(start=start, end=start + (self.end - self.start))

    def holds(self) -> Iterator[tuple[str, str | int]]:
        """Yield each field's name with its value, or with each item of its list."""
        for name, value in self.row.items():
            items = value if isinstance(value, list) else [value]
            yield from ((name, one) for one in items if one and type(one) in (str, int))


def booking_of(row: Json) -> Booking | None:
    """Read a start and an end, a day with one or two times, or two days. Return None for any other row.

    A row that may not hold, such as a cancelled or a pending one, is no booking.
    """
    if not isinstance(row, dict) or any(_ends_it(name, value) for name, value in row.items()):
        return None
    named = {name: value for name, value in row.items() if not _STAMPS.search(" ".join(words_of(name)))}
    moments = list(filter(is_moment, named.values()))
    days, times = list(filter(is_day, moments)), [one for one in moments if one[2:3] == ":"]
    if len(days) == 1 and times and times == sorted(times):  # Times that run backwards pass midnight.
        moments = [f"{days[0]}T{time}" for time in times]
    elif len(days) < len(moments):
        moments = [one for one in moments if one not in days]
    with suppress(ValueError, TypeError, OverflowError):
        start, *end = sorted(map(datetime.fromisoformat, moments))
        if len(end) < 2 and all(one.year in _YEARS for one in (start, *end)):
            frame = _part_of_day(named) if moments == days else start.utcoffset()
            finish = end[0] if end and end[0] > start else start + _length(row)
            return Booking(row, start.replace(tzinfo=None), finish.replace(tzinfo=None), frame)
    return None


def _ends_it(name: str, value: Json) -> bool:
    if words_of(name) in _STATUSES:
        return isinstance(value, str) and not _LIVE.fullmatch(value)
    return value is False if words_of(name)[-1:] == ["active"] else bool(value and _OVER.search(name))


def _part_of_day(row: dict[str, Json]) -> list[Json]:
    return [row[name] for name in sorted(row) if _PARTS_OF_A_DAY.intersection(words_of(name))]


def _length(row: dict[str, Json]) -> timedelta:
    lengths = [value for name, value in row.items() if _MINUTES.intersection(words_of(name)) and type(value) is int]
    return max(_INSTANT, timedelta(minutes=lengths[0])) if len(lengths) == 1 else _INSTANT
