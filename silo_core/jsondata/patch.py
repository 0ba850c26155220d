"""Computing and applying field-level JSON Patches (RFC 6902)."""

from collections.abc import Iterable, Iterator
from itertools import compress, filterfalse, islice, repeat
from operator import is_not
from typing import Literal

from msgspec import Struct

from silo_core.jsondata.values import ABSENT, Json, copy, identity, pointer, same, split

# Aligning two lists is quadratic at worst. Past this many pairs, items are compared by position.
_ALIGN_LIMIT = 1_000_000
_FEW_ROWS = 32


class Change(Struct, frozen=True):
    """One JSON Patch operation. For `replace` and `remove`, `before` holds the old value."""

    op: Literal["add", "remove", "replace"]
    path: str
    value: Json = ABSENT
    before: Json = ABSENT


def diff(before: Json, after: Json, path: str = "", by_position: bool = False) -> list[Change]:
    """Return the changes that turn `before` into `after` when applied in order.

    With `by_position`, a list that kept its length is taken to have been edited in place, however alike its items are.
    """
    is_same = before is after or (not (type(before) is type(after) is dict) and same(before, after))
    return [] if is_same else list(_differences(before, after, path, by_position))


def _differences(before: Json, after: Json, path: str, by_position: bool) -> Iterator[Change]:
    if before is ABSENT:
        yield Change("add", path, after)
    elif after is ABSENT:
        yield Change("remove", path, before=before)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in compress(before, map(is_not, before.values(), map(after.get, before, repeat(ABSENT)))):
            old, new = before[key], after.get(key, ABSENT)
            if _share_rows(old, new) or not same(old, new):
                yield from _differences(old, new, path + pointer([key]), by_position)
        for key in filterfalse(before.__contains__, after):
            yield Change("add", path + pointer([key]), after[key])
    elif isinstance(before, list) and isinstance(after, list):
        yield from _list_differences(before, after, path, by_position)
    else:
        yield Change("replace", path, after, before)


def _share_rows(a: Json, b: Json) -> bool:
    """Return True if two large objects seem to hold the very same rows, so that skipping those beats comparing them."""
    if not (type(a) is type(b) is dict and len(a) > _FEW_ROWS):
        return False
    return any(type(row) is dict and row is b.get(key) for key, row in islice(a.items(), _FEW_ROWS))


def _list_differences(before: list[Json], after: list[Json], path: str, by_position: bool) -> Iterator[Change]:
    is_in_place = by_position and len(before) == len(after)
    # Changes apply left to right, so everything before a change already matches `after` and its indexes can be used.
    for old, index, new in [(before, 0, after)] if is_in_place else _aligned_slices(before, after):
        for offset in range(max(len(old), len(new))):
            was = old[offset] if offset < len(old) else ABSENT
            now = new[offset] if offset < len(new) else ABSENT
            yield from diff(was, now, f"{path}/{index + min(offset, len(new))}", by_position)


def _aligned_slices(before: list[Json], after: list[Json]) -> Iterator[tuple[list[Json], int, list[Json]]]:
    """Yield (old items, index in `after`, new items) for the part between the lists' common prefix and suffix."""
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

    matcher = SequenceMatcher(None, list(map(_alignment_key, old)), list(map(_alignment_key, new)))
    for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        yield old[old_from:old_to], start + new_from, new[new_from:new_to]


def _alignment_key(item: Json) -> bytes:
    """Return the key that matches a list item across versions: its `id` if it has one, or else its whole value."""
    return identity({"id": item["id"]} if isinstance(item, dict) and "id" in item else item)


def apply(value: Json, changes: Iterable[Change]) -> Json:
    """Return `value` with the changes applied. The inputs are not modified, and unchanged parts are shared.

    Raise LookupError, TypeError or ValueError if a change does not fit.
    """
    root = [value]
    copies: dict[int, Json] = {}  # Holding each copy keeps its id from being reused.
    for change in changes:
        parent: Json = root
        key: str | int = 0
        for name in split(change.path):
            child = parent[key]
            if id(child) not in copies:
                if not isinstance(child, (dict, list)):
                    raise TypeError(f"{change.path} goes through a value that is not an object or a list")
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
                _ = parent[key]  # Raise if the key is missing, instead of silently adding it.
            parent[key] = change.value
    return root[0]


def apply_in_place(value: Json, change: Change) -> None:
    """Make one change, which `diff` found below the top level, in `value` itself."""
    *parents, last = split(change.path)
    for name in parents:
        value = value[int(name) if isinstance(value, list) else name]
    key = int(last) if isinstance(value, list) else last
    if change.op == "remove":
        del value[key]
    elif change.op == "add" and isinstance(key, int):
        value.insert(key, copy(change.value))
    else:
        value[key] = copy(change.value)
