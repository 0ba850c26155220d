"""Convert values of a declared type to JSON and back, and report what the round trip would lose."""

import os
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from silo_core.jsondata.values import ABSENT, Json, KeyPath, children, decode, encode, lookup
from silo_core.world.attributes import locate_strays, stray_attributes
from silo_core.world.members import members, schema_nodes, sort_sets

_MARKER = f"silo-table-{os.urandom(6).hex()}-"


class Loss(NamedTuple):
    """A value that would not come back from JSON as it is."""

    key_path: KeyPath
    cause: str


class Capture(NamedTuple):
    """An object as it was at one moment: its JSON bytes, their parsed value, and what they lose."""

    raw: bytes
    value: Json
    reloaded: object
    """The object that `raw` loads as. Comparing the original with it finds changes that the bytes do not show."""
    losses: list[Loss]
    strays: frozenset[tuple[str, str]] = frozenset()
    """The name and a description of each attribute that is not a field."""


class Detachable:
    """The base class of Table, which is left out of its parent's JSON and tracked separately."""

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
        """Return True if `value` contains a marker."""
        return bool(self.tables) and _MARKER.encode() in encode(value)

    def locate(self, skeleton: Json) -> dict[str, KeyPath]:
        """Return the path of each marker. The search is breadth first, because Tables are usually at the top."""
        found: dict[str, KeyPath] = {}
        level: list[tuple[KeyPath, Json]] = [((), skeleton)]
        while level:
            found |= {value: key_path for key_path, value in level if isinstance(value, str) and value in self.tables}
            if len(found) == len(self.tables):
                break
            level = [((*key_path, key), child) for key_path, value in level for key, child in children(value)]
        return found


class Codec:
    """Writes and loads values of the type `kind`. `plain` is True if the type accepts any JSON unvalidated."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        self.plain = _is_plain(kind)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(Any if self.plain else self.kind)

    @cached_property
    def has_sets(self) -> bool:
        """True if the type may contain a set. A Table counts, because its schema hides the type of its rows."""
        nodes = schema_nodes(self.adapter.core_schema)
        return any(node.get("type") in ("set", "frozenset", "function-plain") for node in nodes)

    @cached_property
    def has_own_serializer(self) -> bool:
        """True if the author's code takes part in writing the type. It may write something that depends on a Table."""
        functions = (node["serialization"].get("function") for node in self._nodes_with("serialization"))
        modules = (getattr(function, "__module__", None) or "" for function in functions if function)
        is_own = any(not module.startswith(("silo_core.", "pydantic.")) for module in modules)
        return is_own or any(self._nodes_with("serialization_exclude_if"))

    def _nodes_with(self, key: str) -> Iterator[dict[str, Any]]:
        return (node for node in schema_nodes(self.adapter.core_schema) if node.get(key))

    @cached_property
    def _nests_objects(self) -> bool:
        """True if the type may hold a model or dataclass within another, perhaps through a Table or recursion."""
        types = [node.get("type") for node in schema_nodes(self.adapter.core_schema)]
        return sum(kind in ("model", "dataclass", "definition-ref", "function-plain") for kind in types) > 1

    def dump(self, thing: object, detached: Detached | None = None) -> bytes:
        """Return `thing` as JSON. Raises ValueError for a value that cannot be written, such as a cycle."""
        placeholder = _placeholder if detached is None else partial(_placeholder, detached=detached)
        return self.adapter.serializer.to_json(
            thing, by_alias=True, round_trip=True, warnings=False, context=detached, fallback=placeholder
        )

    def load(self, raw: bytes, detached: Detached | None = None) -> Any:
        return self.parse(raw, context=detached) if detached and not self.plain else self.parse(raw)

    @cached_property
    def parse(self) -> Callable[..., Any]:
        """Loads JSON that has no markers."""
        return decode if self.plain else self.adapter.validator.validate_json

    def unchanged(self, thing: object, raw: bytes, last: Capture, detached: Detached | None = None) -> bool:
        """Return True if `thing`, which was just dumped as `raw`, is the same as in the last capture."""
        # Equal bytes are not enough: NaN is written as null, a subclass as its base, and private fields not at all.
        return raw == last.raw and thing == last.reloaded and self._strays(thing, detached) == last.strays

    def _strays(self, thing: object, detached: Detached | None) -> frozenset[tuple[str, str]]:
        found = () if self.plain else stray_attributes(thing, (Detachable,) if detached else (), self._nests_objects)
        return frozenset([(name, _describe_value(value)) for name, value in found])

    def capture(self, thing: object, raw: bytes, detached: Detached | None = None) -> Capture:
        """Capture `thing`, which was just dumped as `raw`. It is loaded back to find what JSON loses."""
        value, strays = decode(raw), self._strays(thing, detached)
        try:
            reloaded = value if self.plain else self.load(raw, detached)
            losses = [] if thing == reloaded else list(_losses(thing, reloaded, value, (), detached))
            if strays:
                losses += [_stray_loss(*stray) for stray in locate_strays(thing, reloaded, value)]
            if not self.plain and (again := self.dump(reloaded, detached and Detached())) != raw:
                losses += _swapped_booleans(sort_sets(thing, value), sort_sets(reloaded, decode(again)))
        except ValidationError as error:
            reloaded, losses = ABSENT, [Loss(*describe_error(detail, value)) for detail in error.errors()]
        return Capture(raw, sort_sets(thing, value) if self.has_sets or losses else value, reloaded, losses, strays)

    def lost_in_rewriting(self, thing: object, given: bytes, raw: bytes) -> list[Loss]:
        """Return what `thing`, which was loaded from `given` and dumped as `raw`, loses if it is loaded from `raw`."""
        with suppress(ValidationError):
            if self.load(raw) == thing:
                return []
        # What differs between any two loads, such as a lock in a private field, did not come from the data.
        value = decode(raw)
        fresh = {loss.key_path for loss in _losses(thing, self.load(given), value, (), None)}
        unwritten = {key_path for key_path in fresh if lookup(value, key_path) is ABSENT}
        return [loss for loss in self.capture(thing, raw).losses if loss.key_path not in unwritten]


