"""Find the mutable objects that two worlds share, or two places in one, so that a write to one changes the other."""

import dataclasses
import gc
from collections.abc import Container, Iterator, Mapping, MutableMapping, MutableSequence, MutableSet
from enum import Enum
from typing import Any

from pydantic import BaseModel, RootModel

from silo_core.jsondata.values import KeyPath
from silo_core.world.members import members
from silo_core.world.table import Table, internals


def shared_parts(first: object, second: object) -> list[tuple[KeyPath, str]]:
    """Return the path and type name of each outermost mutable object that is in both worlds."""
    owned = {id(thing): thing for _, thing in _mutables(first, ())}
    found: dict[int, tuple[KeyPath, str]] = {}
    for key_path, thing in _mutables(second, owned):
        if id(thing) in owned:
            found.setdefault(id(thing), (key_path, type(thing).__name__))
    return list(found.values())


def repeated_part(world: object) -> tuple[KeyPath, KeyPath] | None:
    """Return two paths at which a world has the same mutable object, if there are any."""
    first_at: dict[int, KeyPath] = {}
    for key_path, thing in _mutables(world, ()) if type(world) is not dict or _may_repeat(world) else ():
        if first_at.setdefault(id(thing), key_path) != key_path:
            return first_at[id(thing)], key_path
    return None


def _may_repeat(world: dict[str, object]) -> bool:
    return any(isinstance(part, Table | BaseModel) for part in world.values()) or has_aliases(world)


def has_aliases(world: object) -> bool:
    """Return True if a plain world holds the same dict or list in two places."""
    level, seen, count = [world], set[int](), 0
    while level := [part for part in level if type(part) in (dict, list)]:
        seen.update(map(id, level))
        if len(seen) < (count := count + len(level)):
            return True
        level = gc.get_referents(*level)
    return False


def _mutables(world: object, skip: Container[int]) -> Iterator[tuple[KeyPath, object]]:
    """Yield each mutable object at each of its places. Each is looked into once, unless its id is in `skip`."""
    seen: dict[int, object] = {}
    waiting: list[tuple[KeyPath, object]] = [((), world)]
    while waiting:
        key_path, thing = waiting.pop()
        if isinstance(thing, str | int | float | None | Enum | type):
            continue
        if _is_mutable(thing):
            yield key_path, thing
        if id(thing) not in skip and id(thing) not in seen:
            seen[id(thing)] = thing
            waiting += reversed([((*key_path, *keys), part) for keys, part in _parts(thing)])


def _is_mutable(thing: Any) -> bool:
    if isinstance(thing, BaseModel):
        return not thing.model_config.get("frozen")
    if dataclasses.is_dataclass(thing):
        return not getattr(thing, "__dataclass_params__").frozen  # noqa: B009  (typeshed does not declare it)
    return isinstance(thing, MutableMapping | MutableSequence | MutableSet)


def _parts(thing: object) -> list[tuple[KeyPath, object]]:
    if isinstance(thing, RootModel):
        return [((), thing.root)]
    # The rows that a Table has not loaded are bytes, which are immutable.
    parts: Mapping[str, object] = internals(thing)[1] if isinstance(thing, Table) else members(thing) or {}
    if isinstance(thing, BaseModel):
        parts = {**parts, **(thing.__pydantic_private__ or {})}
    return [((key,), part) for key, part in parts.items()]
