"""Turning values of one declared type into JSON and back, and noticing what the trip would lose."""

import os
import reprlib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from silo_core.jsondata.values import ABSENT, Json, Trail, children, decode, encode, lookup
from silo_core.world.likeness import is_flat, likeness
from silo_core.world.members import members, schema_nodes, sort_sets

_MARKER = f"silo-table-{os.urandom(6).hex()}-"


class Loss(NamedTuple):
    """A value that would not come back from JSON as it is."""

    trail: Trail
    cause: str


class Capture(NamedTuple):
    raw: bytes
    value: Json
    twin: object
    """What `raw` loads as. While the original equals it, nothing has changed that JSON cannot show."""
    losses: list[Loss]
    likeness: list[object] | None = None
    """Whatever has this likeness would be captured just the same."""


class Detachable:
    """Something that can be left out of its parent's JSON and tracked by itself: a Table."""

    __slots__ = ()

    def detach(self, detached: "Detached | None") -> object:
        raise NotImplementedError


class Detached:
    """Tables set aside while a world is written or read. Each leaves a marker in its place."""

    def __init__(self) -> None:
        self.tables: dict[str, tuple[Any, Codec]] = {}

    def add(self, table: object, rows: "Codec") -> str:
        marker = f"{_MARKER}{len(self.tables)}"
        self.tables[marker] = (table, rows)
        return marker

    def occurs_in(self, value: object) -> bool:
        return bool(self.tables) and _MARKER.encode() in encode(value)

    def locate(self, skeleton: Json) -> dict[str, Trail]:
        """Where each marker is. Breadth first, because tables are nearly always at the top."""
        found: dict[str, Trail] = {}
        level: list[tuple[Trail, Json]] = [((), skeleton)]
        while level:
            found |= {value: trail for trail, value in level if isinstance(value, str) and value in self.tables}
            if len(found) == len(self.tables):
                break
            level = [((*trail, key), child) for trail, value in level for key, child in children(value)]
        return found


class Codec:
    def __init__(self, kind: Any) -> None:
        self.kind = kind
        self.plain = _is_plain(kind)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(Any if self.plain else self.kind)

    @cached_property
    def has_sets(self) -> bool:
        """Whether it may hold a set. A Table's schema is a plain function, which does not show what its rows hold."""
        nodes = schema_nodes(self.adapter.core_schema)
        return any(node.get("type") in ("set", "frozenset", "function-plain") for node in nodes)

    def dump(self, thing: object, detached: Detached | None = None) -> bytes:
        """Raises ValueError for what cannot be written at all, such as a cycle."""

        def stand_in(unknown: object) -> object:
            return unknown.detach(detached) if isinstance(unknown, Detachable) else f"<{type(unknown).__name__}>"

        return self.adapter.serializer.to_json(
            thing, by_alias=True, round_trip=True, warnings=False, context=detached, fallback=stand_in
        )

    def load(self, raw: bytes, detached: Detached | None = None) -> Any:
        return decode(raw) if self.plain else self.adapter.validator.validate_json(raw, context=detached)

    def unchanged(self, thing: object, raw: bytes, last: Capture) -> bool:
        """Equal bytes are not enough: NaN is written as null, a subclass as its base, and private fields not at all."""
        return raw == last.raw and thing == last.twin

    def capture(self, thing: object, raw: bytes, detached: Detached | None = None) -> Capture:
        value, known = decode(raw), None
        try:
            twin = value if self.plain else self.load(raw, detached)
            losses = [] if thing == twin else list(_losses(thing, twin, value, (), detached))
            if not self.plain and (again := self.dump(twin, detached and Detached())) != raw:
                losses += _swapped_booleans(sort_sets(thing, value), sort_sets(twin, decode(again)))
            elif not losses and is_flat(twin):
                known = likeness(twin)
        except ValidationError as error:
            twin, losses = ABSENT, [Loss(*describe_error(detail, value)) for detail in error.errors()]
        return Capture(raw, sort_sets(thing, value) if self.has_sets or losses else value, twin, losses, known)


