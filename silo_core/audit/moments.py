"""Wrong dates and times for an argument, as far as the task's words make them wrong."""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import chain, zip_longest

from silo_core.audit.answers.facts import DATE, date_of
from silo_core.audit.arguments import leaves, with_value
from silo_core.audit.task_text import TaskText
from silo_core.audit.time_windows import are_limits_loose, opening_hours, time_window
from silo_core.jsondata.values import Json

_MOMENT = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)?(?:(?P<gap>(?<=\d)[T ]|^)(?P<time>\d\d:\d\d)(?P<rest>[\d:.+Z-]*))?")
_MONTHS = "|".join(name[:3].lower() for name in calendar.month_name[1:])
_DAY_WORDS = re.compile(
    rf"\d{{4}}-\d\d-\d\d|\d+/\d+|\d(?:st|nd|rd|th)\b|\b(?:(?:{_MONTHS})\w*\.? \d|\d+ (?:{_MONTHS})|\w*days?\b|tomorrow"
    r"|(?:to)?nights?\b|weeks?\b|months?\b|years?\b|fortnight|earliest|soonest|same date)"
)
_TIME_WORDS = re.compile(
    r"\d[:.]\d\d|\d ?[ap]\.?m\b|\b(?:noon|midnight|o['’]clock|hours?|same time|earliest|soonest)\b"
    r"|\b(?:half|quarter|at) (?:past |to )?(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b"
)
_DEADLINE = re.compile(r"\b(?:by|before|within|no later than|at most|between|(?:this|next) (?:week|month))\b")
_START = re.compile(r"\b(?:(?<!day )(?<!week )after|no earlier than|at least|or later|onwards?)\b")
_VAGUE = re.compile(r"\b(?:any|some ?time|some day|whenever|either|or|around|about|morning|afternoon|evening)\b")
_ONLY_ONE = re.compile(r"\bthe (?:earliest|soonest|latest|(?:first|last|next) (?:free|open|available|possible))\b")
_PICKS_A_TIME = (
    r"\b(earliest|soonest|as (soon|early|late) as|the (first|last|next|latest) (one|free|open|available|slot))"
)
_COUNTS_WORKING_DAYS = r"\b(weekends?|(working|business) days)\b"
_TODAY = r"today is|it is(?: now)?|today['’]s date is|the date is"
_SPAN = re.compile(r"\bwithin (\d+) days\b(?! of)|\btoday or tomorrow\b")
_LENGTH = re.compile(r"\b(?:min|hour)")
_ROUGH_LENGTH = re.compile(r"\b(?:about|around|rough|approx|up to|at most|max|tops|exceed|than|within|under|or so|ish)")
_YEAR = timedelta(days=365)


def is_moment(value: Json) -> bool:
    """Return True for an ISO date, time or both."""
    return isinstance(value, str) and bool(value) and _MOMENT.fullmatch(value) is not None


def is_day(value: Json) -> bool:
    """Return True for an ISO date without a time."""
    try:
        return "-" in value and date.min.year < date.fromisoformat(value).year < date.max.year
    except (TypeError, ValueError):
        return False


def speaks_of_days(text: TaskText) -> bool:
    """Return True if the request says anything of when, even that it does not matter."""
    return any(pattern.search(one) for pattern in (_DAY_WORDS, _VAGUE) for one in text.requests)


def with_days_moved(arguments: Json, days: list[int]) -> Json:
    """Return the arguments with their first date moved by the first number of days, and the others by the second."""
    for number, leaf in enumerate(leaf for leaf in leaves(arguments, None, None) if is_day(leaf.value)):
        moved = date.fromisoformat(leaf.value) + timedelta(days=days[min(number, 1)])
        arguments = with_value(arguments, leaf, moved.isoformat())
    return arguments


def wrong_moments(value: str, name: str, text: TaskText) -> list[str]:
    """Return other values for an ISO date, time or both. Return none that the task might allow."""
    match = _MOMENT.fullmatch(value)
    assert match
    wrong = []
    with suppress(ValueError, OverflowError):
        days = _day_shifts(_parsed(value), name, text) if match["day"] else []
        times = _time_shifts(_parsed(value), name, text) if match["time"] else []
        for shift in filter(None, chain.from_iterable(zip_longest(days, times))):
            wrong.append(_shifted(value, shift))
    return wrong


