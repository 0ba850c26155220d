"""The quick way to see what changed in a world that is nothing but JSON values."""

from itertools import chain, islice
from typing import Any, NamedTuple

from silo_core.jsondata.limits import LEVELS, TOO_DEEP, LimitExceeded, is_too_deep
from silo_core.jsondata.values import Json, decode, encode
from silo_core.world.exact_bytes import exact_bytes

_BATCH = 32  # RowsById that are marked together, and copied together when one of them changes.


class NotPlainJson(Exception):
    """The world holds something else, and needs the thorough way."""


class _Collection(NamedTuple):
    """One value at the top of the world, which is most often a collection of rows."""

    value: Json
    batch_bytes: list[bytes]
    batches: list[Json]


class Snapshot(NamedTuple):
    """The world as last seen. What has not changed is the same object as before, so a diff passes over it at once."""

    value: Json
    parts: dict[str, _Collection]


def snapshot_of(world: Any, last: Snapshot | None) -> Snapshot:
    """`last` itself if nothing has changed."""
    if type(world) is not dict or any(type(name) is not str for name in world):
        raise NotPlainJson
    known = last.parts if last else {}
    try:
        parts = {name: _part(thing, known.get(name)) for name, thing in world.items()}
    except Exception as error:  # Marking and encoding raise many things, for many kinds of object.
        raise NotPlainJson from error
    if last and parts.keys() == known.keys() and all(part is known[name] for name, part in parts.items()):
        return last
    return Snapshot({name: part.value for name, part in parts.items()}, parts)


def _part(thing: object, last: _Collection | None) -> _Collection:
    live = _split(thing)
    batch_bytes = list(map(exact_bytes, live))
    if last and batch_bytes == last.batch_bytes:
        return last
    batches = [
        last.batches[at] if last and last.batch_bytes[at : at + 1] == [own] else _copied(live[at], own)
        for at, own in enumerate(batch_bytes)
    ]
    return _Collection(_joined(batches), batch_bytes, batches)


def _split(thing: object) -> list[Any]:
    if type(thing) is list and len(thing) > _BATCH:
        return [thing[at : at + _BATCH] for at in range(0, len(thing), _BATCH)]
    if type(thing) is dict and len(thing) > _BATCH:
        rows = iter(thing.items())
        return [dict(islice(rows, _BATCH)) for _ in range(0, len(thing), _BATCH)]
    return [thing]


def _joined(batches: list[Json]) -> Json:
    if len(batches) == 1:
        return batches[0]
    return list(chain(*batches)) if type(batches[0]) is list else dict(chain(*map(dict.items, batches)))


def _copied(batch: object, its_bytes: bytes) -> Json:
    if is_too_deep(raw := encode(batch), LEVELS - 1):
        raise LimitExceeded(TOO_DEEP)
    value = decode(raw)
    if exact_bytes(value) != its_bytes:
        raise ValueError("it does not come back from JSON as it is")
    return value
