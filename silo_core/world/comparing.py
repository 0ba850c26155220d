"""Compare worlds, ignoring the paths that an environment declares as bookkeeping."""

from collections.abc import Iterable

from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import ABSENT, Json, KeyPath, identity, lookup, split


def real_changes(changes: Iterable[Change], bookkeeping: Paths) -> list[Change]:
    return [change for change in changes if not _is_bookkeeping(change, bookkeeping)]


def _is_bookkeeping(change: Change, bookkeeping: Paths) -> bool:
    return bookkeeping.cover(split(change.path))


def same_world(a: Json, b: Json, bookkeeping: Paths) -> bool:
    return not real_changes(diff(a, b), bookkeeping)


def same_but_for_order(a: Json, b: Json, bookkeeping: Paths) -> bool:
    """Return True if the worlds differ only in the order of list items, as when two appends are swapped."""
    lists = set()
    for change in real_changes(diff(a, b), bookkeeping):
        key_path = split(change.path)
        within = (key_path[:depth] for depth in range(len(key_path)) if isinstance(lookup(a, key_path[:depth]), list))
        if (at := next(within, None)) is None or lookup(b, at) is ABSENT:
            return False
        lists.add(at)
    return all(_unordered(lookup(a, at)) == _unordered(lookup(b, at)) for at in lists)


def _unordered(value: Json) -> Json:
    if isinstance(value, list):
        return sorted(map(_unordered, value), key=identity)
    return {key: _unordered(item) for key, item in value.items()} if isinstance(value, dict) else value


def rows_touched(changes: Iterable[Change], bookkeeping: Paths) -> set[KeyPath]:
    return {split(change.path)[:2] for change in real_changes(changes, bookkeeping)}
