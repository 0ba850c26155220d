"""Finds the values of a world that behave otherwise once they have been through JSON, though they stay equal."""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import islice

from silo_core.episode.loading import LoadedEnvironment
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.values import KeyPath, pointer
from silo_core.world.initial import InitialWorld
from silo_core.world.members import members
from silo_core.world.table import Table, internals

_SCALARS = frozenset({str, int, float, bool, type(None)})
_LOST = "in a world that is rebuilt from JSON, as for world_after, so the same calls can give another result there."
_ADVICE: dict[type, str] = {
    datetime: f"loses its time zone's rules {_LOST} Store it in UTC, and convert it within the tools.",
    deque: f"loses its maxlen {_LOST} Use a list, and trim it within the tools.",
    defaultdict: f"loses its default {_LOST} Use a dict, and .get(key, default).",
    Counter: f"loses its default {_LOST} Declare it in State as Counter[str], or use a dict and .get(key, 0).",
    OrderedDict: "is an OrderedDict, but the order of keys is no part of the world, so a change to it is not recorded. "
    "Keep the order in a list.",
}


def lost_behaviour(environment: LoadedEnvironment, state: object, initial: InitialWorld) -> list[Problem]:
    """Warn once for each type of which `state`, whose JSON is `initial`, holds a value that JSON keeps only in part."""
    if not (suspects := list(_suspects(state))):
        return []
    try:
        rebuilt = environment.rebuilder.build(initial.value, initial)
    except SiloError:  # Trying the verifiers reports it.
        return []

    @cache
    def parts_at(key_path: KeyPath) -> Mapping[str, object]:
        thing = twin_at(key_path)
        return thing if isinstance(thing, Table) else members(thing) or {}

    def twin_at(key_path: KeyPath) -> object:
        return parts_at(key_path[:-1]).get(key_path[-1]) if key_path else rebuilt

    paths: dict[str, list[str]] = {}
    for key_path, thing in suspects:
        if isinstance(thing, OrderedDict) or _behaviour(thing) != _behaviour(twin_at(key_path)):
            advice = next(text for kind, text in _ADVICE.items() if isinstance(thing, kind))
            paths.setdefault(advice, []).append(pointer(key_path) or "The world")
    messages = [
        f"{first} {advice}" + (f" The same goes for {len(others):,} more." if others else "")
        for advice, (first, *others) in paths.items()
    ]
    return [Problem("state_behaviour_lost", text, *environment.state_source, level="warning") for text in messages]


def _suspects(state: object) -> Iterator[tuple[KeyPath, object]]:
    """Yield each value that has behaviour which JSON does not hold, with its path."""
    waiting: deque[tuple[KeyPath, object]] = deque([((), state)])
    seen: dict[int, object] = {}  # An excluded field may refer back to its parent.
    while waiting:
        key_path, thing = waiting.popleft()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if isinstance(thing, OrderedDict) or _behaviour(thing) is not None:
            yield key_path, thing
        parts = _sample(thing) if isinstance(thing, Table) else members(thing) or {}
        waiting += [((*key_path, key), part) for key, part in parts.items() if type(part) not in _SCALARS]


def _sample(table: Table[object]) -> Mapping[str, object]:
    """Return the first row and the loaded ones. The others come from JSON in every world."""
    return dict(islice(table.items(), 1)) | internals(table)[1]


def _behaviour(thing: object) -> object:
    """Return what a value has beyond its JSON: a zone whose offset varies, a maxlen, or a default. Otherwise None."""
    if isinstance(thing, datetime) and thing.tzinfo and thing.tzinfo.utcoffset(None) is None:
        return str(thing.tzinfo)
    if isinstance(thing, deque):
        return thing.maxlen
    if isinstance(thing, defaultdict) and thing.default_factory:
        with suppress(Exception):  # The factory is the author's code.
            return repr(thing.default_factory())
    return Counter if isinstance(thing, Counter) else None
