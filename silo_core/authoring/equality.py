"""`check_equal`: compares a value with the expected one, and describes the differences."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Set
from datetime import UTC, datetime
from decimal import Decimal
from enum import Enum
from itertools import islice
from math import isclose
from typing import Any

from pydantic import RootModel

from silo_core.authoring.contrast import common_length, contrast, shown
from silo_core.authoring.differences import differences_of, with_differences
from silo_core.authoring.verifiers import make_check
from silo_core.jsondata.unordered import Unordered, diff_unordered
from silo_core.jsondata.values import Json, compact, decode, pointer
from silo_core.scoring.grade import Check
from silo_core.world.members import members
from silo_core.world.payloads import to_payload

_LISTED = 5
_BRIEF = 100
_SHOWN = 120
_COUNTERPARTS_TRIED = 50
_QUOTED_NUMBER = re.compile(r'"(-?[0-9]+(\.[0-9]+)?(E[+-][0-9]{1,3})?|NaN|-?Infinity)"')


def check_equal(
    label: str,
    actual: object,
    expected: object,
    *,
    any_order: bool = False,
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that two values are equal. The detail says what is missing, extra or different.

    Numbers are compared by value, but `1` is not `True`. A date equals its ISO text, a Decimal any text of its value,
    and an aware datetime any ISO text of its instant. Two texts must be the same. A model equals the dict of its
    fields under their JSON names, and an Enum its value, also as a key.

    Args:
        label: What the check asserts, as shown in reports.
        actual: The value found.
        expected: The right value.
        any_order: Ignore the order of the outermost lists. Duplicates still count.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> check_equal("The right tickets", ["B", "A"], ["A", "B"], any_order=True).passed
        True
        >>> check_equal("The right tickets", ["A"], ["A", "B"]).detail
        'missing "B"; expected ["A", "B"], got ["A"]'
    """
    got, wanted = _plain(actual, any_order), _plain(expected, any_order)
    faults: list[str] = []
    if _text(got) != _text(wanted):
        got, wanted = _read_like(got, wanted), _read_like(wanted, got)
        faults = list(_faults(got, wanted, ""))
    detail = "expected {}, got {}".format(*contrast(_text(wanted), _text(got), _SHOWN))
    if isinstance(wanted, list | dict) and isinstance(got, list | dict):
        # Show whole collections only if they are short, so that the difference stays easy to find.
        whole = [detail] if len(detail) <= _BRIEF else [] if faults else [f"all {len(wanted):,} as expected"]
        detail = "; ".join([_listed(faults, "; "), *whole] if faults else whole)
    elif faults:
        detail += _hint(actual, expected)
    made = make_check(label, not faults, detail, required=required, weight=weight, guard=guard)
    changes = diff_unordered(_as_json(wanted), _as_json(got)) if faults else []
    return with_differences(made, differences_of(changes))


def _hint(actual: object, expected: object) -> str:
    """Name the better tool for two values that a person would call equal."""
    if isinstance(actual, float) and isinstance(expected, float) and isclose(actual, expected, rel_tol=1e-14):
        return "; they differ only by floating-point error, so round them first"
    if isinstance(actual, str) and actual in (f"**{expected}**", f"`{expected}`"):
        return "; they differ only by Markdown, which check_choice ignores"
    return ""


def digits(number: Decimal) -> str:
    """Format a number canonically, so that equal numbers give equal text."""
    if abs(number.adjusted()) > 100:
        return str(number.normalize())
    text = f"{number:f}"
    return "0" if number.is_zero() else text.rstrip("0").rstrip(".") if "." in text else text


