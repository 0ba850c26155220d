"""Find what each call changed.

A world is split into its Tables and its skeleton, which is everything else. The skeleton is compared whole after every
call. In a Table, only the watched rows are: those that were accessed, and that a tool may still refer to.
Bytes are compared first, and values are diffed only where the bytes differ.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from msgspec import Raw

from silo_core.jsondata.limits import TOO_DEEP, LimitExceeded, is_too_deep
from silo_core.jsondata.patch import Change, apply, diff
from silo_core.jsondata.values import ABSENT, Json, KeyPath, decode, encode, pointer
from silo_core.settings import uses_shortcuts
from silo_core.world.codec import Capture, Codec, Detached, Loss
from silo_core.world.exact_bytes import have_bytes, object_bytes
from silo_core.world.initial import InitialWorld
from silo_core.world.plain_tracking import PlainSnapshot, restore, snapshot_of
from silo_core.world.refcounts import is_unreferenced
from silo_core.world.table import Table, added_ids, internals, watched_ids

# Checking a row's reference counts costs as much as twenty comparisons of it.
_POLLS_BETWEEN_RELEASES = 24
_ROWS_AT_ONCE = 32
_NOTHING = Capture(b"", ABSENT, ABSENT, [])

_LocatedTable: TypeAlias = tuple[KeyPath, Table[Any], Codec]


@dataclass
class StartCache:
    """The initial world of an environment's last episode, which the next episode reuses if its own is the same."""

    skeleton: Capture | None = None
    snapshot: PlainSnapshot | None = None
    world: tuple[list[object], InitialWorld] | None = None
    """A cache key, and the world that was written for it."""


@dataclass
class PollResult:
    changes: list[Change] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)


def _recapture(codec: Codec, thing: object, last: Capture, detached: Detached | None = None) -> Capture:
    """Capture `thing`, or return `last` if it is unchanged. If it cannot be written, keep the value and add a loss."""
    try:
        raw = codec.dump(thing, detached)
        if codec.unchanged(thing, raw, last, detached):
            return last
        if is_too_deep(raw):
            raise LimitExceeded(TOO_DEEP)
        return codec.capture(thing, raw, detached)
    except Exception as error:  # The author's validators and serializers may raise anything.
        cause = str(error).removeprefix("Error serializing to JSON: ")
        is_deep = isinstance(error, LimitExceeded) or "depth exceeded" in cause
        cause = f"It is {TOO_DEEP}" if is_deep else f"It cannot be written as JSON ({cause})"
        return Capture(b"", last.value, ABSENT, [Loss((), cause)])


def _has_same_bytes(codec: Codec, thing: object, last: Capture) -> bool:
    try:
        return codec.dump(thing) == last.raw
    except Exception:  # `_recapture` reports it.
        return False


def _new_losses(now: Capture, last: Capture, key_path: KeyPath) -> Iterator[Loss]:
    return (Loss((*key_path, *loss.key_path), loss.cause) for loss in now.losses if loss not in last.losses)


