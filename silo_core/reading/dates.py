"""Finds the dates in prose, and reads the one that an answer gives."""

import re
from collections.abc import Iterator
from datetime import date
from functools import partial

from silo_core.reading import number_words
from silo_core.reading.conclusion import Reading, conclude
from silo_core.reading.lead import without_side_remarks
from silo_core.reading.markup import to_prose
from silo_core.reading.mentions import MOST_MENTIONS, Doubt, Mention, Role, TooManyMentions, in_context, words
from silo_core.reading.stance import mark_stance

# "May" and "march" are verbs too, so as months they need their capital.
MONTH = (
    r"(?:(?-i:May|March|Mar|MAY|MARCH|MAR)|jan(?:uary)?|feb(?:ruary)?|apr(?:il)?|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b"
_MONTH = rf"(?:{MONTH[:-2]}|(?:may|march|mar)(?=[ ,\w]{{0,8}}\d{{4}}))(?![a-z])"
_DAY = rf"(?:\d\d?(?:st|nd|rd|th)?(?![\d:])|{number_words.ORDINAL})"
_JOIN = r"(?:\ ?[-/]\ ?|,?\ (?:or|to|and|through)\ (?:(?:maybe|possibly|perhaps)\ )?(?:the\ )?)"
_DATE = re.compile(
    rf"""(?<![\w/\#])(?<!\w[-.])
    (?:(?P<weekday>{_WEEKDAY})\.?,?\ (?:the\ )?)?
    (?: (?P<iso_year>\d{{4}})(?P<mark>[-/.])(?P<iso_month>\d\d?
    |{_MONTH})(?P=mark)(?P<iso_day>\d\d?)
        (?:T[\d:.]{{2,18}}(?<!\.)(?:Z|[+-][\d:]{{2,5}})?)?
      | (?P<packed>(?:19|20)\d\d[01]\d[0-3]\d)
      | (?P<first>\d\d?)(?P<sign>[-/.])(?P<second>\d\d?)(?P=sign)(?P<last>\d{{4}}|\d\d)
      | (?:(?P<leading_year>\d{{4}}),?\ (?={_MONTH}))?
        (?: (?P<other_day>{_DAY}{_JOIN})?(?P<day>{_DAY})(?:\ (?:day\ )?of\ |\.?\ |[-/])?(?P<month>{_MONTH})
          | (?P<month_first>{_MONTH})\.?[\ /-](?:the\ )?(?P<day_second>{_DAY})
            (?P<other_day_after>{_JOIN}{_DAY}(?!\ {_MONTH}|\ ?[ap]m))?
        )
        (?:(?:\.?,?\ (?:of\ |in\ )?|[-/,])?(?P<year>\d{{4}})|(?:,?\ '|[-/])(?P<short_year>\d\d))?
    )(?!\w|[-/.]\d)
    (?:\ \((?P<late_weekday>{_WEEKDAY})\)|,?\ (?:(?:which\ )?is\ )?a\ (?P<named_weekday>{_WEEKDAY}))?""",
    re.IGNORECASE | re.VERBOSE,
)
_BOUND_BEFORE = words(r"""(?:\b(?:before|after|prior to|ahead of|past|beyond|between|following|preceding|week of
    |(?:days?
    |weeks?|months?) (?:from|of))[ ]
    |[<>≤≥] ?)(?:the )?$""")
_BOUND_AFTER = re.compile(r",? (?:or (?:later|earlier|after|before|sooner)|at the (?:latest|earliest))\b")
_VAGUE = re.compile(r"\b(?:around|about|approximately|roughly|circa|near|tentatively(?: \w+){0,2}) (?:the )?$")
_DENIED_AFTER = words(r""" (?:(?:is|was|does|wo|will)(?: not|n't| no longer)
    |(?:is|was) (?:unavailable|cancell?ed|fully booked|sold out))\b""")
_NOTHING_ON = re.compile(r"\bno(?: \w+)? (?:\w+s|availability|service)(?: available| left)? (?:on|for) (?:the )?$")
_OTHER_DAY = re.compile(r",? \(?or (?:\w+ ){0,2}(?:\d|day|week|next|so\b|thereabouts)")
_INFERRED = re.compile(r"(?:^|, )(?:so|therefore|which (?:makes|puts|means))\b(?! (?:i|we|please)\b)[^,;]*(?<! by )$")
_BACKDROP = re.compile(r"\b(?:as of|today|since|was|original|previous|former|initial|old|earlier|\w+ed from)")
_TODAY = re.compile(r"\b(?:as of|today is|today's date is|today,|since) (?:today,? )?\(?$")


def read_date(answer: str, day_first: bool | None) -> Reading[date | str]:
    """Return the date that an answer gives. A text in its place describes a date that is incomplete or impossible."""
    prose = to_prose(answer)
    try:
        mentions = in_context(prose.text, _scan(prose.text, day_first))
    except TooManyMentions:
        return Reading(None, f"more than {MOST_MENTIONS:,} dates")
    whole = {
        _without_year(one.value.month, one.value.day): one.value for one in mentions if isinstance(one.value, date)
    }
    for mention in mentions:
        if isinstance(mention.value, str):
            mention.value = whole.get(mention.value, mention.value)
        if _BOUND_BEFORE.search(mention.near) or _BOUND_AFTER.match(mention.after):
            mention.doubt = Doubt.BOUND
        elif _VAGUE.search(mention.near) or _OTHER_DAY.match(mention.after):
            mention.doubt = Doubt.HEDGED
        elif _DENIED_AFTER.match(mention.after) or _NOTHING_ON.search(mention.clause):
            mention.doubt = Doubt.DENIED
        if _TODAY.search(mention.near):
            mention.role = Role.ASIDE
    mark_stance(prose.text, mentions)
    for mention in mentions[1:]:
        if mention.role is Role.ASIDE and not _BACKDROP.search(mention.clause):
            mention.role = Role.STATED  # A later date could be the answer, even in brackets.
    kept = without_side_remarks(prose.text, mentions, prose.emphasised)
    return conclude(prose.text, kept, "date", partial(_headline, emphasised=prose.emphasised))


def _headline(stated: list[Mention[date | str]], emphasised: str) -> list[Mention[date | str]]:
    """Return the date that stands out from the others: the last, if it alone is in bold or is drawn from them."""
    marked = [one for one in stated if one.written in emphasised]
    last = stated[-1:]
    return last if marked == last or (not marked and _INFERRED.search(last[0].before)) else []


def _scan(text: str, day_first: bool | None) -> Iterator[Mention[date | str]]:
    for match in _DATE.finditer(text):
        doubt = Doubt.ALTERNATIVE if match["other_day"] or match["other_day_after"] else None
        yield Mention(_value(match, day_first), match.start(), match.end(), match[0], doubt=doubt)


def _value(match: re.Match[str], day_first: bool | None) -> date | str:
    year = match["iso_year"] or match["last"] or match["year"] or match["short_year"] or match["leading_year"]
    if packed := match["packed"]:
        year, month, day = packed[:4], int(packed[4:6]), int(packed[6:])
    elif match["first"]:
        month, day = int(match["first"]), int(match["second"])
        if day_first is None and month != day and max(month, day) <= 12:
            return f"“{match[0]}”, which is ambiguous: pass day_first=True or False"
        if day_first or (day_first is None and month > 12):
            month, day = day, month
        if month > 12:  # It can be read only the other way.
            month, day = day, month
    else:
        name = (match["iso_month"] or match["month"] or match["month_first"]).casefold()[:3]
        month = int(name) if name.isdecimal() else _MONTHS.index(name) + 1 if name in _MONTHS else 0
        spelled = match["iso_day"] or match["day"] or match["day_second"]
        day = int(re.sub(r"\D", "", spelled) or number_words.parse(spelled) or 0)
    if not year:
        return _without_year(month, day)
    try:
        value = date(int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900), month, day)
    except ValueError:
        return f"“{match[0]}”, which is not in the calendar"
    weekday, said = _WEEKDAYS[value.weekday()], match["weekday"] or match["late_weekday"] or match["named_weekday"]
    if said and said[:3].lower() != weekday[:3].lower():
        return f"“{match[0]}”, but {value} is a {weekday}"
    return value


def _without_year(month: int, day: int) -> str:
    return f"{day} {_MONTHS[month - 1].title()} with no year"
