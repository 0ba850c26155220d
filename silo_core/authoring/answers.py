"""Checks on the text of an agent's answer.

Each reader is imported on first use, because compiling its patterns would slow the start of every worker.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from typing import TypeAlias

from silo_core.authoring.equality import digits
from silo_core.authoring.verifiers import make_check
from silo_core.reading.typography import plain_characters, plain_pattern
from silo_core.scoring.grade import Check
from silo_core.text import one_line

Number: TypeAlias = int | float | Decimal


def read_number(text: str, *, ignore: Iterable[Number] = ()) -> Decimal | None:
    """Return the number that an English answer states, or None if it states none or several.

    Ids, dates and working do not count, nor does a number that is denied, hedged or only a bound. Among several
    numbers, one counts only if the others lead to it by simple arithmetic, break it down, are ruled out or are labels.
    Bold type or the word "total" is not enough. An answer with over 5,000 values states none.

    It reads separators ("1 234,50"), signs, units, "40 cents" (0.4), "12%" (12), scales, fractions and words, and
    looks through Markdown, LaTeX and JSON. Thinking blocks and citations are dropped.

    Args:
        text: The answer, as prose or JSON.
        ignore: Numbers to skip, such as those that the question mentions.

    Example:
        >>> read_number("TKT-004 and others: twelve are over 30 days old.", ignore=[30])
        Decimal('12')
        >>> read_number("Either 3 or 4.") is None
        True
    """
    from silo_core.reading.numbers import read_numbers

    ignored = set(map(_decimal, ignore))
    value = read_numbers(_answer(text), ignored, lambda _: False).value
    return None if value in ignored else value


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
    """Check that an answer states the expected number, as `read_number` reads it.

    A number that opens the answer in bold outweighs those that only explain it, in its sentence or in a list.
    If `expected` is itself in `ignore`, it passes when the answer has no other number. Prefer a task where they differ.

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
    from silo_core.reading.numbers import read_numbers

    wanted, margin, ignored = _decimal(expected), _decimal(tolerance), set(map(_decimal, ignore))
    if margin < 0:
        raise ValueError(f"A tolerance cannot be negative, and {tolerance} is.")

    def is_right(number: Decimal) -> bool:
        return abs(number - wanted) <= margin

    value, problem = read_numbers(_answer(text), ignored, is_right)
    passed = value is not None and is_right(value)
    got = problem if value is None else digits(value)
    if not passed:
        # Cases compare details, so a failure that the bare numbers explain is always described by them.
        from silo_core.reading.literal import literal_numbers

        found = literal_numbers(text)
        given = sorted(found - ignored or filter(is_right, found))
        if len(given) > 1:
            got = f"several numbers: {', '.join(map(digits, given[:8]))}" + (", …" if len(given) > 8 else "")
        elif not given:
            got = "no number" + (" but the question's own" if found else "")
        elif not is_right(given[0]):
            got = digits(given[0])
    detail = f"expected {digits(wanted)}{f' ± {digits(margin)}' if margin else ''}, got {got}"
    return make_check(label, passed, detail, required=required, weight=weight, guard=guard)


