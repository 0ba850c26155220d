"""The times of day that a request allows, as in "any start from 14:00 on" or "between 9am and 11am"."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from silo_core.audit.task_text import TaskText

# In "by 17:00 on Friday" the limit is for that day alone.
_CLOCK = r"(\d\d?(?::\d\d(?: ?[ap]m)?| ?[ap]m))\b(?! ?[ap]m|,? (?:on )?(?:\w*day|tomorrow|this|next|the \d|\d))"
_EARLIEST = re.compile(
    rf"\b(?:no earlier than|after|between) {_CLOCK}|\b{_CLOCK} (?:on(?=\W*$| \w+s\b| is\b)|onwards?|or later)"
)
_LATEST = re.compile(
    rf"\b(?:no later than|by|before|between \S+(?: [ap]m)? and) {_CLOCK}|\b{_CLOCK} (?:or earlier|at the latest)"
)
_HOURS = re.compile(rf"\b(?:from|between) {_CLOCK} (?:to|and|until) {_CLOCK}")
_NEGATION = re.compile(r"\b(?:not|cannot|never|nothing|busy|away|except|avoid|unavailable|no(?! \w+er than))\b|n['’]t")
_HEDGE = re.compile(r"\b(?:ideal|prefer|rather|if (?:possible|you can)|otherwise|failing|fine too|also fine|unless)")
_ALTERNATIVE = re.compile(r"(?<!\bat )\bor\b(?! later| earlier)")
_ANY_TIME = re.compile(r"\bany ?(?:\w+ )?(?:time|start|slot)")
_SOME_DAYS = re.compile(r"days?\b|weekend")
_ZONES = r"\b(utc|gmt|time ?zones?|local time|pacific|eastern)\b"
_JUST_OUTSIDE = (15, 30, 60)
_NEARBY = (30, -30, 60, -60, 15, -15, 90, -90, 120, -120)
_DAY = 24 * 60


class TimeWindow(NamedTuple):
    """Limits on a time of day, in minutes from the time that the reference chose. None is no limit."""

    earliest: int | None
    latest: int | None
    says_any: bool
    """Whether the request says that any time within them will do."""

    def shifts_outside(self) -> list[timedelta]:
        """Return what moves the chosen time to just beyond a limit."""
        ends = [(limit, side) for limit, side in ((self.earliest, -1), (self.latest, 1)) if limit is not None]
        return [timedelta(minutes=limit + side * by) for by in _JUST_OUTSIDE for limit, side in ends]

    def shifts_inside(self) -> list[timedelta]:
        """Return what moves the chosen time to another that the request surely allows."""
        low, high = -_DAY if self.earliest is None else self.earliest, _DAY if self.latest is None else self.latest
        return [timedelta(minutes=by) for by in _NEARBY if self.says_any and low < by < high]


_NO_LIMITS = TimeWindow(None, None, says_any=False)


def are_limits_loose(text: TaskText, *sentences: str) -> bool:
    """Return True if the request only prefers its limits, or if a sentence with them offers something else too."""
    return any(map(_HEDGE.search, text.requests)) or any(map(_ALTERNATIVE.search, sentences))


def time_window(chosen: datetime, text: TaskText) -> TimeWindow:
    """Return the widest limits that the request sets around a time. There are none if it hedges or gives a choice."""
    sentences = [one for one in text.requests if not _NEGATION.search(one)]
    limiting = [one for one in sentences if _EARLIEST.search(one) or _LATEST.search(one)]
    if text.says(_ZONES) or are_limits_loose(text, *limiting):
        return _NO_LIMITS
    now = chosen.hour * 60 + chosen.minute

    def offsets(pattern: re.Pattern[str], sentences: list[str]) -> list[int]:
        return [_minutes("".join(groups)) - now for one in sentences for groups in pattern.findall(one)]

    earliest, latest = offsets(_EARLIEST, limiting), offsets(_LATEST, limiting)
    is_dictated = 0 in offsets(re.compile(_CLOCK), text.requests) and 0 not in (*earliest, *latest)
    return TimeWindow(
        earliest=min((one for one in earliest if one <= 0), default=None),
        latest=max((one for one in latest if one >= 0), default=None),
        says_any=not is_dictated and any(map(_ANY_TIME.search, limiting)),
    )


def opening_hours(chosen: datetime, text: TaskText, tool: str) -> TimeWindow:
    """Return the hours that the policy gives for a tool, if those are the only times in it and hold on every day."""
    timed = [rule for rule in text.rules if re.search(_CLOCK, rule) and not re.match("it is|today is", rule)]
    if len(timed) != 1 or timed[0] not in text.rules_about(tool) or text.says(_ZONES):
        return _NO_LIMITS
    if len(spans := _HOURS.findall(timed[0])) != 1 or _NEGATION.search(timed[0]) or _SOME_DAYS.search(timed[0]):
        return _NO_LIMITS
    earliest, latest = (_minutes(one) - chosen.hour * 60 - chosen.minute for one in spans[0])
    return TimeWindow(earliest, latest, says_any=False) if earliest <= 0 <= latest else _NO_LIMITS


def _minutes(clock: str) -> int:
    hour, minute, *_ = [*map(int, re.findall(r"\d+", clock)), 0]
    return (hour % 12 + 12 * clock.endswith("pm") if clock.endswith("m") else hour) * 60 + minute