def _placeholder(unknown: object, detached: Detached | None = None) -> object:
    return unknown.detach(detached) if isinstance(unknown, Detachable) else f"<{type(unknown).__name__}>"


_cached_codec = cache(Codec)


def codec_for(kind: Any) -> Codec:
    try:
        return _cached_codec(kind)
    except TypeError:  # Annotated metadata need not be hashable.
        return Codec(kind)


def is_undeclared(detail: ErrorDetails) -> bool:
    """Return True if the error is about a key that the model, TypedDict or dataclass does not declare."""
    return detail["type"] in ("extra_forbidden", "unexpected_keyword_argument")


def describe_error(detail: ErrorDetails, value: Json) -> tuple[KeyPath, str]:
    """Return a validation error's path in `value` and its message. The path omits pydantic's union labels."""
    key_path: KeyPath = ()
    for position, key in enumerate(map(str, detail["loc"]), 1):
        is_missing_key = detail["type"] == "missing" and position == len(detail["loc"])
        if is_missing_key or lookup(value, (*key_path, key)) is not ABSENT:
            key_path = (*key_path, key)
    if is_undeclared(detail):
        return key_path, "The model has no such field"
    found = key_path[-1] if key_path and detail["loc"][-1] == "[key]" else lookup(value, key_path)
    if isinstance(found, str) and found.startswith(_MARKER):
        return key_path, "It holds a Table, but is declared as another type. Declare it in State as Table[Row]"
    return key_path, detail["msg"] + ("" if found is ABSENT else f", not {reprlib.repr(found)}")


def _is_plain(kind: Any) -> bool:
    if kind in (Any, object, dict):
        return True
    return get_origin(kind) in (dict, Mapping) and get_args(kind) in ((str, Any), (str, object))


def _losses(
    thing: object, reloaded: object, written: Json, key_path: KeyPath, detached: Detached | None
) -> Iterator[Loss]:
    """Yield each place where `reloaded` differs from `thing`, with the cause."""
    if thing is reloaded or thing == reloaded:
        return
    if isinstance(thing, Detachable) and isinstance(reloaded, str) and detached and reloaded in detached.tables:
        if not detached.tables[reloaded][1].plain:
            yield Loss(key_path, "Its rows would come back as plain dicts. Declare it in State as Table[Row]")
        return
    ours, theirs = members(thing, written), members(reloaded, written)
    comparable = type(thing) is type(reloaded) or (isinstance(thing, Mapping) and isinstance(reloaded, Mapping))
    if ours is None or theirs is None or not comparable or isinstance(thing, set | frozenset):
        before, after = _describe_value(thing), _describe_value(reloaded)
        yield Loss(key_path, f"{before} would come back {'changed' if before == after else f'as {after}'}")
        return
    if isinstance(thing, BaseModel) and isinstance(reloaded, BaseModel):
        for name, private in (thing.__pydantic_private__ or {}).items():
            if private != (reloaded.__pydantic_private__ or {}).get(name, ABSENT):
                yield Loss((*key_path, name), "A private field is not part of the world. Make it an ordinary field")
    if isinstance(thing, Mapping) and isinstance(reloaded, Mapping):
        for key in thing.keys() - reloaded.keys():
            if not isinstance(key, str):
                yield Loss((*key_path, str(key)), f"The key {key!r} would come back as text")
    for key, part in ours.items():
        if key in theirs:
            yield from _losses(part, theirs[key], lookup(written, [key]), (*key_path, key), detached)
        else:
            yield Loss((*key_path, key), "Its type does not declare it, so it would be dropped")


def _stray_loss(key_path: KeyPath, owner: object, value: object) -> Loss:
    fields = type(owner).model_fields if isinstance(owner, BaseModel) else {}
    meant = next((name for name, field in fields.items() if key_path[-1] == field.serialization_alias), None)
    remedy = f"Use its Python name, {meant}" if meant else "Fix the name, or declare the field"
    cause = f"{type(owner).__name__} has no field {key_path[-1]}, so {_describe_value(value)} would be lost"
    return Loss(key_path, f"{cause}. {remedy}")


def _swapped_booleans(written: Json, again: Json, key_path: KeyPath = ()) -> Iterator[Loss]:
    """Yield the values that loading converts between number and bool, which `==` misses because `1 == True`."""
    if isinstance(written, int | float) and written == again and isinstance(written, bool) != isinstance(again, bool):
        yield Loss(key_path, f"{written!r} would come back as {again!r}")
    for key, part in children(written):
        yield from _swapped_booleans(part, lookup(again, [key]), (*key_path, key))


def _describe_value(thing: object) -> str:
    """Describe a value without its memory address, so that the text is the same in every process."""
    if isinstance(thing, str | int | float | None):
        return reprlib.repr(thing)
    return f"a value of type {type(thing).__name__}"