def right_times(value: str, text: TaskText) -> list[str]:
    """Return other values for an ISO time, or date and time, if the request says that any such time will do."""
    with suppress(ValueError, OverflowError):
        if ":" in value and not text.says(_PICKS_A_TIME):
            return [_shifted(value, shift) for shift in time_window(_parsed(value), text).shifts_inside()]
    return []


def beyond_limits(value: str, text: TaskText) -> list[str]:
    """Return values for an ISO date, time or both that lie outside a span such as "any day from 20 to 24 April"."""
    offers = [one for one in text.requests if re.search(r"\bany\b", one)]
    with suppress(ValueError, OverflowError):
        if len(offers) == 1 and not are_limits_loose(text, offers[0]):
            moment = _parsed(value)
            days = _just_outside(moment.date(), offers[0], text) if value[4:5] == "-" else []
            times = time_window(moment, TaskText(offers[0], text.policy)).shifts_outside() if ":" in value else []
            return [_shifted(value, shift) for shift in (*(day - moment.date() for day in days), *times)]
    return []


def just_too_late(end: str, text: TaskText) -> str | None:
    """Return an ISO time, or date and time, a little after the request's limit, unless that limits only a start."""
    with suppress(ValueError, OverflowError):
        is_limited = ":" in end and not re.search(r"(?i)\b(start|begin|arriv|pick|collect|any ?time)", text.request)
        if is_limited and (latest := time_window(_parsed(end), text).latest) is not None:
            return _shifted(end, timedelta(minutes=latest + 15))
    return None


def just_too_short(start: str, end: str, text: TaskText) -> str | None:
    """Return an end that is a little early, if the request gives this span's length, as in "for 45 minutes"."""
    with suppress(ValueError, OverflowError):
        minutes = (_parsed(end) - _parsed(start)) // timedelta(minutes=1)
        hours = {60: "an|one|1", 120: "two|2", 180: "three|3"}.get(minutes, "$^")
        length = rf"\b(?:for|book|set up|an?) (?:{minutes}[ -]min|(?:{hours})[ -]hour)"
        request = " ".join(text.requests)
        is_firm = len(_LENGTH.findall(request)) == 1 and not _ROUGH_LENGTH.search(request)
        if minutes > 15 and is_firm and re.search(length, request):
            return _shifted(end, timedelta(minutes=-15))
    return None


def moved_alike(value: str, was: str, now: str) -> str:
    """Return a moment moved by as much as another was, or as it is if one of them is not a real one."""
    with suppress(ValueError, OverflowError):
        return _shifted(value, _parsed(now) - _parsed(was))
    return value


def _parsed(value: str) -> datetime:
    if not (match := _MOMENT.fullmatch(value)):
        raise ValueError(value)
    return datetime.fromisoformat(f"{match['day'] or '2000-01-01'}T{match['time'] or '00:00'}")


def _shifted(value: str, shift: timedelta) -> str:
    match = _MOMENT.fullmatch(value)
    assert match
    day, time = (_parsed(value) + shift).isoformat(timespec="minutes").split("T")
    return (day if match["day"] else "") + (match["gap"] + time + match["rest"] if match["time"] else "")


def _day_shifts(moment: datetime, name: str, text: TaskText) -> list[timedelta]:
    month, day = calendar.month_name[moment.month][:3].lower(), rf"0?{moment.day}(?:st|nd|rd|th)?"
    spelled = rf"{moment.date()}|\b{month}\w*\.? {day}\b|\b{day} (?:of )?{month}"
    if (context := _context(spelled, _DAY_WORDS, name, text)) is None:
        return []
    near = [timedelta(days=days) for days in (1, -1, 7, -7, 2, 3)]
    if _ONLY_ONE.search(context):
        return [*near, _YEAR]
    if outside := _just_outside(moment.date(), context, text):
        return [day - moment.date() for day in outside]
    if _DEADLINE.search(context):
        return [_YEAR, *(near[:1] if re.search(rf"\bby (?:\w+,? )?(?:{spelled})", context) else [])]
    if _START.search(context):
        return [-_YEAR]
    if re.search(r"\d(?:st|nd|rd|th)? (?:and|or) \d", context):  # "On 12 and 13 March" may offer both days.
        return [_YEAR]
    shifts = [] if _VAGUE.search(context) else [near[0], near[1], _YEAR, *near[2:]]
    # Leave that ends on the Saturday may be as right as leave that ends on the Friday.
    is_weekend_free = moment.weekday() < calendar.SATURDAY and text.says(_COUNTS_WORKING_DAYS)
    return [one for one in shifts if not (is_weekend_free and (moment + one).weekday() >= calendar.SATURDAY)]


