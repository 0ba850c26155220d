"""Find attributes that are set on a model or dataclass but are not its fields.

`model_copy(update=)` and writes to `__dict__` can set any name. Both the JSON and `==` ignore such an attribute, so
no comparison would notice that the write is lost.
"""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import cache, cached_property
from itertools import chain
from operator import attrgetter, itemgetter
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


def stray_attributes(world: object, skip: tuple[type, ...], nested: bool) -> list[tuple[str, object]]:
    """Return the name and value of each stray attribute within `world`, without entering the types in `skip`.

    `nested` is False if the declared type has no model or dataclass within another.

    This runs after every call, so it takes all the values of one field at once, which is several times
    faster than visiting each, and it does not work out paths. `locate_strays` does.
    """
    if not nested and (fields := _field_names(type(world))) is not None:
        return list(_own_strays(world, fields).items())
    found: list[tuple[str, object]] = []
    columns: list[list[Any]] = [[world]]
    seen: set[int] = set()  # An excluded field may refer back to its parent.
    while columns:
        column = columns.pop()
        kinds = set(map(type, column))
        for kind in kinds - _SCALARS:
            things: list[Any] = column if len(kinds) == 1 else [thing for thing in column if type(thing) is kind]
            if not seen.isdisjoint(ids := set(map(id, things))):
                things = [thing for thing in things if id(thing) not in seen]
            seen |= ids
            if (fields := _field_names(kind)) is not None:
                columns += _field_columns(things, fields, found)
            elif issubclass(kind, _SEQUENCES):
                columns.append(list(chain.from_iterable(things)))
            elif issubclass(kind, Mapping) and not issubclass(kind, skip):
                columns.append(list(chain.from_iterable(thing.values() for thing in things)))
    return found


def _field_columns(things: list[Any], fields: frozenset[str], found: list[tuple[str, object]]) -> list[list[Any]]:
    """Return each field's values in objects of one type, and add their stray attributes to `found`."""
    if things and hasattr(things[0], "__dict__"):
        attributes: list[Any] = list(map(vars, things))
        has_extras = isinstance(things[0], BaseModel) and any(map(attrgetter("__pydantic_extra__"), things))
        if not has_extras and set(map(len, attributes)) == {len(fields)}:
            with suppress(KeyError):  # A stray attribute stands in for a missing field.
                return [list(map(itemgetter(name), attributes)) for name in fields]
    for thing in things:
        found += _own_strays(thing, fields).items()
    return [[getattr(thing, name, None) for thing in things] for name in fields]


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
