"""Take cheap snapshots of a world that holds only plain JSON values.

Each top-level collection is split into batches of rows. A batch is copied only if its `exact_bytes` differ from the
last snapshot's. Otherwise the two snapshots share it, and `diff` skips its rows by identity.
"""

from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

from silo_core.jsondata.limits import LEVELS, is_too_deep
from silo_core.jsondata.values import ABSENT, Json, copy, decode, encode
from silo_core.world.exact_bytes import exact_bytes
from silo_core.world.refcounts import is_unreferenced

_BATCH_ROWS = 32

Batches: TypeAlias = dict[bytes, Json]
"""Live batches of rows, by their `exact_bytes`."""


class _Collection(NamedTuple):
    """A copy of one top-level value, with the bytes and the copy of each of its batches."""

    value: Json
    batch_bytes: list[bytes]
    batches: list[Json]


class PlainSnapshot(NamedTuple):
    """A copy of a world. Later snapshots share parts of `value`, so it must not be modified."""

    value: Json
    collections: dict[str, _Collection]


def snapshot_of(world: Any, last: PlainSnapshot | None) -> PlainSnapshot | None:
    """Return a snapshot of `world`: `last` itself if nothing changed, and None if the world is not plain JSON."""
    if type(world) is not dict or any(type(name) is not str for name in world):
        return None
    old = last.collections if last else {}
    try:
        new = {name: _copy_collection(live, old.get(name)) for name, live in world.items()}
    except Exception:  # The encoders raise many kinds of error for values that are not JSON.
        return None
    if last and new.keys() == old.keys() and all(new[name] is old[name] for name in new):
        return last
    return PlainSnapshot({name: collection.value for name, collection in new.items()}, new)


def restore(world: Any, now: PlainSnapshot, earlier: PlainSnapshot) -> None:
    """Turn `world`, which is as in `now`, back into `earlier`. Only the batches that differ are copied.

    Both must have the same top-level keys, and the same type under each. A top-level dict or list is refilled.
    """
    for name, wanted in earlier.collections.items():
        if (found := now.collections[name]) is wanted:
            continue
        live = world[name]
        value = _assemble(wanted, _batches_of(live, found))
        if type(live) is list:
            live[:] = value
        elif type(live) is not dict:
            world[name] = value
        elif value is not live:
            live.clear()
            live.update(value)


def unload(world: Any, now: PlainSnapshot) -> Batches:
    """Take the large collections out of `world`, and return their rows for another world to use.

    A collection stays if anything else refers to a part of it, since a copy could not take that part's place.
    All stay if the world has changed since the snapshot `now`.
    """
    spare: Batches = {}
    if snapshot_of(world, now) is not now:
        return spare
    for name, collection in now.collections.items():
        if len(collection.batches) > 1 and is_unreferenced(world, name):
            spare |= _batches_of(world[name], collection)
            world[name] = None
    return spare


def reload(world: Any, now: PlainSnapshot, spare: Batches) -> None:
    """Put back what `unload` took out of `world`. Rows are taken from `spare` if it has them, and are else copied."""
    for name, collection in now.collections.items():
        if len(collection.batches) > 1 and world.get(name, ABSENT) is None:
            world[name] = _assemble(collection, spare)


def _batches_of(live: object, collection: _Collection) -> Batches:
    return dict(zip(collection.batch_bytes, _split(live), strict=True))


def _assemble(wanted: _Collection, spare: Batches) -> Json:
    pairs = zip(wanted.batch_bytes, wanted.batches, strict=True)
    return _join([spare.pop(exact) if exact in spare else copy(batch) for exact, batch in pairs])


def _copy_collection(live: object, last: _Collection | None) -> _Collection:
    batches = _split(live)
    batch_bytes = list(map(exact_bytes, batches))
    if last and batch_bytes == last.batch_bytes:
        return last
    for index, exact in enumerate(batch_bytes):
        if last and index < len(last.batches) and exact == last.batch_bytes[index]:
            batches[index], batch_bytes[index] = last.batches[index], last.batch_bytes[index]
        else:
            batches[index] = _copy_batch(batches[index], exact)
    return _Collection(_join(batches), batch_bytes, batches)


def _split(thing: object) -> list[Any]:
    if type(thing) is list and len(thing) > _BATCH_ROWS:
        return [thing[at : at + _BATCH_ROWS] for at in range(0, len(thing), _BATCH_ROWS)]
    if type(thing) is dict and len(thing) > _BATCH_ROWS:
        rows = iter(thing.items())
        return [dict(islice(rows, _BATCH_ROWS)) for _ in range(0, len(thing), _BATCH_ROWS)]
    return [thing]


def _join(batches: list[Json]) -> Json:
    if len(batches) == 1:
        return batches[0]
    return list(chain(*batches)) if type(batches[0]) is list else dict(chain(*map(dict.items, batches)))


def _copy_batch(batch: object, exact: bytes) -> Json:
    raw = encode(batch)
    if is_too_deep(raw, LEVELS - 1) or exact_bytes(value := decode(raw)) != exact:
        raise ValueError("the batch does not survive a round trip through JSON")
    return value
