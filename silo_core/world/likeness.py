"""Seeing that a flat row or State is as it was, without writing it as JSON."""

from collections.abc import Callable, Collection
from datetime import date
from functools import cache
from typing import Any

from pydantic import BaseModel

# Two equal values of one of these types have the same JSON. That is not so of decimals, or of times with zones.
_EXACT = frozenset({str, int, float, bool, type(None), date})


def likeness(thing: object, sign: Callable[[Any], object] = type) -> list[object] | None:
    """To be compared with `==`. The signs come before the values, so values with other signs are never compared."""
    if (fields := _fields(thing)) is None:
        return None
    return [type(thing), *map(sign, fields.values()), *fields, *fields.values()]


def is_flat(thing: object, apart: Collection[int] = ()) -> bool:
    """Whether its likeness shows every change to it, but for changes within the values whose ids are `apart`."""
    fields = _fields(thing)
    return fields is not None and all(type(value) in _EXACT or id(value) in apart for value in fields.values())


def _fields(thing: Any) -> dict[str, Any] | None:
    kind: type = type(thing)
    fields: dict[str, Any] | None = thing if kind is dict else None
    if _is_only_fields(kind) and not thing.__pydantic_extra__:
        fields = thing.__dict__
    return fields


@cache
def _is_only_fields(kind: type) -> bool:
    if not issubclass(kind, BaseModel) or kind.__private_attributes__:
        return False
    return not (kind.__pydantic_decorators__.model_serializers or kind.__pydantic_decorators__.field_serializers)
