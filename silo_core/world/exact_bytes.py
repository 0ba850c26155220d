"""Serialize values to bytes that are equal only if the values and their types are."""

import dataclasses
from collections.abc import Callable, Container
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import ormsgpack
from pydantic import BaseModel

# Without these options, each type is written as the list, object, number or text that it resembles.
_NOTHING_BUT_JSON = (
    ormsgpack.OPT_PASSTHROUGH_BIG_INT
    | ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)


def exact_bytes(thing: object) -> bytes:
    """Return bytes to compare with `==`. `1`, `1.0` and `True` differ, as do NaN and None.

    Raises TypeError for a tuple, a date or a subclass. Pickling is as exact, but takes twice as long.
    """
    return ormsgpack.packb(thing, default=_big_number, option=_NOTHING_BUT_JSON)


def _big_number(thing: object) -> ormsgpack.Ext:
    if type(thing) is not int:
        raise TypeError(f"a {type(thing).__name__} is not JSON")
    return ormsgpack.Ext(0, hex(thing).encode())


def object_bytes(thing: object, skip: Container[int] = ()) -> bytes | None:
    """Like `exact_bytes`, but also for models, dataclasses, dates and the like. Return None for any other type.

    Every attribute counts, whether or not it is a field. The bytes mean nothing in another process.
    An object whose id is in `skip` is not looked into.
    """
    default = (lambda part: [0, id(part)] if id(part) in skip else _parts(part)) if skip else _parts
    try:
        return ormsgpack.packb(thing, default=default, option=_NOTHING_BUT_JSON)
    except TypeError:
        return None


def may_hold_a_set(thing: object) -> bool:
    """Return False if no part of `thing` is a set. It is far quicker than a walk in Python."""
    try:
        ormsgpack.packb(thing, default=_parts_unless_set, option=_NOTHING_BUT_JSON)
    except TypeError:
        return True
    return False


def _parts_unless_set(thing: object) -> object:
    if type(thing) in (set, frozenset):
        raise TypeError("it is a set")
    return _parts(thing)


def have_bytes(things: list[Any], expected: list[Any]) -> bool:
    """Return True if each thing's `object_bytes` are the expected ones. It is far quicker than asking for each.

    It may return False though they are, as it does for 65,536 things or more.
    """
    if None in expected or len(things) > 0xFFFF:
        return False
    if len(kinds := set(map(type, things))) == 1 and (tag := _tags.get(kinds.pop())):
        things = [[tag, model.__dict__] for model in things]
    # A packed list is its length, and then each of its items.
    length = b"\xdc" + len(things).to_bytes(2) if len(things) > 15 else bytes([0x90 + len(things)])
    return object_bytes(things) == length + b"".join(expected)


_readers: dict[type, Callable[[Any], object]] = {}
_tags: dict[type, int] = {}  # Of the models that keep everything in `__dict__`, as most do.
_DATE_TAG = id(date)


def _parts(thing: object) -> object:
    if type(thing) is date:
        return [_DATE_TAG, thing.toordinal()]
    if tag := _tags.get(type(thing)):
        return [tag, thing.__dict__]
    try:
        return _readers[type(thing)](thing)
    except KeyError:
        return _readers.setdefault(type(thing), _reader_of(type(thing)))(thing)


def _reader_of(kind: type) -> Callable[[Any], object]:
    """Return a function that gives all that an instance holds, after a number that stands for its type."""
    tag = id(kind)
    if issubclass(kind, BaseModel) and not kind.__private_attributes__ and kind.model_config.get("extra") != "allow":
        _tags[kind] = tag
        return lambda model: [tag, model.__dict__]
    if issubclass(kind, BaseModel):
        return lambda model: [tag, model.__dict__, model.__pydantic_extra__, model.__pydantic_private__]
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        return lambda row: [tag, getattr(row, "__dict__", None), *[getattr(row, name) for name in names]]
    if issubclass(kind, Enum):
        return lambda member: [tag, member.value]
    if kind in (datetime, time, timedelta, Decimal, UUID):
        return lambda value: [tag, repr(value)]
    if kind in (tuple, set, frozenset):
        return lambda items: [tag, *items]
    return _big_number