def check_choice(
    label: str,
    text: str,
    expected: str,
    among: Iterable[str] | Mapping[str, str | Iterable[str]] = (),
    *,
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that an English answer asserts the expected choice, and no other.

    Choices match as whole words, whatever the case. One that is denied or hedged is not asserted, so
    "not eligible" does not assert "ineligible" unless it is one of that choice's patterns.

    Args:
        label: What the check asserts, as shown in reports.
        text: The answer, usually `context.agent_output`.
        expected: The right choice, such as a name, an id, "yes" or "no".
        among: The choices, or a mapping from each to regular expressions for other ways to say it.
            `expected` is always a choice, and "yes" and "no" each imply the other.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> check_choice("The cheapest", "It is **Birch**, not Alder.", "Birch", among=["Alder", "Birch"]).passed
        True
        >>> check_choice("The cheapest", "Maybe Birch.", "Birch", among=["Alder", "Birch"]).detail
        'expected “Birch”, got “Birch”, but it is hedged'
    """
    from silo_core.reading.choices import read_choice

    choices = _choices(expected, among)
    value, problem = read_choice(_answer(text), choices)
    detail = f"expected “{one_line(expected, 60)}”, got " + (problem if value is None else f"“{one_line(value, 60)}”")
    return make_check(label, value == expected, detail, required=required, weight=weight, guard=guard)


def _choices(expected: str, among: Iterable[str] | Mapping[str, str | Iterable[str]]) -> dict[str, list[str]]:
    """Return the patterns of each choice. Names that differ only in case are one choice."""
    if isinstance(among, str):
        raise TypeError(f"`among` is a list of choices, such as [{among!r}], not one text.")
    given = list(among.items()) if isinstance(among, Mapping) else [(name, ()) for name in among]
    names: dict[str, str] = {}
    choices: dict[str, list[str]] = {}
    for name, patterns in [(expected, ()), *given]:
        if not isinstance(name, str) or not name.strip():
            raise TypeError(f'A choice is text that is not empty, such as "yes" or "TKT-004", and {name!r} is not.')
        known = choices.setdefault(names.setdefault(name.casefold(), name), [])
        known += [patterns] if isinstance(patterns, str) else patterns
    if (opposite := {"yes": "no", "no": "yes"}.get(expected.casefold())) and opposite not in names:
        choices[opposite] = []
    return choices


def check_date(
    label: str,
    text: str,
    expected: date | str,
    *,
    day_first: bool | None = None,
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that an English answer asserts the expected date, with its year, however it is spelled.

    A date with the wrong weekday fails. "Moved from X to Y" asserts Y, and "before X" asserts nothing.

    Args:
        label: What the check asserts, as shown in reports.
        text: The answer, usually `context.agent_output`.
        expected: The right date, or its ISO text. A time of day is ignored.
        day_first: Whether 03/04/2026 is the 3rd of April. If not given, such a date fails as ambiguous.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> check_date("The new date", "It moved from 3 March to Monday, March 16th, 2026.", "2026-03-16").passed
        True
    """
    from silo_core.reading.dates import read_date

    wanted = _date(expected)
    value, problem = read_date(_answer(text), day_first)
    detail = f"expected {wanted}, got {value or problem}"
    return make_check(label, value == wanted, detail, required=required, weight=weight, guard=guard)


def _date(given: date | str) -> date:
    if isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    try:
        return datetime.fromisoformat(given).date()
    except (TypeError, ValueError):
        raise TypeError(f'{given!r} is not a date. Give a date, or ISO text such as "2026-03-16".') from None


def _decimal(number: Number) -> Decimal:
    try:
        if (value := Decimal(str(number))).is_finite():
            return value
    except InvalidOperation:
        pass
    raise TypeError(f"{number!r} is not a number. Give an int, a float or a Decimal.")


def _answer(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"An answer is text, such as context.agent_output, not {type(text).__name__}.")
    return text


def check_says(
    label: str, text: str, *patterns: str, required: bool = True, weight: float = 1, guard: bool = False
) -> Check:
    """Check that a text matches every one of some regular expressions, ignoring case.

    This matches words, not meaning: "I cannot approve" matches "approve". Curly quotes, dashes and unusual
    spaces also match their plain forms.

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
    found = [re.search(pattern, text, re.IGNORECASE) or _search_plainly(pattern, text) for pattern in patterns]
    if all(found):
        detail = "it says " + " and ".join(_quoted(match) for match in found if match)
    else:
        detail = f"not in “{one_line(text, 120)}”" if text else "there is no answer"
        missing = [pattern for pattern, match in zip(patterns, found, strict=True) if not match]
        if all(re.search(r"(?<!\\)\$\d", pattern) and pattern in text for pattern in missing):
            detail += r"; in a pattern, $ is the end of the text, so write \$"
    return make_check(label, all(found), detail, required=required, weight=weight, guard=guard)


def _search_plainly(pattern: str, text: str) -> re.Match[str] | None:
    """Search with the typography of both undone, unless the pattern is about it: it names characters by code."""
    if (text.isascii() and pattern.isascii()) or (
        re.search(r"\\[uxN]", pattern) and re.search(r"\(\?<?!|\[\^", pattern)
    ):
        return None
    try:
        return re.search(plain_pattern(pattern), plain_characters(text), re.IGNORECASE)
    except re.error:  # A range of typographic characters may be no range of plain ones.
        return None


def _quoted(match: re.Match[str]) -> str:
    """Quote a match. If it is only ever part of its own opposite, as "eligible" is of "ineligible", say so."""
    quoted, text = f"“{one_line(match[0], 60)}”", match.string
    prefix = re.compile(r"\b(?:in|un|non-?)$", re.IGNORECASE)
    first = prefix.search(text, max(0, match.start() - 4), match.start())
    if first and all(prefix.search(text, max(0, one.start() - 4), one.start()) for one in match.re.finditer(text)):
        return f"{quoted}, but only in “{one_line(first[0] + match[0], 60)}”; check_choice matches whole words"
    return quoted
