"""`check_unchanged`: checks that a world changed only at the allowed paths."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from silo_core.authoring.contrast import contrast, shown
from silo_core.authoring.verifiers import make_check
from silo_core.jsondata.patch import Change, apply, diff
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import ABSENT, Json, KeyPath, decode, identity, pointer, split
from silo_core.scoring.grade import Check
from silo_core.world.codec import Codec
from silo_core.world.exact_bytes import exact_bytes
from silo_core.world.members import members, sort_sets
from silo_core.world.paths import PathSpec, Skeleton, checked_paths, key_paths_of
from silo_core.world.table import Table, internals

_SHOWN = 80
_ROWS_KEPT = 100  # Kept from each large collection, so that paths can be validated against its fields.


def check_unchanged(
    label: str,
    final: object,
    initial: object,
    *,
    outside: Iterable[PathSpec] = (),
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that nothing changed outside some paths. The detail names one stray change, with before and after.

    Args:
        label: What the check asserts, as shown in reports.
        final: The world after the run.
        initial: The world before it.
        outside: The paths that may change, each with everything below it. A path is a JSON Pointer,
            `"tickets/*/assigneeId"`, or a tuple of keys, `("orders", "#W/1", "status")`. It uses the JSON names,
            and `*` matches any one key. A path that cannot match raises ValueError.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> initial = {"tickets": {"T1": {"owner": None, "status": "open"}}}
        >>> final = {"tickets": {"T1": {"owner": "Rosa", "status": "closed"}}}
        >>> check_unchanged("Only owners changed", final, initial, outside=["tickets/*/owner"]).detail
        '/tickets/T1/status changed: "open" → "closed"'
    """
    key_paths = key_paths_of(outside)
    if type(initial) is dict and type(final) is dict:
        initial, final = _thinned(initial, final, {key for key_path in key_paths for key in key_path[1:2]})
    before, after = Skeleton(initial), Skeleton(final)
    allowed = checked_paths(key_paths, [before, after])
    before.value, after.value = _settled(initial, before.value, after.value), _settled(final, after.value, before.value)
    changes = diff(_filled(before, after, allowed), _filled(after, before, allowed))
    stray = [change for change in changes if not allowed.cover(split(change.path)) and not _is_one_number(change)]
    detail = ""
    if stray:
        # Report an edit rather than an added row, which is often just the log entry for that edit.
        detail = _describe(min(stray, key=lambda change: (change.op == "add", change.path.count("/") < 3, change.path)))
        detail += f", and {len(stray) - 1:,} more" if len(stray) > 1 else ""
    return make_check(label, not stray, detail, required=required, weight=weight, guard=guard)


def _thinned(initial: dict[Any, Any], final: dict[Any, Any], named: set[str]) -> tuple[object, object]:
    """Return both worlds without most of the identical rows of large collections, which are slow to serialize."""
    initial, final = dict(initial), dict(final)
    for name in initial.keys() & final.keys():
        old, new = initial[name], final[name]
        if type(old) is dict and type(new) is dict:
            alike = {key for key in islice(old, _ROWS_KEPT, None) if key in new and _are_alike(old[key], new[key])}
            alike -= named
            initial[name], final[name] = ({key: rows[key] for key in rows if key not in alike} for rows in (old, new))
    return initial, final


def _are_alike(row: object, other: object) -> bool:
    try:
        return exact_bytes(row) == exact_bytes(other)
    except TypeError:  # The row holds something other than plain JSON values.
        return False


def _settled(thing: object, written: Json, other: Json) -> Json:
    """Return `written` with its sets sorted. To save time, only the parts that differ from `other` are visited."""
    if written == other:
        return written
    if isinstance(written, dict) and isinstance(other, dict) and (parts := members(thing, written)):
        return {key: _settled(parts.get(key), value, other.get(key)) for key, value in written.items()}
    return sort_sets(thing, written)


def _filled(world: Skeleton, other: Skeleton, allowed: Paths) -> Json:
    """Return the world as JSON, with only those rows of each Table that may differ from the other world's."""
    fillings = []
    for key_path, (table, codec) in world.tables.items():
        keys = (
            _suspects(table, other.tables[key_path][0], codec, key_path, allowed) if key_path in other.tables else table
        )
        rows = {key: _row(table, key, codec) for key in keys if key in table}
        fillings.append(Change("replace", pointer(key_path), rows))
    return apply(world.value, fillings)


def _suspects(table: Table[Any], other: Table[Any], codec: Codec, key_path: KeyPath, allowed: Paths) -> Iterator[str]:
    (stored, touched, removed), (other_stored, other_touched, other_removed) = internals(table), internals(other)
    keys = {*touched, *removed, *other_touched, *other_removed}
    if stored is not other_stored:
        keys |= {key for key, _ in stored.rows.items() ^ other_stored.rows.items()}
    for key in keys:
        if not allowed.cover((*key_path, key)) and _raw(table, key, codec) != _raw(other, key, codec):
            yield key


def _raw(table: Table[Any], key: str, codec: Codec) -> bytes | None:
    stored, touched, _ = internals(table)
    return codec.dump(touched[key]) if key in touched else stored.rows[key] if key in table else None


def _row(table: Table[Any], key: str, codec: Codec) -> Json:
    # A stored row is loaded too, since it may have been recorded before its type gained a field with a default.
    stored, touched, _ = internals(table)
    row = touched[key] if key in touched else stored.codec.load(stored.rows[key])
    return sort_sets(row, decode(codec.dump(row)))


def _is_one_number(change: Change) -> bool:
    return {type(change.before), type(change.value)} == {int, float} and bool(change.before == change.value)


def _describe(change: Change) -> str:
    path = change.path or "/"
    if change.before is ABSENT:
        return f"{path} was added: {_shown(change.value)}"
    if change.value is ABSENT:
        return f"{path} was removed: {_shown(change.before)}"
    before, after = contrast(identity(change.before).decode(), identity(change.value).decode(), _SHOWN)
    return f"{path} changed: {before} → {after}"


def _shown(value: Json) -> str:
    return shown(identity(value).decode(), _SHOWN)