def _just_outside(chosen: date, context: str, text: TaskText) -> list[date]:
    """Where the task gives a span of days in which `chosen` lies, return nearby days on either side of it."""

    def day_after(lead: str, words: str) -> date | None:
        match = re.search(rf"(?i)\b(?:{lead}),? (?:\w+day,? )?(?:the )?({DATE.pattern})", words)
        day = match and date_of(match[1].title())
        return day.replace(year=chosen.year) if day and day.year == 2000 else day or None

    sentence = next((one for one in text.requests if context in one), context)
    first, last = (
        day_after("on or after|no earlier than", sentence),
        day_after("by|on or before|no later than", sentence),
    )
    if span := re.search(r"\b(?:from|between) (\d\d?) (?:to|and) ", sentence):  # "From 18 to 20 May."
        last = day_after(re.escape(span[0].strip()), sentence)
        first = last and last.replace(day=min(int(span[1]), last.day))
    if (today := day_after(_TODAY, text.whole)) and (days := _SPAN.findall(context)) and len(days) == 1:
        is_ahead = today <= chosen and not re.search(r"\b(side|ago|before|back|past|last)\b", context)
        first, last = first or (today if is_ahead else None), today + timedelta(days=int(days[0] or 1))
    if (first or chosen) > chosen or (last or chosen) < chosen:
        return []
    distances = (1,) if are_limits_loose(text, sentence) else (1, 3)  # The next day may be ruled out anyway.
    return [day + timedelta(days=sign * by) for by in distances for day, sign in ((first, -1), (last, 1)) if day]


def _time_shifts(moment: datetime, name: str, text: TaskText) -> list[timedelta]:
    hour = moment.hour % 12 or 12
    spelled = rf"\b0?(?:{moment.hour}|{hour})[:.]{moment.minute:02}\b|\b{hour} ?[ap]\.?m\b"
    context = _context(spelled, _TIME_WORDS, name, text)
    if context is None:
        return []
    is_offered = text.offers_choice_of("time") and not re.search(spelled, text.request.lower())
    is_loose = is_offered or any(pattern.search(context) for pattern in (_DEADLINE, _START, _VAGUE))
    if is_loose and not _ONLY_ONE.search(context):
        is_part_of_day = len(set(re.findall(r"\b(?:morning|afternoon|evening)\b", context))) == 1
        other_half = [timedelta(hours=12 if moment.hour < 12 else -12)] if is_part_of_day else []
        windows = time_window(moment, text), opening_hours(moment, text, tool=name.split()[0])
        return [*(shift for window in windows for shift in window.shifts_outside()), *other_half]
    return [timedelta(minutes=minutes) for minutes in (60, 15, -15, 30, -30, -60, 120, -120, 180, 240)]


def _context(spelled: str, hints: re.Pattern[str], name: str, text: TaskText) -> str | None:
    """Return the words that lead up to the value, or else all that might imply it, or None if nothing does."""
    requests = [sentence for sentence in text.requests if not re.match(rf"(?:{_TODAY})\b[^,]*,?[^,]*$", sentence)]
    for sentence in (*reversed(requests), *text.rules_about(name)):
        if match := re.search(rf"(?:\S+ ){{0,3}}\W?(?:{spelled})", sentence):
            return sentence if _ONLY_ONE.search(sentence) else match[0]
    for sentences in (requests, text.rules_about(name)):
        if hinted := [sentence for sentence in sentences if hints.search(sentence)]:
            return " ".join(hinted)
    return None
