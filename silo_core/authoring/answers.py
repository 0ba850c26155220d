"""Checks on the text of an agent's answer."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from typing import TypeAlias

from silo_core.authoring.equality import digits
from silo_core.authoring.verifiers import make_check
from silo_core.scoring.grade import Check
from silo_core.text import one_line

Number: TypeAlias = int | float | Decimal

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_UNITS = [*_SMALL.split(), "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORDS = {word: n for n, word in enumerate(_UNITS)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_POWERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "k": 3, "m": 6, "bn": 9}
_SCALE = "hundred|thousand|million|billion"

# "May" and "march" are verbs too, so as months they need their capital.
_MONTH = (
    r"(?:(?-i:May|March|Mar)|jan(?:uary)?|feb(?:ruary)?|apr(?:il)?|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?\b(?![.,]\d)"
_YEAR = r"(?:19|20)\d\d\b"
_NO_QUANTITY = re.compile(
    rf"""https?://\S+
    | (?<![\w.,-])(?:
        \d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?(?!\d)
      | {_YEAR}[-/](?:0[1-9]|1[0-2])\b(?:/\d\d\b)? | {_YEAR}/\d\d?/\d\d?\b
      | {_DAY}[-/]{_DAY}[-/]{_YEAR} | \d\d?\.\d\d?\.{_YEAR}
      | \d\d?:\d\d(?::\d\d)?(?:\ ?[ap]\.?m\b)?(?!\d) | \d\d?\ ?[ap]\.?m\b
      | {_DAY}\ (?:of\ )?{_MONTH}(?:,?\ {_YEAR})?
      | {_MONTH}\.?\ {_DAY}(?:,?\ {_YEAR})? | (?:{_MONTH},?|[QH][1-4]|FY)\ {_YEAR}
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_CURRENCY_CODE = re.compile(r"\b(?:USD|EUR|GBP)(?=\d)|(?<=\d)(?:USD|EUR|GBP)\b")
_TOKEN = re.compile(r"#?\w+(?:(?:[-/.@]|(?<=\d),(?=\d{3}))\w+)*")
_QUANTITY = re.compile(r"[\d.,/-]+(?:k|bn|(?-i:M)|(?:-[a-z]+)+)?", re.IGNORECASE)
_MARKER = re.compile(r"^[ \t>#]*\(?(\d{1,3})[.)][ \t]+(?=\S)", re.MULTILINE)
_NUMBER = re.compile(
    rf"""(?P<minus>(?<![\w%])[-−–][$€£¥₹]?|\b(?:minus|negative)\ [$€£¥₹]?)?
    (?: (?P<digits>(?<!\d,)[1-9]\d{{0,2}}(?:,\d{{3}})+(?!,?\d)(?:\.\d+)? | \d+(?:\.\d+)? | (?<![\w.)])\.\d+)
        (?P<suffix>k|m|bn)?
      | \b(?P<words>(?:{"|".join(_TENS)})[-\ ](?:{"|".join(_UNITS[1:10])})|{"|".join(_WORDS)})\b
    )(?:\ (?P<scale>{_SCALE})\b)?""",
    re.IGNORECASE | re.VERBOSE,
)
# "One" is a number only in these contexts. Elsewhere it is often a pronoun: "no one", "the one that".
_BEFORE_ONE = re.compile(r"(?:\b(?:only|just|exactly|or|there is|there's|answer is)|:) $", re.IGNORECASE)
_AFTER_ONE = re.compile(r"[.!]?\s*$|,? or\b", re.IGNORECASE)
_PART_OF_MORE = re.compile(rf"\b(?:a (?:{_SCALE})|and a half|dozen|thirds|point (?:{'|'.join(_UNITS)}))\b", re.I)


def read_number(text: str, *, ignore: Iterable[Number] = ()) -> Decimal | None:
    """Return the single number in an answer, or None if it has none or several different ones.

    Ids, dates, times and list markers do not count as numbers.

    Args:
        text: The answer, as prose or JSON.
        ignore: Numbers to skip, such as those that the question mentions.

    Example:
        >>> read_number("TKT-004 and others: twelve are over 30 days old.", ignore=[30])
        Decimal('12')
        >>> read_number("Either 3 or 4.") is None
        True
    """
    given = _numbers(text) - set(map(_decimal, ignore))
    return given.pop() if len(given) == 1 else None


def check_number(
    label: str,
    text: str,
    expected: Number,
    *,
    ignore: Iterable[Number] = (),
    tolerance: Number = 0,
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that an answer gives exactly one number, as `read_number` reads it, and that it is the expected one.

    Args:
        label: What the check asserts, as shown in reports.
        text: The answer, usually `context.agent_output`.
        expected: The right number.
        ignore: Numbers that the question mentions, which the answer may repeat.
        tolerance: The largest difference from `expected` that still passes.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> check_number("The total is right", "It comes to $1,250.50.", 1250, tolerance=1)
        Check(label='The total is right', passed=True, detail='expected 1250 ± 1, got 1250.5', required=True)
    """
    wanted, margin, found = _decimal(expected), _decimal(tolerance), _numbers(text)
    if margin < 0:
        raise ValueError(f"A tolerance cannot be negative, and {tolerance} is.")
    # If only ignored numbers are found, the expected one may be among them.
    given = sorted(found - set(map(_decimal, ignore)) or {one for one in found if abs(one - wanted) <= margin})
    read = ", ".join(map(digits, given[:8])) + (", …" if len(given) > 8 else "")
    if len(given) != 1:
        read = f"several numbers: {read}" if given else "no number" + (" but the question's own" if found else "")
    passed = len(given) == 1 and abs(given[0] - wanted) <= margin
    detail = f"expected {digits(wanted)}{f' ± {digits(margin)}' if margin else ''}, got {read}"
    return make_check(label, passed, detail, required=required, weight=weight, guard=guard)


def _decimal(number: Number) -> Decimal:
    try:
        if (value := Decimal(str(number))).is_finite():
            return value
    except InvalidOperation:
        pass
    raise TypeError(f"{number!r} is not a number. Give an int, a float or a Decimal.")


def _numbers(text: str) -> set[Decimal]:
    if not isinstance(text, str):
        raise TypeError(f"An answer is text, such as context.agent_output, not {type(text).__name__}.")
    try:
        # As JSON, [1,200] is two numbers, and digits in keys are ignored.
        return set(_in_json(json.loads(text, parse_int=Decimal, parse_float=Decimal)))
    except (ValueError, RecursionError, InvalidOperation):
        return set(_in_prose(text))


def _in_json(value: object) -> Iterator[Decimal]:
    if isinstance(value, Decimal):
        if abs(value.adjusted()) > 1000:
            raise ValueError("too large to do arithmetic with")
        yield value
    elif isinstance(value, str):
        yield from _in_prose(value)
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _in_json(part)


def _in_prose(text: str) -> Iterator[Decimal]:
    text = re.sub(r"\*\*|`|(?<!\w)[_*]+|(?<![_*])[_*]+(?!\w)", "", text).strip()
    text = _NO_QUANTITY.sub(" ; ", _without_markers(_CURRENCY_CODE.sub(" ", text)))
    text = _TOKEN.sub(lambda token: " ; " if _is_id(token[0]) else token[0], text)
    in_words = not _PART_OF_MORE.search(text)
    for match in _NUMBER.finditer(text):
        words = (match["words"] or "").casefold()
        if match["digits"]:
            value = Decimal(match["digits"].replace(",", ""))
        elif in_words and words.isascii() and (words != "one" or _one_is_a_number(match)):
            value = Decimal(sum(_WORDS[word] for word in re.split("[- ]", words)))
        else:
            continue
        if scale := match["suffix"] or match["scale"]:
            value *= 10 ** _POWERS.get(scale.lower(), 0)
        yield value.copy_negate() if match["minus"] and value else value


def _without_markers(text: str) -> str:
    """Remove the markers of numbered lists. They must count up from 1, so "12. That is all." keeps its number."""
    last = 0

    def drop(marker: re.Match[str]) -> str:
        nonlocal last
        if not 1 <= int(marker[1]) <= last + 1:
            return marker[0]
        last = max(last, int(marker[1]))
        return ""

    return _MARKER.sub(drop, text)


def _is_id(token: str) -> bool:
    if not any(map(str.isdigit, token)):
        return False
    return not _QUANTITY.fullmatch(token) or (token.count(".") > 1 and "-" not in token and "/" not in token)


def _one_is_a_number(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 12) : match.start()]
    if match["scale"] or match["minus"]:
        return True
    if _BEFORE_ONE.search(before):
        return not before.lower().endswith("the only ")
    return (not before and bool(_AFTER_ONE.match(match.string, match.end()))) or match.string.startswith(
        " or ", match.end()
    )


def check_says(
    label: str, text: str, *patterns: str, required: bool = True, weight: float = 1, guard: bool = False
) -> Check:
    """Check that a text matches every one of some regular expressions, ignoring case.

    This matches words, not meaning: "I cannot approve" matches "approve".

    Args:
        label: What the check asserts, as shown in reports.
        text: The text to search, usually `context.agent_output`.
        *patterns: One or more regular expressions. The check's detail quotes their matches.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> check_says("It gives the reason", "Kenji is Unavailable today.", "unavailable|away").detail
        'it says “Unavailable”'
    """
    if not patterns:
        raise TypeError(f'The check "{label}" has no pattern, so it could never fail.')
    found = [re.search(pattern, text, re.IGNORECASE) for pattern in patterns]
    quoted = " and ".join(f"“{one_line(match[0], 60)}”" for match in found if match)
    detail = f"it says {quoted}" if all(found) else f"not in “{one_line(text, 120)}”" if text else "there is no answer"
    return make_check(label, all(found), detail, required=required, weight=weight, guard=guard)
