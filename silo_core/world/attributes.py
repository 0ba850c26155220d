"""Find attributes that are set on a model or dataclass but are not its fields.

`model_copy(update=)` and writes to `__dict__` can set any name. Both the JSON and `==` ignore such an attribute, so
no comparison would notice that the write is lost.
"""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from functools import cache, cached_property
from typing import Any

from pydantic import BaseModel, RootModel

from silo_core.jsondata.values import Json, KeyPath, lookup
from silo_core.world.members import members

_SCALARS = frozenset({str, int, float, bool, type(None), date, datetime})
_SEQUENCES = (list, tuple, set, frozenset, deque)


def _find_field_names(kind: type) -> frozenset[str] | None:
    if issubclass(kind, BaseModel):
        return frozenset(kind.model_fields)
    return frozenset(field.name for field in dataclasses.fields(kind)) if dataclasses.is_dataclass(kind) else None


_field_names: Callable[[type], frozenset[str] | None] = cache(_find_field_names)


def _own_strays(thing: Any, fields: frozenset[str]) -> dict[str, object]:
    kind, is_model = type(thing), isinstance(thing, BaseModel)
    strays = {
        name: value
        for name, value in getattr(thing, "__dict__", {}).items()
        if name not in fields
        and (is_model or not name.startswith("_"))
        and not isinstance(getattr(kind, name, None), cached_property)
    }
    if is_model and (extra := thing.__pydantic_extra__):  # An extra under a field's JSON name would hide that field.
        aliases = (field.serialization_alias for field in kind.model_fields.values())
        strays |= {alias: extra[alias] for alias in aliases if alias in extra}
    return strays


def stray_attributes(world: object, skip: tuple[type, ...]) -> list[tuple[str, object]]:
    """Return the name and value of each stray attribute within `world`, without entering the types in `skip`.

    This runs after every call, so it does not work out paths. `locate_strays` does.
    """
    found: list[tuple[str, object]] = []
    waiting: list[Any] = [world]
    seen: set[int] = set()
    for thing in waiting:
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if (fields := _field_names(type(thing))) is not None:
            values = getattr(thing, "__dict__", None) or {name: getattr(thing, name, None) for name in fields}
            if not fields.issuperset(values) or getattr(thing, "__pydantic_extra__", None):
                found += _own_strays(thing, fields).items()
                values = {name: values.get(name) for name in fields}
            parts = values.values()
        elif isinstance(thing, _SEQUENCES):
            parts = thing
        elif isinstance(thing, Mapping) and not isinstance(thing, skip):
            parts = thing.values()
        else:
            continue
        if not _SCALARS.issuperset(map(type, parts)):
            waiting += [part for part in parts if type(part) not in _SCALARS]
    return found


def locate_strays(
    thing: object, reloaded: object, written: Json, key_path: KeyPath = ()
) -> Iterator[tuple[KeyPath, object, object]]:
    """Yield the path, owner and value of each stray attribute that `reloaded` lacks, and so loading does not set."""
    if thing is reloaded:
        return
    if (fields := _field_names(type(thing))) is not None:
        restored = _own_strays(reloaded, fields) if type(reloaded) is type(thing) else {}
        for name, value in _own_strays(thing, fields).items():
            if name not in restored:
                yield (*key_path, name), thing, value
    if isinstance(thing, RootModel):
        yield from locate_strays(thing.root, getattr(reloaded, "root", None), written, key_path)
    elif isinstance(written, dict | list):
        theirs = members(reloaded, written) or {}
        for key, part in (members(thing, written) or {}).items():
            yield from locate_strays(part, theirs.get(key), lookup(written, [key]), (*key_path, key))