@cache
def _cached_codec(kind: Any) -> Codec:
    return Codec(kind)


def codec_for(kind: Any) -> Codec:
    try:
        return _cached_codec(kind)
    except TypeError:  # Annotated metadata need not be hashable.
        return Codec(kind)


def is_undeclared(detail: ErrorDetails) -> bool:
    """Whether an error is about a key that a model, a TypedDict or a dataclass does not have."""
    return detail["type"] in ("extra_forbidden", "unexpected_keyword_argument")


def describe_error(detail: ErrorDetails, value: Json) -> tuple[Trail, str]:
    """Where in `value` a validation error is, without the names that pydantic gives to a union's members."""
    trail: Trail = ()
    for position, key in enumerate(map(str, detail["loc"]), 1):
        is_missing_key = detail["type"] == "missing" and position == len(detail["loc"])
        if is_missing_key or lookup(value, (*trail, key)) is not ABSENT:
            trail = (*trail, key)
    if is_undeclared(detail):
        return trail, "The model has no such field"
    found = lookup(value, trail)
    if isinstance(found, str) and found.startswith(_MARKER):
        return trail, "It holds a Table, but is declared as another type. Declare it in State as Table[Row]"
    return trail, detail["msg"] + ("" if found is ABSENT else f", not {reprlib.repr(found)}")


def _is_plain(kind: Any) -> bool:
    if kind in (Any, object, dict):
        return True
    return get_origin(kind) in (dict, Mapping) and get_args(kind) in ((str, Any), (str, object))


def _losses(thing: object, twin: object, written: Json, trail: Trail, detached: Detached | None) -> Iterator[Loss]:
    if thing is twin or thing == twin:
        return
    if isinstance(thing, Detachable) and isinstance(twin, str) and detached and twin in detached.tables:
        if not detached.tables[twin][1].plain:
            yield Loss(trail, "Its rows would come back as plain dicts. Declare it in State as Table[Row]")
        return
    ours, theirs = members(thing, written), members(twin, written)
    comparable = type(thing) is type(twin) or (isinstance(thing, Mapping) and isinstance(twin, Mapping))
    if ours is None or theirs is None or not comparable or isinstance(thing, set | frozenset):
        yield Loss(trail, f"{_sketch(thing)} would come back as {_sketch(twin)}")
        return
    if isinstance(thing, BaseModel) and isinstance(twin, BaseModel):
        for name, private in (thing.__pydantic_private__ or {}).items():
            if private != (twin.__pydantic_private__ or {}).get(name, ABSENT):
                yield Loss((*trail, name), "A private field is not part of the world. Make it an ordinary field")
    if isinstance(thing, Mapping) and isinstance(twin, Mapping):
        for key in thing.keys() - twin.keys():
            if not isinstance(key, str):
                yield Loss((*trail, str(key)), f"The key {key!r} would come back as text")
    for key, part in ours.items():
        if key in theirs:
            yield from _losses(part, theirs[key], lookup(written, [key]), (*trail, key), detached)
        else:
            yield Loss((*trail, key), "Its type does not declare it, so it would be dropped")


def _swapped_booleans(written: Json, again: Json, trail: Trail = ()) -> Iterator[Loss]:
    """Such as `1` in a bool's field. Reading converts it, and `==` cannot tell."""
    if isinstance(written, int | float) and written == again and isinstance(written, bool) != isinstance(again, bool):
        yield Loss(trail, f"{written!r} would come back as {again!r}")
    for key, part in children(written):
        yield from _swapped_booleans(part, lookup(again, [key]), (*trail, key))


def _sketch(thing: object) -> str:
    """Names a value in words that are the same in every process."""
    if isinstance(thing, str | int | float | None):
        return reprlib.repr(thing)
    return f"a value of type {type(thing).__name__}"