class _TableTracker:
    """Finds the changes to one Table's rows."""

    def __init__(self, key_path: KeyPath, table: Table[Any], codec: Codec, shortcuts: bool) -> None:
        self.key_path = key_path
        self.table = table
        self.codec = codec
        self.stored, self._loaded, self._removed = internals(table)
        self._watched = watched_ids(table)
        self._watched.update(dict.fromkeys([*sorted(self._removed), *self._loaded]))
        self._rows: dict[str, Capture] = {}  # The last capture of each row that has been compared.
        self._exact: dict[str, bytes | None] = {}  # Their `object_bytes`, where those may not be the stored row's.
        # A row that was validated as another type than State declares may be written otherwise, though it is the same.
        self._stored_exact = self.stored.exact if self.stored.codec.kind == codec.kind else {}
        self._shortcuts = shortcuts
        self._deleted: set[str] = set()
        self._captures_made = 0

    def poll(
        self, found: PollResult, every_loaded_row: bool = False, by_bytes: bool = False, sort: bool = False
    ) -> None:
        if not (self._watched or (every_loaded_row and self._loaded)):
            return
        for key in sorted(self._watched.keys() - self._loaded.keys()):
            found.changes += diff(self._last(key).value, ABSENT, pointer((*self.key_path, key)))
            self._rows.pop(key, None)
            self._deleted.add(key)
            self._exact[key] = None
        keys = list(self._loaded if every_loaded_row else filter(self._loaded.__contains__, self._watched))
        keys = list(self._maybe_changed(keys)) if self._shortcuts else keys
        for key in self._in_fixed_order(set(keys)) if sort and len(keys) > 1 else keys:
            last, row = self._last(key), self._loaded[key]
            exact = object_bytes(row) if self._shortcuts else None
            if exact and exact == self._exact.get(key, self._stored_exact.get(key)):
                continue
            if by_bytes and _has_same_bytes(self.codec, row, last):
                continue
            now = self._rows[key] = _recapture(self.codec, row, last)
            self._exact[key] = exact
            if now is not last:
                self._captures_made += 1
                found.changes += diff(last.value, now.value, pointer((*self.key_path, key)))
                found.losses += _new_losses(now, last, (*self.key_path, key))

    def _in_fixed_order(self, keys: set[str]) -> list[str]:
        added = [key for key in added_ids(self.table) if key in keys]
        return [*sorted(keys.difference(added)), *added]

    def _maybe_changed(self, keys: list[str]) -> Iterator[str]:
        """Yield the ids of every batch of rows in which one may have changed."""
        for at in range(0, len(keys), _ROWS_AT_ONCE):
            batch = keys[at : at + _ROWS_AT_ONCE]
            expected = list(map(self._exact.get, batch, map(self._stored_exact.get, batch)))
            if len(batch) < 4 or not have_bytes(list(map(self._loaded.__getitem__, batch)), expected):
                yield from batch

    @property
    def version(self) -> object:
        return self._captures_made, len(self._removed), added_ids(self.table)

    def watch_every_row(self) -> None:
        list(self.table.values())  # Accessing a row loads and watches it.

    def release_unreferenced(self) -> None:
        """Stop watching the rows that only the Table refers to. A row is watched again when it is next accessed."""
        for key in list(self._watched):
            if key not in self._loaded or is_unreferenced(self._loaded, key):
                del self._watched[key]

    def losses(self) -> Iterator[Loss]:
        for key, row in self._rows.items():
            yield from _new_losses(row, _NOTHING, (*self.key_path, key))

    def as_json(self) -> Raw:
        """Return the rows as of the last poll."""
        if not (self._rows or self._deleted):
            return Raw(self.stored.json)
        rows: dict[str, Json] = {key: Raw(raw) for key, raw in self.stored.rows.items() if key not in self._deleted}
        return Raw(encode(rows | {key: row.value for key, row in self._rows.items() if row.value is not ABSENT}))

    def _last(self, key: str) -> Capture:
        if key in self._rows:
            return self._rows[key]
        return self.stored.capture(key) if key in self.stored.rows and key not in self._deleted else _NOTHING


