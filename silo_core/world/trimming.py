"""Write States as JSON to compare them, leaving out the rows that are the same in all of them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Raw

from silo_core.jsondata.patch import Change, apply
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import Json, KeyPath, decode, encode, pointer
from silo_core.world.codec import Codec
from silo_core.world.exact_bytes import exact_bytes
from silo_core.world.members import members, sort_sets
from silo_core.world.paths import Skeleton, checked_paths
from silo_core.world.table import Table, internals

_ROWS_KEPT = 100  # Kept from each large collection, so that paths can be validated against its fields.


class Trimmed:
    """Two or more States, ready to be compared. Raises ValueError if one of `key_paths` can match in none."""

    def __init__(self, states: Sequence[object], key_paths: list[KeyPath]) -> None:
        self._states = _without_equal_rows(states, {key for key_path in key_paths for key in key_path[1:2]})
        self.skeletons = [Skeleton(state) for state in self._states]
        self.paths = checked_paths(key_paths, self.skeletons)

    def as_json(self, skipped: Paths) -> list[Json]:
        """Return each world as JSON. A Table has only the rows that differ somewhere, and are not `skipped`."""
        worlds = []
        edits = {id(table): _edits(table, codec) for one in self.skeletons for table, codec in one.tables.values()}
        for state, own in zip(self._states, self.skeletons, strict=True):
            others = [other for other in self.skeletons if other is not own]
            value = _with_sorted_sets(state, own.value, [other.value for other in others])
            worlds.append(apply(value, _table_changes(own, others, skipped, edits)))
        return worlds


def whole_json(state: object) -> bytes:
    """Return all of a State as JSON, without loading the rows of its Tables."""
    skeleton, changes = Skeleton(state), []
    for key_path, (table, codec) in skeleton.tables.items():
        stored, touched, removed = internals(table)
        raw = encode({key: Raw(_raw(table, key, codec) or b"") for key in table}) if touched or removed else stored.json
        changes.append(Change("replace", pointer(key_path), Raw(raw)))
    return encode(apply(skeleton.value, changes))


def _without_equal_rows(states: Sequence[Any], named: set[str]) -> Sequence[object]:
    """Return plain worlds without most of the identical rows of large collections, which are slow to serialize."""
    if any(type(state) is not dict for state in states):
        return states
    worlds = [dict(state) for state in states]
    for name in worlds[0]:
        collections = [world.get(name) for world in worlds]
        if all(type(rows) is dict for rows in collections):
            first, *others = [world[name] for world in worlds]
            alike = set(islice(first, _ROWS_KEPT, None)) - named
            for other in others:
                alike = {key for key in alike if key in other and _are_alike(first[key], other[key])}
            for world in worlds:
                world[name] = {key: row for key, row in world[name].items() if key not in alike}
    return worlds


def _are_alike(row: object, other: object) -> bool:
    try:
        return row is other or exact_bytes(row) == exact_bytes(other)
    except TypeError:  # The row holds something other than plain JSON values.
        return False


def _with_sorted_sets(thing: object, written: Json, others: list[Json]) -> Json:
    """Return `written` with its sets sorted. To save time, only the parts that differ from `others` are visited."""
    if all(written == other for other in others):
        return written
    if all(isinstance(value, dict) for value in (written, *others)) and (parts := members(thing, written)):
        return {
            key: _with_sorted_sets(parts.get(key), value, [other.get(key) for other in others])
            for key, value in written.items()
        }
    return sort_sets(thing, written)


def _table_changes(
    world: Skeleton, others: list[Skeleton], skipped: Paths, edits: dict[int, dict[str, bytes | None]]
) -> Iterator[Change]:
    """Yield a change for each Table, which puts in those of its rows that may differ in another world."""
    for key_path, (table, codec) in world.tables.items():
        keys: set[str] = set()
        for other in others:
            if twin := other.tables.get(key_path):
                keys.update(key for key in _differing_ids(table, twin[0], edits) if not skipped.cover((*key_path, key)))
            else:
                keys.update(table)
        yield Change(
            "replace", pointer(key_path), {key: _row(table, key, codec) for key in sorted(keys) if key in table}
        )


def _edits(table: Table[Any], codec: Codec) -> dict[str, bytes | None]:
    """Return the bytes of each row that is not written as it is stored, and None for each that was removed."""
    stored, touched, removed = internals(table)
    edits: dict[str, bytes | None] = dict.fromkeys(removed)
    for key, row in touched.items():
        if row is not stored.shared.get(key, stored) and (raw := codec.dump(row)) != stored.rows.get(key):
            edits[key] = raw
        elif removed:
            edits.pop(key, None)
    return edits


def _differing_ids(table: Table[Any], other: Table[Any], edits: dict[int, dict[str, bytes | None]]) -> Iterator[str]:
    rows, other_rows = internals(table)[0].rows, internals(other)[0].rows
    own, others = edits[id(table)], edits[id(other)]
    keys = own.keys() | others.keys()
    if rows is not other_rows:
        keys |= {key for key, _ in rows.items() ^ other_rows.items()}
    return (key for key in keys if own.get(key, rows.get(key)) != others.get(key, other_rows.get(key)))


def _raw(table: Table[Any], key: str, codec: Codec) -> bytes | None:
    stored, touched, _ = internals(table)
    return codec.dump(touched[key]) if key in touched else stored.rows[key] if key in table else None


def _row(table: Table[Any], key: str, codec: Codec) -> Json:
    # A stored row is loaded too, since it may have been recorded before its type gained a field with a default.
    stored, touched, _ = internals(table)
    row = touched[key] if key in touched else stored.codec.load(stored.rows[key])
    return sort_sets(row, decode(codec.dump(row)))
