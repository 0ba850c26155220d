"""Finds the values that a text states, and wrong values to put in their place."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from silo_core.audit.answers.request import Wanted, options_in
from silo_core.audit.answers.world_texts import WorldTexts, whole

Kind = Literal["number", "date", "time", "name", "id", "yes or no"]
"""A name is any value of the world, or any choice. An id is one that the starting world does not have."""

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MONTH = "|".join(f"{name}|{name[:3]}" for name in MONTHS)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?<![\w-])(?:\d{{4}}-\d\d-\d\d|(?:{_DAY} (?:of )?(?:{_MONTH})|(?:{_MONTH}) {_DAY})\b(?:,? \d{{4}})?)(?![\d:])"
)
TIME = re.compile(r"(?<![\d:+.])(?:\d\d?:\d\d(?::\d\d)?(?: ?[ap]m\b)?|\d\d? ?[ap]m\b)", re.IGNORECASE)
DIGITS = re.compile(r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
_NUMBER = re.compile(rf"(?<![\w#/])(?<!\w[-.])-?[$€£]?{DIGITS.pattern}(?![\w/]|[-.]\d)%?")
_NUMBER_WORD = re.compile(rf"(?<![\w-])(?:{'|'.join(_NUMBER_WORDS)})(?![\w-])", re.IGNORECASE)
_ID = re.compile(r"(?<![\w-])(?:#|[A-Za-z]+[-_]?|\d{3}-\d{2})[\w-]*\d(?![\w-])")
_YES_OR_NO = re.compile(r"(?:^\W*|: |\bis )(yes|no)(?=\W*$|[*_]*[,.;:!]| [-–—])", re.IGNORECASE | re.MULTILINE)
_ANSWERS: dict[Wanted, tuple[Kind, ...]] = {
    "number": ("number", "id"),
    "moment": ("date", "time", "name"),
    "thing": ("name", "id", "number"),
    "yes or no": ("yes or no",),
    "anything": ("number", "date", "time", "name", "id"),
}


@dataclass(frozen=True)
class Fact:
    """A value that a text states. It has several spellings if, say, a row is called by both its name and its id."""

    kind: Kind
    spellings: tuple[str, ...]
    rivals: tuple[tuple[str, ...], ...]
    """Other values of its kind, with a spelling for each of `spellings`."""
    group: str = ""
    """What it has in common with the other items of a list, such as the collection of its row."""

    @property
    def text(self) -> str:
        return self.spellings[0]

    @property
    def is_money(self) -> bool:
        return self.kind == "number" and re.search("[$€£]", self.text) is not None

    def answers(self, wanted: Wanted) -> bool:
        if wanted == "moment" and self.kind == "name":
            return self.text.title() in _WEEKDAYS
        return self.kind in _ANSWERS[wanted]

    def is_in(self, text: str) -> bool:
        return any(self._pattern(spelling).search(text) for spelling in self.spellings)

    def replaced(self, text: str, by: str | tuple[str, ...]) -> str:
        """Return the text with each spelling replaced by its counterpart in `by`, or all by the same text."""
        for number, spelling in enumerate(self.spellings):
            text = self._pattern(spelling).sub(f"\0{chr(0xE000 + number)}\0", text)
        for number in range(len(self.spellings)):
            text = text.replace(f"\0{chr(0xE000 + number)}\0", by if isinstance(by, str) else by[number])
        return text

    def _pattern(self, spelling: str) -> re.Pattern[str]:
        if self.kind in ("date", "time"):  # Either may be half of 2026-03-16T09:30.
            weekday = f"(?:(?:{'|'.join(_WEEKDAYS)}),? )?" if self.kind == "date" else ""
            return re.compile(rf"{weekday}(?<!\d){re.escape(spelling)}(?!\d)")
        if self.kind == "number":
            return re.compile(
                rf"(?<![\w$€£#])(?<!\w[-.])(?<!\d[,:]){re.escape(spelling)}(?!\w|[-.,:]\d| (?:{_MONTH})\b)"
            )
        return whole(spelling)


def facts_in(text: str, rows: WorldTexts, request: str) -> list[Fact]:
    """Return the facts of a text. No part of it belongs to two."""
    facts: list[Fact] = []
    rest = text

    def take(kind: Kind, spelling: str, rivals: list[str], group: str = "") -> None:
        add(Fact(kind, (spelling,), tuple((rival,) for rival in rivals), group or kind))

    def add(fact: Fact) -> None:
        nonlocal rest
        if fact.is_in(rest):
            facts.append(fact)
            rest = fact.replaced(rest, "\1")

    if match := _YES_OR_NO.search(text):
        take("yes or no", match[1], ["No" if match[1].lower() == "yes" else "Yes"])
    for spelling in DATE.findall(rest):
        take("date", spelling, list(_other_dates(spelling)))
    for spelling in TIME.findall(rest):
        take("time", spelling, _other_times(spelling))
    for mentioned in rows.mentioned_in(rest):
        as_written = tuple(match[0] if (match := whole(one).search(rest)) else one for one in mentioned.spellings)
        add(Fact("name", as_written, tuple(mentioned.rivals), mentioned.group))
    for options in [*options_in(request), _WEEKDAYS]:
        said = [match[0] for option in options if (match := whole(option).search(rest))]
        if said and "yes" not in options:
            take("name", said[0], [one for one in options if not whole(one).search(text)][:3], options[0])
    for spelling in _ID.findall(rest):
        take("id", spelling, [spelling[:-1] + str((int(spelling[-1]) + by) % 10) for by in (1, 5)])
    for spelling in _NUMBER.findall(rest):
        take(
            "number", spelling, [with_amount(spelling, amount_of(spelling) + by) for by in (1, 7 + amount_of(spelling))]
        )
    for spelling in _NUMBER_WORD.findall(rest):
        take("number", spelling, [word for word in _NUMBER_WORDS[::-1] if not whole(word).search(text)][:2])
    return facts


def amount_of(spelling: str) -> Decimal:
    """Return the size of a number, without its sign: 1250.5 for "-$1,250.50"."""
    match = DIGITS.search(spelling)
    return Decimal(match[0].replace(",", "") if match else _NUMBER_WORDS.index(spelling.lower()) + 2)


def in_words(spelling: str) -> str | None:
    """Return "six" for "6", or None for a number that writers seldom spell out."""
    return _NUMBER_WORDS[int(spelling) - 2] if re.fullmatch("[2-9]", spelling) else None


def with_amount(spelling: str, amount: Decimal) -> str:
    """Return another amount, with the same sign, currency and separators."""
    return DIGITS.sub(format(amount, ",f" if "," in spelling else "f"), spelling)


def date_of(spelling: str) -> date | None:
    """Return the date that a match of `DATE` means, or None if there is no such day. Without a year, it is in 2000."""
    numbers = [int(digits) for digits in re.findall(r"\d+", spelling)]
    with suppress(ValueError):
        if not (month := re.search(_MONTH, spelling)):
            return date(*numbers)
        return date([*numbers, 2000][1], [name[:3] for name in MONTHS].index(month[0][:3]) + 1, numbers[0])
    return None


def _other_dates(spelling: str) -> Iterator[str]:
    """Yield dates that differ in the day, in the month and in the year."""
    if not (day := date_of(spelling)) or day.year == date.max.year:
        return
    has_year = bool(re.search(r"\d{4}", spelling))
    month = day.month % 12 + 1
    others = [
        day + timedelta(days=1 if (day + timedelta(days=1)).month == day.month else -1),
        day.replace(month=month, day=min(day.day, calendar.monthrange(day.year, month)[1])),
    ]
    if has_year and (day.month, day.day) != (2, 29):
        others.append(day.replace(year=day.year + 1))
    for other in others:
        name, year = MONTHS[other.month - 1], f" {other.year}" if has_year else ""
        if "-" in spelling:
            yield other.isoformat()
        else:
            yield f"{other.day} {name}{year}" if spelling[0].isdigit() else f"{name} {other.day}{year and ','}{year}"


def _other_times(spelling: str) -> list[str]:
    """Return times that differ in the hour, in the minutes, and in the half of the day."""
    hour, rest = re.split(r"(?<=\d)(?=\D)", spelling, maxsplit=1)
    others = [f"{int(hour) - 1 if int(hour) > 1 else 3:0{len(hour) if hour[0] == '0' else 1}}{rest}"]
    if rest.startswith(":"):
        others.append(f"{hour}:{(int(rest[1:3]) + 20) % 60:02}{rest[3:]}")
    if rest[-1] in "mM":
        others.append(spelling.translate(str.maketrans("apAP", "paPA")))
    elif 0 < int(hour) < 12:
        others.append(f"{hour}{rest} pm")
    return others
