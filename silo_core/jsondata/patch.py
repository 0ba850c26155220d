"""RFC 6902 patches, down to the field."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from silo_core.jsondata.values import ABSENT, Json, identity, pointer, same, split

# Aligning two lists is quadratic at worst. Past this many pairs, items are compared by position.
_ALIGN_LIMIT = 1_000_000


class Change(Struct, frozen=True):
    """One JSON Patch operation. `replace` and `remove` also carry what was there `before`."""

    op: Literal["add", "remove", "replace"]
    path: str
    value: Json = ABSENT
    before: Json = ABSENT


def diff(before: Json, after: Json, path: str = "") -> list[Change]:
    """The changes that, applied in order, turn one value into the other."""
    return [] if same(before, after) else list(_differences(before, after, path))


def _differences(before: Json, after: Json, path: str) -> Iterator[Change]:
    if before is ABSENT:
        yield Change("add", path, after)
    elif after is ABSENT:
        yield Change("remove", path, before=before)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key, old in before.items():
            new = after.get(key, ABSENT)
            if old is not new and not same(old, new):
                yield from _differences(old, new, path + pointer([key]))
        yield from (Change("add", path + pointer([key]), new) for key, new in after.items() if key not in before)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _list_differences(before, after, path)
    else:
        yield Change("replace", path, after, before)


def _list_differences(before: list[Json], after: list[Json], path: str) -> Iterator[Change]:
    # Working left to right, all that lies before a change is final, so its index is its index in `after`.
    for old, index, new in _unequal_stretches(before, after):
        for offset in range(max(len(old), len(new))):
            was = old[offset] if offset < len(old) else ABSENT
            now = new[offset] if offset < len(new) else ABSENT
            yield from diff(was, now, f"{path}/{index + min(offset, len(new))}")


def _unequal_stretches(before: list[Json], after: list[Json]) -> Iterator[tuple[list[Json], int, list[Json]]]:
    start, shared = 0, min(len(before), len(after))
    while start < shared and same(before[start], after[start]):
        start += 1
    tail = 0
    while tail < shared - start and same(before[-1 - tail], after[-1 - tail]):
        tail += 1
    old, new = before[start : len(before) - tail], after[start : len(after) - tail]
    if not 1 < len(old) * len(new) <= _ALIGN_LIMIT:
        yield old, start, new
        return
    from difflib import SequenceMatcher

    matcher = SequenceMatcher(None, list(map(_known_by, old)), list(map(_known_by, new)))
    for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        yield old[old_from:old_to], start + new_from, new[new_from:new_to]


def _known_by(item: Json) -> bytes:
    """A row with an id is the same row whatever else changes in it."""
    return identity({"id": item["id"]} if isinstance(item, dict) and "id" in item else item)


def apply(value: Json, changes: Iterable[Change]) -> Json:
    """The value after the changes. Neither is altered, and the result shares all that did not change.

    Raises LookupError, TypeError or ValueError for a change that does not fit.
    """
    root = [value]
    copies: dict[int, Json] = {}  # Holding each copy keeps its id from being reused.
    for change in changes:
        parent: Json = root
        key: str | int = 0
        for name in split(change.path):
            child = parent[key]
            if id(child) not in copies:
                if not isinstance(child, dict | list):
                    raise TypeError(f"{change.path} leads through a value that has no parts")
                child = parent[key] = child.copy()
                copies[id(child)] = child
            parent, key = child, int(name) if isinstance(child, list) else name
        if change.op == "remove":
            del parent[key]
        elif change.op == "add" and isinstance(key, int) and parent is not root:
            if key > len(parent):
                raise IndexError(f"{change.path} is past the end of its list")
            parent.insert(key, change.value)
        else:
            if change.op == "replace":
                _ = parent[key]  # Or a change that does not fit would add the key, and pass for one that does.
            parent[key] = change.value
    return root[0]
