"""Lists the numbers in a text without reading it, for the detail of a failed `check_number`.

Stored cases compare that detail, so what this finds must not change. It decides no verdict.
"""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

_MOST_DIGITS = 900_000  # Decimal arithmetic overflows at a million.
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


def literal_numbers(text: str) -> set[Decimal]:
    """Return every number in a text, whatever is said of it."""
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
    text = _NO_QUANTITY.sub(" ; ", without_list_markers(_CURRENCY_CODE.sub(" ", text)))
    text = _TOKEN.sub(lambda token: " ; " if _is_id(token[0]) else token[0], text)
    in_words = not _PART_OF_MORE.search(text)
    for match in _NUMBER.finditer(text):
        words = (match["words"] or "").casefold()
        if match["digits"]:
            if len(match["digits"]) > _MOST_DIGITS:
                continue
            value = Decimal(match["digits"].replace(",", ""))
        elif in_words and words.isascii() and (words != "one" or _one_is_a_number(match)):
            value = Decimal(sum(_WORDS[word] for word in re.split("[- ]", words)))
        else:
            continue
        if scale := match["suffix"] or match["scale"]:
            value *= 10 ** _POWERS.get(scale.lower(), 0)
        yield value.copy_negate() if match["minus"] and value else value


def without_list_markers(text: str) -> str:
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
