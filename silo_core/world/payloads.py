"""Copying what crosses between an agent and a world: arguments, outputs and answers."""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from itertools import islice, tee

from pydantic_core import to_json

from silo_core.jsondata.limits import PAYLOAD_BYTES, PAYLOAD_TOO_LARGE, TOO_DEEP, LimitExceeded, is_too_deep
from silo_core.jsondata.values import Json, decode
from silo_core.world.members import sort_sets

_LAZY = (Iterator, range)
_EAGER = frozenset({str, int, float, bool, type(None), list, dict})
_ITEMS_AT_ONCE = 256


def _unfold(unknown: object) -> object:
    if isinstance(unknown, Mapping):
        return dict(unknown)
    if isinstance(unknown, KeysView | ValuesView | ItemsView | Iterator | range):
        return list(unknown)
    raise TypeError(f"a value of type {type(unknown).__name__} has no JSON form")


def to_payload(thing: object) -> Json:
    """A copy as JSON values. Models, dataclasses, dates and sets are converted; anything else raises ValueError.

    For what is too large or too deep, the error is a LimitExceeded.
    """
    if isinstance(thing, _LAZY):
        return _drained(iter(thing))
    if type(thing) is dict and not _EAGER.issuperset(map(type, thing.values())):
        thing = {key: _drained(iter(part)) if isinstance(part, _LAZY) else part for key, part in thing.items()}
    return _read(_written(thing), thing)


def _drained(items: Iterator[object]) -> list[Json]:
    """A few at a time, so that one which never ends meets the limit before it fills the memory."""
    taken: list[Json] = []
    raised: list[BaseException] = []
    size = 1

    def some() -> Iterator[object]:
        try:
            yield from islice(items, _ITEMS_AT_ONCE)
        except GeneratorExit:
            raise
        except BaseException as error:  # pydantic would pass it on as a fault of its own.
            raised.append(error)

    while True:
        batch, again = tee(some())
        raw = _written(batch)
        if raised:
            raise raised[0]
        if raw == b"[]":
            return taken
        if (size := size + len(raw) - 1) > PAYLOAD_BYTES:
            raise LimitExceeded(PAYLOAD_TOO_LARGE)
        taken += _read(raw, list(again))


def _written(thing: object) -> bytes:
    try:
        raw = to_json(thing, by_alias=True, inf_nan_mode="constants", fallback=_unfold)
    except (ValueError, TypeError) as error:
        if "depth exceeded" in str(error):
            raise LimitExceeded(TOO_DEEP) from None
        raise ValueError(str(error).removeprefix("Error serializing to JSON: ").removeprefix("TypeError: ")) from None
    if len(raw) > PAYLOAD_BYTES:
        raise LimitExceeded(PAYLOAD_TOO_LARGE)
    if is_too_deep(raw):
        raise LimitExceeded(TOO_DEEP)
    return raw


def _read(raw: bytes, thing: object) -> Json:
    try:
        value = decode(raw)
    except ValueError:
        raise ValueError("NaN and infinity have no JSON form") from None
    return sort_sets(thing, value) if b"[" in raw else value
