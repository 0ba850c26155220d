"""Copy payloads (tool arguments, tool outputs and answers) as JSON, within the size and depth limits."""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from itertools import islice, tee

from pydantic_core import to_json

from silo_core.jsondata.limits import PAYLOAD_BYTES, PAYLOAD_TOO_LARGE, TOO_DEEP, LimitExceeded, is_too_deep
from silo_core.jsondata.values import Json, decode
from silo_core.world.members import sort_sets

_LAZY = (Iterator, range)
_EAGER = frozenset({str, int, float, bool, type(None), list, dict})
_ITEMS_AT_ONCE = 256


def _as_builtin(unknown: object) -> object:
    if isinstance(unknown, Mapping):
        return dict(unknown)
    if isinstance(unknown, KeysView | ValuesView | ItemsView | Iterator | range):
        return list(unknown)
    raise TypeError(f"a value of type {type(unknown).__name__} has no JSON form")


def to_payload(thing: object) -> Json:
    """Return a copy of `thing` as JSON values. Models, dataclasses, dates, sets and iterators are converted.

    Raises ValueError for any other type, and its subclass LimitExceeded for a value that is too large or too deep.
    """
    if isinstance(thing, _LAZY):
        return _drain(iter(thing))
    if type(thing) is dict and not _EAGER.issuperset(map(type, thing.values())):
        thing = {key: _drain(iter(part)) if isinstance(part, _LAZY) else part for key, part in thing.items()}
    return _load(_dump(thing), thing)


def _drain(items: Iterator[object]) -> list[Json]:
    """Read an iterator in batches, so that an endless one hits the size limit before it fills the memory."""
    taken: list[Json] = []
    raised: list[BaseException] = []
    size = 1

    def next_batch() -> Iterator[object]:
        try:
            yield from islice(items, _ITEMS_AT_ONCE)
        except GeneratorExit:
            raise
        except BaseException as error:  # pydantic would wrap it in a serialization error.
            raised.append(error)

    while True:
        batch, again = tee(next_batch())
        raw = _dump(batch)
        if raised:
            raise raised[0]
        if raw == b"[]":
            return taken
        if (size := size + len(raw) - 1) > PAYLOAD_BYTES:
            raise LimitExceeded(PAYLOAD_TOO_LARGE)
        taken += _load(raw, list(again))


def _dump(thing: object) -> bytes:
    try:
        raw = to_json(thing, by_alias=True, inf_nan_mode="constants", fallback=_as_builtin)
    except (ValueError, TypeError) as error:
        if "depth exceeded" in str(error):
            raise LimitExceeded(TOO_DEEP) from None
        raise ValueError(str(error).removeprefix("Error serializing to JSON: ").removeprefix("TypeError: ")) from None
    if len(raw) > PAYLOAD_BYTES:
        raise LimitExceeded(PAYLOAD_TOO_LARGE)
    if is_too_deep(raw):
        raise LimitExceeded(TOO_DEEP)
    return raw


def _load(raw: bytes, thing: object) -> Json:
    try:
        value = decode(raw)
    except ValueError:
        raise ValueError("NaN and infinity have no JSON form") from None
    return sort_sets(thing, value) if b"[" in raw else value
