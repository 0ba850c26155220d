"""Finding what each call changed.

A world is a skeleton, compared as a whole, and its Tables, of which only the rows that were handed out are compared.
Bytes are compared first; values are diffed only where the bytes differ.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import Raw

from silo_core.jsondata.limits import TOO_DEEP, PastLimit, is_too_deep
from silo_core.jsondata.patch import Change, apply, diff
from silo_core.jsondata.values import ABSENT, Json, Trail, decode, encode, pointer
from silo_core.world.codec import Capture, Codec, Detached, Loss
from silo_core.world.initial import InitialWorld
from silo_core.world.likeness import is_flat, likeness
from silo_core.world.plain_tracking import NotPlain, Shadow, shadow_of
from silo_core.world.refcounts import is_private
from silo_core.world.table import Table, handed_out, internals

# Finding out whether a row has been kept costs as much as a few comparisons of it.
_POLLS_BEFORE_LETTING_GO = 6


@dataclass
class Baseline:
    """What the last episode of an environment started from. The next one nearly always starts from the same."""

    skeleton: Capture | None = None
    shadow: Shadow | None = None
    world: tuple[list[object], InitialWorld] | None = None


@dataclass
class Findings:
    changes: list[Change] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)


def _recapture(codec: Codec, thing: object, last: Capture, detached: Detached | None = None) -> Capture:
    """`last` itself if nothing has changed. What cannot be written at all keeps its last value."""
    try:
        raw = codec.dump(thing, detached)
        if codec.unchanged(thing, raw, last):
            return last
        if is_too_deep(raw):
            raise PastLimit(TOO_DEEP)
        return codec.capture(thing, raw, detached)
    except Exception as error:  # The author's validators and serializers may raise anything.
        cause = str(error).removeprefix("Error serializing to JSON: ")
        is_deep = isinstance(error, PastLimit) or "depth exceeded" in cause
        cause = f"It is {TOO_DEEP}" if is_deep else f"It cannot be written as JSON ({cause})"
        return Capture(b"", last.value, ABSENT, [Loss((), cause)])


def _new_losses(now: Capture, last: Capture, trail: Trail) -> Iterator[Loss]:
    return (Loss((*trail, *loss.trail), loss.cause) for loss in now.losses if loss not in last.losses)


def _plain_shadow(state: object, last: Shadow | None) -> Shadow | None:
    try:
        return shadow_of(state, last)
    except NotPlain:
        return None


_NOTHING = Capture(b"", ABSENT, ABSENT, [])


class _TableTracker:
    def __init__(self, trail: Trail, table: Table[Any], codec: Codec) -> None:
        self.trail = trail
        self.table = table
        self.codec = codec
        self.stored, self._touched, self._removed = internals(table)
        self.is_as_declared = self.stored.codec.kind == codec.kind
        self._handed = handed_out(table)
        self._handed.update(dict.fromkeys([*sorted(self._removed), *self._touched]))
        self._rows: dict[str, Capture] = {}
        self._gone: set[str] = set()

    def poll(self, found: Findings) -> None:
        if not self._handed:
            return
        for key in sorted(self._handed.keys() - self._touched.keys()):
            found.changes += diff(self._last(key).value, ABSENT, pointer((*self.trail, key)))
            self._rows.pop(key, None)
            self._gone.add(key)
        for key in [key for key in self._handed if key in self._touched]:
            row, last = self._touched[key], self._last(key)
            if last.likeness and likeness(row) == last.likeness:
                continue
            now = self._rows[key] = _recapture(self.codec, row, last)
            if now is not last:
                found.changes += diff(last.value, now.value, pointer((*self.trail, key)))
                found.losses += _new_losses(now, last, (*self.trail, key))

    def let_go(self) -> None:
        """Stop comparing the rows that nobody has kept."""
        for key in list(self._handed):
            if key not in self._touched or is_private(self._touched, key):
                del self._handed[key]

    def losses(self) -> Iterator[Loss]:
        for key, row in self._rows.items():
            yield from _new_losses(row, _NOTHING, (*self.trail, key))

    def as_json(self) -> Raw:
        if not (self._rows or self._gone):
            return Raw(self.stored.json)
        rows: dict[str, Json] = {key: Raw(raw) for key, raw in self.stored.rows.items() if key not in self._gone}
        return Raw(encode(rows | {key: row.value for key, row in self._rows.items() if row.value is not ABSENT}))

    def _last(self, key: str) -> Capture:
        if key in self._rows:
            return self._rows[key]
        if key in self._gone or key not in self.stored.rows:
            return _NOTHING
        stored = self.stored.capture(key)
        return stored if self.is_as_declared else stored._replace(likeness=None)


class Tracker:
    def __init__(self, state: object, codec: Codec, baseline: Baseline) -> None:
        self._state = state
        self._codec = codec
        self._tables: list[_TableTracker] = []
        self._skeleton = _NOTHING
        self._likeness: list[object] | None = None
        self._polls = 0

        self._shadow = _plain_shadow(state, baseline.shadow) if codec.plain else None
        if self._shadow:
            if not (baseline.world and baseline.shadow and baseline.shadow.value is self._shadow.value):
                baseline.world = [], InitialWorld(encode(self._shadow.value))
            baseline.shadow = self._shadow
            self.initial_losses: list[Loss] = []
            self.initial = baseline.world[1]
            return

        detached, baseline.shadow = Detached(), None
        self._skeleton = _recapture(codec, state, baseline.skeleton or _NOTHING, detached)
        found = Findings(losses=list(self._skeleton.losses))
        self._adopt(self._locate(detached), found)
        self._note_likeness()
        self.initial_losses = found.losses
        if not (detached.tables or found.losses):
            baseline.skeleton = self._skeleton

        ingredients = [self._skeleton.raw, *(table.stored for table in self._tables), encode(found.changes)]
        if baseline.world is None or baseline.world[0] != ingredients:
            baseline.world = ingredients, InitialWorld(self._as_json())
        self.initial = baseline.world[1]

    def poll(self) -> Findings:
        """What has changed since the last poll, and which of it would not survive the trip through JSON."""
        if shadow := self._shadow:
            self._shadow = _plain_shadow(self._state, shadow)
            if self._shadow:
                return Findings(diff(shadow.value, self._shadow.value))
            self._skeleton = Capture(b"", shadow.value, ABSENT, [])  # From here on, the thorough way.
        if self._likeness and likeness(self._state, id) == self._likeness:
            return self._poll_tables(Findings())
        found = self._poll_skeleton()
        self._note_likeness()
        return found

    def _poll_tables(self, found: Findings) -> Findings:
        self._polls += 1
        for table in self._tables:
            table.poll(found)
        for table in self._tables if self._polls % _POLLS_BEFORE_LETTING_GO == 0 else ():
            table.let_go()
        return found

    def _note_likeness(self) -> None:
        flat = self._skeleton.raw and is_flat(self._state, [id(own.table) for own in self._tables])
        self._likeness = likeness(self._state, id) if flat else None

    def _poll_skeleton(self) -> Findings:
        detached, last = Detached(), self._skeleton
        now = _recapture(self._codec, self._state, last, detached)
        found = Findings(diff(last.value, now.value), list(_new_losses(now, last, ())))
        tables = self._locate(detached, now) if now.raw else None
        # Reordering a list can remove and re-add a marker that ends up where it was.
        if tables is None or (self._tracks(tables) and not detached.occurs_in(found.changes)):
            self._skeleton = now
            return self._poll_tables(found)
        # A whole Table was replaced or moved, which is rare enough to compare everything.
        before = decode(self._as_json())
        reported = {loss for table in self._tables for loss in table.losses()}
        self._skeleton = now
        self._adopt(tables, found)
        return Findings(diff(before, decode(self._as_json())), [loss for loss in found.losses if loss not in reported])

    def _tracks(self, tables: list[tuple[Trail, Table[Any], Codec]]) -> bool:
        return [(at, id(table)) for at, table, _ in tables] == [(own.trail, id(own.table)) for own in self._tables]

    def _locate(self, detached: Detached, skeleton: Capture | None = None) -> list[tuple[Trail, Table[Any], Codec]]:
        places = detached.locate((skeleton or self._skeleton).value)
        return [(trail, *detached.tables[marker]) for marker, trail in places.items()]

    def _adopt(self, tables: list[tuple[Trail, Table[Any], Codec]], found: Findings) -> None:
        self._tables = [_TableTracker(*table) for table in tables]
        for table in self._tables:
            if table.stored.rows and not table.is_as_declared:
                list(table.table.values())  # Stored as another type than State declares, so no row is vouched for.
            table.poll(found)

    def _as_json(self) -> bytes:
        filled = (Change("replace", pointer(table.trail), table.as_json()) for table in self._tables)
        return encode(None if self._skeleton.value is ABSENT else apply(self._skeleton.value, filled))