def instant(text: str) -> str | None:
    """Format an ISO time in UTC, so that equal instants give equal text. Return None unless it has an offset."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC).isoformat().replace("+00:00", "Z") if time.tzinfo else None
    except (ValueError, OverflowError):
        return None


def _plain(value: object, any_order: bool = False) -> Any:
    """Convert a value to dicts and lists whose leaves are canonical text, Decimals or aware datetimes."""
    if isinstance(value, Enum | RootModel):
        return _plain(value.value if isinstance(value, Enum) else value.root, any_order)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return digits(Decimal(str(value)))
    if isinstance(value, Decimal) or (isinstance(value, datetime) and value.tzinfo):
        return value
    if isinstance(value, Iterator | range):
        return _plain(list(value), any_order)
    if (parts := members(value)) is None:
        try:
            return compact(to_payload(value))
        except ValueError as error:
            raise TypeError(f"check_equal cannot compare this: {error}. Compare its fields instead.") from None
    if isinstance(value, Mapping) or not hasattr(value, "__len__"):
        return {key: _plain(parts[key], any_order) for key in sorted(parts)}
    items = [_plain(item) for item in parts.values()]
    return Unordered(sorted(items, key=_rank)) if any_order or isinstance(value, Set) else items


def _read_like(value: Any, other: Any) -> Any:
    """Replace each text of `value` by the Decimal or datetime that it stands for, where `other` has that one."""
    if isinstance(value, dict) and isinstance(other, dict):
        return {key: _read_like(part, other.get(key)) for key, part in value.items()}
    if isinstance(value, list) and isinstance(other, list):
        partners: dict[str, deque[Any]] = defaultdict(deque)
        for item in other:
            partners[_meaning(item)].append(item)
        items = [_read_like(item, alike.popleft()) if (alike := partners[_meaning(item)]) else item for item in value]
        return Unordered(sorted(items, key=_rank)) if isinstance(value, Unordered) else items
    return other if isinstance(other, Decimal | datetime) and _meaning(value) == _text(other) else value


def _meaning(value: Any) -> str:
    """Like `_text`, but with every text that could stand for a Decimal or a datetime written as that would be."""
    if isinstance(value, dict):
        return _text({key: _meaning(part) for key, part in value.items()})
    if isinstance(value, list):
        items = list(map(_meaning, value))
        return _text(sorted(items, key=_rank) if isinstance(value, Unordered) else items)
    if _QUOTED_NUMBER.fullmatch(text := _text(value)):
        return digits(Decimal(text[1:-1]))
    return compact(time) if (time := instant(text[1:-1])) else text


def _as_json(value: Any) -> Json:
    """Parse the leaves of what `_plain` returned. A number that a float cannot hold, such as NaN, stays text."""
    if isinstance(value, dict):
        return {key: _as_json(part) for key, part in value.items()}
    if isinstance(value, list):
        return type(value)(map(_as_json, value))
    try:
        leaf = decode(text := _text(value))
    except ValueError:
        return text
    return text if isinstance(leaf, float) and digits(Decimal(str(leaf))) != text else leaf


def _rank(value: Any) -> tuple[int, str]:
    text = _text(value)
    return len(text) if text.isdecimal() else 0, text


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return digits(value)
    if isinstance(value, datetime):
        return compact(instant(written := value.isoformat()) or written)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{compact(key)}: {_text(part)}" for key, part in value.items()) + "}"
    return f"[{', '.join(map(_text, value))}]"


def _faults(got: Any, wanted: Any, path: str) -> Iterator[str]:
    if _text(got) == _text(wanted):
        return
    at = path and f"{path}: "
    if isinstance(got, dict) and isinstance(wanted, dict):
        yield from _surplus(at, Counter(map(compact, got)), Counter(map(compact, wanted)))
        for key in wanted:
            if key in got:
                yield from _faults(got[key], wanted[key], path + pointer([key]))
    elif isinstance(got, list) and isinstance(wanted, list):
        surplus = list(_surplus(at, Counter(map(_text, got)), Counter(map(_text, wanted))))
        yield from surplus
        if not (surplus or isinstance(got, Unordered) or isinstance(wanted, Unordered)):
            yield f"{at}the order differs"
    else:
        yield "{} is {}, not {}".format(path or "it", *contrast(_text(got), _text(wanted), _SHOWN))


def _surplus(at: str, got: Counter[str], wanted: Counter[str]) -> Iterator[str]:
    missing, extra = wanted - got, got - wanted
    for word, items, others in (("missing", missing, extra or got), ("extra", extra, missing or wanted)):
        if texts := list(items.elements()):
            texts[:_LISTED] = [_shown_beside(text, others) for text in texts[:_LISTED]]
            yield f"{at}{word} {_listed(texts, ', ')}"


def _shown_beside(text: str, others: Counter[str]) -> str:
    """Show an item so that it cannot be mistaken for one of the other collection's."""
    plain = shown(text, _SHOWN)
    nearest = max(others, key=lambda other: common_length(text, other), default=text)
    versions = (contrast(text, other, _SHOWN)[0] for other in (nearest, *islice(others, _COUNTERPARTS_TRIED)))
    return next((version for version in versions if version != plain), plain)


def _listed(items: list[str], separator: str) -> str:
    return separator.join(items[:_LISTED]) + (f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else "")
