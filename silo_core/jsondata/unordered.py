"""Compare JSON values in which some lists have no order."""

from collections import defaultdict, deque
from itertools import islice

from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.values import Json, identity, same

_PARTNERS_TRIED = 50


class Unordered(list[Json]):
    """A list whose order is ignored in comparisons. Repeats count."""


def diff_unordered(expected: Json, actual: Json) -> list[Change]:
    """Return the changes that turn `expected` into `actual`, other than the reordering of Unordered lists."""
    return diff(_ordinary(_aligned(expected, actual)), _ordinary(actual))


def _ordinary(value: Json, *, sort: bool = False) -> Json:
    """Return the value with only ordinary lists. With `sort`, the Unordered ones are put in a canonical order."""
    if isinstance(value, dict):
        return {key: _ordinary(part, sort=sort) for key, part in value.items()}
    if not isinstance(value, list):
        return value
    items = [_ordinary(item, sort=sort) for item in value]
    return sorted(items, key=identity) if sort and isinstance(value, Unordered) else items


def _aligned(expected: Json, actual: Json) -> Json:
    """Return `expected`, with its Unordered lists in the order that is closest to `actual`."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {key: _aligned(part, actual.get(key)) for key, part in expected.items()}
    if not (isinstance(expected, list) and isinstance(actual, list)):
        return expected
    if isinstance(expected, Unordered) or isinstance(actual, Unordered):
        partners = _partners(expected, actual)
        paired = [_aligned(expected[partners[index]], actual[index]) for index in sorted(partners)]
        taken = set(partners.values())
        return paired + [item for index, item in enumerate(expected) if index not in taken]
    return [*map(_aligned, expected, actual), *expected[len(actual) :]]


def _partners(expected: list[Json], actual: list[Json]) -> dict[int, int]:
    """Map indexes of `actual` to those of `expected`: equal items first, then objects that have the most in common."""
    waiting: dict[bytes, deque[int]] = defaultdict(deque)
    for index, item in enumerate(expected):
        waiting[identity(_ordinary(item, sort=True))].append(index)
    partners = {}
    for index, item in enumerate(actual):
        if equal := waiting.get(identity(_ordinary(item, sort=True))):
            partners[index] = equal.popleft()
    left = dict.fromkeys(sorted(index for indexes in waiting.values() for index in indexes))
    for index, item in enumerate(actual):
        if index not in partners:
            scores = {other: _likeness(expected[other], item) for other in islice(left, _PARTNERS_TRIED)}
            if any(scores.values()):
                partners[index] = max(scores, key=scores.__getitem__)
                del left[partners[index]]
    return partners


def _likeness(a: Json, b: Json) -> int:
    """Count the equal fields of two objects. If both have an `id`, it alone decides."""
    if not (isinstance(a, dict) and isinstance(b, dict)):
        return 0
    if "id" in a and "id" in b:
        return len(a) if same(a["id"], b["id"]) else 0
    return sum(key in b and same(part, b[key]) for key, part in a.items())
