"""Find the mutable objects that two worlds share, through which one run could change another."""

import dataclasses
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
    return [(key_path, type(thing).__name__) for key_path, thing in _mutables(second, owned) if id(thing) in owned]


def _mutables(world: object, skip: Container[int]) -> Iterator[tuple[KeyPath, object]]:
    """Yield each mutable object once, without looking inside those whose id is in `skip`."""
    seen: dict[int, object] = {}
    waiting: list[tuple[KeyPath, object]] = [((), world)]
    while waiting:
        key_path, thing = waiting.pop()
        if isinstance(thing, str | int | float | None | Enum | type) or id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if _is_mutable(thing):
            yield key_path, thing
        if id(thing) not in skip:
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
