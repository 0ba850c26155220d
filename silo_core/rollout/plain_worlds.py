"""The quick way to see what changed in a world that is nothing but JSON values.

Pickling without a memo is several times quicker than writing JSON and comparing with a copy, and it hides nothing:
a tuple, a date, NaN and `True` for `1` all change the bytes. The bytes are only ever compared, never loaded.
"""

import io
import marshal
import pickle
from typing import NamedTuple

from silo_core.jsondata.limits import LEVELS, TOO_DEEP, PastLimit, is_too_deep
from silo_core.jsondata.values import Json, decode, encode

_DEPTH = 2  # Collections, and then their rows.
_BATCH = 32  # Rows that are marked together, so that one change does not mean marking each row by itself.


class NotPlain(Exception):
    """The world holds something else, and needs the thorough way."""


class Shadow(NamedTuple):
    """A part of the world as last seen. What has not changed keeps its `value`, so a diff passes over it at once."""

    mark: bytes
    value: Json
    parts: "dict[str, Shadow]"
    batch_marks: list[bytes]


def _mark(thing: object) -> bytes:
    written = io.BytesIO()
    pickler = pickle.Pickler(written, 5)
    pickler.fast = True
    pickler.dump(thing)
    return written.getvalue()


def shadow_of(world: object, last: Shadow | None) -> Shadow:
    """Its `value` is that of `last` if nothing has changed."""
    try:
        return _shadow(world, last, 0)
    except Exception as error:  # Pickling and encoding raise many things, for many kinds of object.
        raise NotPlain from error


def _shadow(thing: object, last: Shadow | None, depth: int) -> Shadow:
    if depth < _DEPTH and type(thing) is dict and all(type(key) is str for key in thing):
        items, known = list(thing.items()), last.parts if last else {}
        batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
        # marshal is quicker still. Its bytes can differ for equal values, which only costs a look at those rows.
        marks = [marshal.dumps(batch) for batch in batches] if depth else []
        if last and marks and marks == last.batch_marks:
            return last
        parts: dict[str, Shadow] = {}
        for at, batch in enumerate(batches):
            is_as_before = last and marks and marks[at : at + 1] == last.batch_marks[at : at + 1]
            for key, part in batch:
                parts[key] = known[key] if is_as_before else _shadow(part, known.get(key), depth + 1)
        value = {key: part.value for key, part in parts.items()}
        is_same = (
            last and parts and parts.keys() == known.keys() and all(value[key] is known[key].value for key in value)
        )
        return Shadow(b"", last.value if last and is_same else value, parts, marks)
    mark = _mark(thing)
    if last and mark == last.mark:
        return last
    if is_too_deep(raw := encode(thing), LEVELS - depth):
        raise PastLimit(TOO_DEEP)
    value = decode(raw)
    if _mark(value) != mark:
        raise ValueError("it does not come back from JSON as it is")
    return Shadow(mark, value, {}, [])