class Tracker:
    """Finds the changes to one live world. `initial` is the world as it was when the tracker was made."""

    def __init__(self, state: object, codec: Codec, cache: StartCache) -> None:
        self.state = state
        """The live world. It may be replaced between polls."""
        self.by_bytes = False
        """Whether a row whose JSON is the same counts as unchanged. It is quicker, and misses some losses."""
        self.sorts_rows = False
        """Whether a Table's changes are listed by id, with new rows last, and not in the order of access."""
        self._codec = codec
        self._tables: list[_TableTracker] = []
        self._table_ids: list[int] | None = None
        self._polls = 0
        self._tracked_ids: set[int] = set()
        self._skeleton_bytes: bytes | None = None
        self._captures_made = 0
        self._shortcuts = uses_shortcuts()
        cache = cache if self._shortcuts else StartCache()

        found, detached = PollResult(), Detached()
        self._snapshot = snapshot_of(state, cache.snapshot) if codec.plain and self._shortcuts else None
        cache.snapshot = self._snapshot
        if self._snapshot:
            self._skeleton = _NOTHING._replace(value=self._snapshot.value)
            cache_key: list[object] = [self._snapshot]
        else:
            self._skeleton = _recapture(codec, state, cache.skeleton or _NOTHING, detached)
            found.losses += self._skeleton.losses
            self._track(_locate(detached, self._skeleton), found)
            if not (detached.tables or found.losses):
                cache.skeleton = self._skeleton
            cache_key = [self._skeleton.raw, *(table.stored for table in self._tables), encode(found.changes)]
        if cache.world is None or cache.world[0] != cache_key:
            cache.world = cache_key, InitialWorld(self._as_json())
        self.initial, self.initial_losses = cache.world[1], found.losses

    @property
    def version(self) -> object:
        """A value that differs after any change that a poll met, even one that makes no patch, such as a reordering."""
        return self._captures_made, [table.version for table in self._tables]

    @property
    def watches_every_loaded_row(self) -> bool:
        return self._polls < _POLLS_BETWEEN_RELEASES or not self._tables

    @property
    def snapshot(self) -> PlainSnapshot | None:
        """A copy of the world as of the last poll, if it has held only plain JSON values so far."""
        return self._snapshot

    def restore(self, earlier: PlainSnapshot) -> None:
        """Put a plain world back as it was at an earlier `snapshot`. It must be unchanged since the last poll."""
        assert self._snapshot
        restore(self.state, self._snapshot, earlier)
        self._snapshot = earlier

    def poll(self, every_loaded_row: bool = False) -> PollResult:
        """Return what has changed since the last poll, and which of it would not survive a round trip through JSON.

        With `every_loaded_row`, the rows that are no longer watched are compared too.
        """
        if last := self._snapshot:
            self._snapshot = snapshot_of(self.state, last)
            self._captures_made += self._snapshot is not last
            if self._snapshot:
                return PollResult(diff(last.value, self._snapshot.value))
            self._skeleton = _NOTHING._replace(value=last.value)  # No longer plain JSON, so use the codec from now on.
        return self._poll_skeleton(every_loaded_row)

    def _poll_skeleton(self, every_loaded_row: bool) -> PollResult:
        last_bytes, self._skeleton_bytes = self._skeleton_bytes, self._exact_skeleton()
        if last_bytes and self._skeleton_bytes == last_bytes:
            return self._poll_tables(PollResult(), every_loaded_row)
        detached, last = Detached(), self._skeleton
        now = _recapture(self._codec, self.state, last, detached)
        self._captures_made += now is not last
        last_ids, self._table_ids = self._table_ids, [id(table) for table, _ in detached.tables.values()]
        if now is last and self._table_ids == last_ids:  # As after most calls: only rows can have changed.
            return self._poll_tables(PollResult(), every_loaded_row)
        found = PollResult(diff(last.value, now.value), list(_new_losses(now, last, ())))
        tables = _locate(detached, now)
        # Reordering a list can remove and re-add a marker that ends up where it was.
        if not now.raw or (self._is_tracking(tables) and not detached.occurs_in(found.changes)):
            self._skeleton = now
            return self._poll_tables(found, every_loaded_row)
        # A whole Table was replaced or moved, which is rare enough to compare everything.
        before = decode(self._as_json())
        self._captures_made += 1
        reported = {loss for table in self._tables for loss in table.losses()}
        self._skeleton = now
        self._track(tables, found)
        losses = [loss for loss in found.losses if loss not in reported]
        return PollResult(diff(before, decode(self._as_json())), losses)

    def _exact_skeleton(self) -> bytes | None:
        """Return bytes that change whenever the skeleton's JSON may, or None if there are none."""
        is_possible = self._shortcuts and not self._codec.has_own_serializer
        return object_bytes(self.state, self._tracked_ids) if is_possible else None

    def _poll_tables(self, found: PollResult, every_loaded_row: bool) -> PollResult:
        self._polls += 1
        for table in self._tables:
            if not self._shortcuts:
                table.watch_every_row()
            table.poll(found, every_loaded_row, self.by_bytes, self.sorts_rows)
        if self._shortcuts and self._polls % _POLLS_BETWEEN_RELEASES == 0:
            for table in self._tables:
                table.release_unreferenced()
        return found

    def _is_tracking(self, tables: list[_LocatedTable]) -> bool:
        """Return True if these are the Tables already tracked, at the same paths."""
        return [(at, id(table)) for at, table, _ in tables] == [(own.key_path, id(own.table)) for own in self._tables]

    def _track(self, tables: list[_LocatedTable], found: PollResult) -> None:
        """Track these Tables instead, and add to `found` how they differ from their stored rows."""
        self._tables = [_TableTracker(*table, self._shortcuts) for table in tables]
        self._tracked_ids = {id(table) for _, table, _ in tables}
        self._skeleton_bytes = self._exact_skeleton()
        for table in self._tables:
            if table.stored.rows and table.stored.codec.kind != table.codec.kind:
                table.watch_every_row()  # The rows were validated as another type than State declares.
            table.poll(found)

    def _as_json(self) -> bytes:
        """Return the whole world as of the last poll."""
        filled = (Change("replace", pointer(table.key_path), table.as_json()) for table in self._tables)
        return encode(None if self._skeleton.value is ABSENT else apply(self._skeleton.value, filled))


def _locate(detached: Detached, skeleton: Capture) -> list[_LocatedTable]:
    return [(key_path, *detached.tables[marker]) for marker, key_path in detached.locate(skeleton.value).items()]
