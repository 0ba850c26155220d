"""Finding what each call changed.

A world is a skeleton, compared as a whole, and its Tables, of which only the rows that were handed out are compared.
Bytes are compared first; values are diffed only where the bytes differ.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import Raw

from silo_core.jsondata.limits import TOO_DEEP, LimitExceeded, is_too_deep
from silo_core.jsondata.patch import Change, apply, diff
from silo_core.jsondata.values import ABSENT, Json, KeyPath, decode, encode, pointer
from silo_core.world.codec import Capture, Codec, Detached, Loss
from silo_core.world.initial import InitialWorld
from silo_core.world.likeness import is_flat, likeness
from silo_core.world.plain_tracking import NotPlainJson, Snapshot, snapshot_of
from silo_core.world.refcounts import is_unreferenced
from silo_core.world.table import Table, handed_out, internals

# Finding out whether a row has been kept costs as much as a few comparisons of it.
_POLLS_BETWEEN_RELEASES = 6


@dataclass
class StartCache:
    """What the last episode of an environment started from. The next one nearly always starts from the same."""

    skeleton: Capture | None = None
    snapshot: Snapshot | None = None
    world: tuple[list[object], InitialWorld] | None = None


@dataclass
class PollResult:
    changes: list[Change] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)


def _recapture(codec: Codec, thing: object, last: Capture, detached: Detached | None = None) -> Capture:
    """`last` itself if nothing has changed. What cannot be written at all keeps its last value."""
    try:
        raw = codec.dump(thing, detached)
        if codec.unchanged(thing, raw, last):
            return last
        if is_too_deep(raw):
            raise LimitExceeded(TOO_DEEP)
        return codec.capture(thing, raw, detached)
    except Exception as error:  # The author's validators and serializers may raise anything.
        cause = str(error).removeprefix("Error serializing to JSON: ")
        is_deep = isinstance(error, LimitExceeded) or "depth exceeded" in cause
        cause = f"It is {TOO_DEEP}" if is_deep else f"It cannot be written as JSON ({cause})"
        return Capture(b"", last.value, ABSENT, [Loss((), cause)])


def _new_losses(now: Capture, last: Capture, key_path: KeyPath) -> Iterator[Loss]:
    return (Loss((*key_path, *loss.key_path), loss.cause) for loss in now.losses if loss not in last.losses)


def _plain_snapshot(state: object, last: Snapshot | None) -> Snapshot | None:
    try:
        return snapshot_of(state, last)
    except NotPlainJson:
        return None


_NOTHING = Capture(b"", ABSENT, ABSENT, [])


class _TableTracker:
    def __init__(self, key_path: KeyPath, table: Table[Any], codec: Codec) -> None:
        self.key_path = key_path
        self.table = table
        self.codec = codec
        self.stored, self._touched, self._removed = internals(table)
        self.is_as_declared = self.stored.codec.kind == codec.kind
        self._handed = handed_out(table)
        self._handed.update(dict.fromkeys([*sorted(self._removed), *self._touched]))
        self._rows: dict[str, Capture] = {}
        self._gone: set[str] = set()

    def poll(self, found: PollResult) -> None:
        if not self._handed:
            return
        for key in sorted(self._handed.keys() - self._touched.keys()):
            found.changes += diff(self._last(key).value, ABSENT, pointer((*self.key_path, key)))
            self._rows.pop(key, None)
            self._gone.add(key)
        for key in [key for key in self._handed if key in self._touched]:
            row, last = self._touched[key], self._last(key)
            if last.likeness and likeness(row) == last.likeness:
                continue
            now = self._rows[key] = _recapture(self.codec, row, last)
            if now is not last:
                found.changes += diff(last.value, now.value, pointer((*self.key_path, key)))
                found.losses += _new_losses(now, last, (*self.key_path, key))

    def release_unreferenced(self) -> None:
        """Stop comparing the rows that nobody has kept."""
        for key in list(self._handed):
            if key not in self._touched or is_unreferenced(self._touched, key):
                del self._handed[key]

    def losses(self) -> Iterator[Loss]:
        for key, row in self._rows.items():
            yield from _new_losses(row, _NOTHING, (*self.key_path, key))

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
    def __init__(self, state: object, codec: Codec, cache: StartCache) -> None:
        self._state = state
        self._codec = codec
        self._tables: list[_TableTracker] = []
        self._skeleton = _NOTHING
        self._likeness: list[object] | None = None
        self._polls = 0

        self._snapshot = _plain_snapshot(state, cache.snapshot) if codec.plain else None
        if self._snapshot:
            if not (cache.world and cache.snapshot and cache.snapshot.value is self._snapshot.value):
                cache.world = [], InitialWorld(encode(self._snapshot.value))
            cache.snapshot = self._snapshot
            self.initial_losses: list[Loss] = []
            self.initial = cache.world[1]
            return

        detached, cache.snapshot = Detached(), None
        self._skeleton = _recapture(codec, state, cache.skeleton or _NOTHING, detached)
        found = PollResult(losses=list(self._skeleton.losses))
        self._adopt(self._locate(detached), found)
        self._note_likeness()
        self.initial_losses = found.losses
        if not (detached.tables or found.losses):
            cache.skeleton = self._skeleton

        ingredients = [self._skeleton.raw, *(table.stored for table in self._tables), encode(found.changes)]
        if cache.world is None or cache.world[0] != ingredients:
            cache.world = ingredients, InitialWorld(self._as_json())
        self.initial = cache.world[1]

    def poll(self) -> PollResult:
        """What has changed since the last poll, and which of it would not survive the trip through JSON."""
        if snapshot := self._snapshot:
            self._snapshot = _plain_snapshot(self._state, snapshot)
            if self._snapshot:
                return PollResult(diff(snapshot.value, self._snapshot.value))
            self._skeleton = Capture(b"", snapshot.value, ABSENT, [])  # From here on, the thorough way.
        if self._likeness and likeness(self._state, id) == self._likeness:
            return self._poll_tables(PollResult())
        found = self._poll_skeleton()
        self._note_likeness()
        return found

    def _poll_tables(self, found: PollResult) -> PollResult:
        self._polls += 1
        for table in self._tables:
            table.poll(found)
        for table in self._tables if self._polls % _POLLS_BETWEEN_RELEASES == 0 else ():
            table.release_unreferenced()
        return found

    def _note_likeness(self) -> None:
        flat = self._skeleton.raw and is_flat(self._state, [id(own.table) for own in self._tables])
        self._likeness = likeness(self._state, id) if flat else None

    def _poll_skeleton(self) -> PollResult:
        detached, last = Detached(), self._skeleton
        now = _recapture(self._codec, self._state, last, detached)
        found = PollResult(diff(last.value, now.value), list(_new_losses(now, last, ())))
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
        return PollResult(
            diff(before, decode(self._as_json())), [loss for loss in found.losses if loss not in reported]
        )

    def _tracks(self, tables: list[tuple[KeyPath, Table[Any], Codec]]) -> bool:
        return [(at, id(table)) for at, table, _ in tables] == [(own.key_path, id(own.table)) for own in self._tables]

    def _locate(self, detached: Detached, skeleton: Capture | None = None) -> list[tuple[KeyPath, Table[Any], Codec]]:
        places = detached.locate((skeleton or self._skeleton).value)
        return [(key_path, *detached.tables[marker]) for marker, key_path in places.items()]

    def _adopt(self, tables: list[tuple[KeyPath, Table[Any], Codec]], found: PollResult) -> None:
        self._tables = [_TableTracker(*table) for table in tables]
        for table in self._tables:
            if table.stored.rows and not table.is_as_declared:
                list(table.table.values())  # Stored as another type than State declares, so no row is vouched for.
            table.poll(found)

    def _as_json(self) -> bytes:
        filled = (Change("replace", pointer(table.key_path), table.as_json()) for table in self._tables)
        return encode(None if self._skeleton.value is ABSENT else apply(self._skeleton.value, filled))
