"""Compare worlds, ignoring the paths that an environment declares as bookkeeping."""

from collections.abc import Iterable

from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import ABSENT, Json, KeyPath, children, identity, lookup, pointer, split


def real_changes(changes: Iterable[Change], bookkeeping: Paths) -> list[Change]:
    """Return the changes that are not bookkeeping, and that do more than turn 5 into 5.0."""
    return [one for one in changes if not (bookkeeping.cover(split(one.path)) or only_retypes_a_number(one))]


def only_retypes_a_number(change: Change) -> bool:
    return type(change.before) in (int, float) and type(change.value) in (int, float) and change.before == change.value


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


def rows_touched(changes: Iterable[Change], bookkeeping: Paths, world: Json) -> set[KeyPath]:
    """Return (collection, key) for each changed row. `world` shows which fields group several collections."""
    return {_row_at(split(change.path), world) for change in real_changes(changes, bookkeeping)}


def _row_at(key_path: KeyPath, world: Json) -> KeyPath:
    depth = 1
    while depth < len(key_path) and _is_database(lookup(world, key_path[:depth])):
        depth += 1
    return (pointer(key_path[:depth]), *key_path[depth : depth + 1])


def _is_database(value: Json) -> bool:
    """Return True for an object such as {"lines": [...], "bills": [...]}: named collections of unlike rows."""
    if not isinstance(value, dict) or any(not key.isidentifier() or key[-1].isdigit() for key in value):
        return False
    shapes = []
    for part in value.values():
        rows = [row for _, row in children(part)]
        if rows and all(isinstance(row, dict) for row in rows):
            shapes.append(frozenset(rows[0]))
    return len(shapes) > 1 and len(set(shapes)) == len(shapes)
