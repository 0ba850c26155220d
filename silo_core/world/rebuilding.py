"""Turning a recorded world back into today's State."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import ValidationError

from silo_core.errors import SiloError
from silo_core.jsondata.patch import Change, apply
from silo_core.jsondata.values import Json, KeyPath, decode, encode, lookup, pointer
from silo_core.world.codec import Codec, Detached, describe_error
from silo_core.world.initial import InitialWorld
from silo_core.world.plain_copies import PlainCopies
from silo_core.world.table import StoredRows, Table, table_over

UNFIT = "world_unfit"
_MANY_CHANGED = 50


class _KnownTable(NamedTuple):
    key_path: KeyPath
    rows: dict[str, Json]
    stored: StoredRows
    validated: dict[str, tuple[Json, bytes]]
    """The last changed row seen under each id, if it fitted."""

    def holding(self, rows: dict[str, Json]) -> Table[Any]:
        if rows is self.rows:
            return table_over(self.stored)
        changed = [key for key, row in rows.items() if row is not self.rows.get(key, self)]
        if len(changed) > _MANY_CHANGED:
            # A long run is graded at every step, and nearly all of these rows are as they were a step ago.
            table = table_over(
                StoredRows(
                    self.stored.rows | {key: self._validate(key, rows[key]) for key in changed}, self.stored.codec
                )
            )
        else:
            table = table_over(self.stored)
            for key in changed:
                table[key] = self._load(key, rows[key])
        for key in self.rows.keys() - rows.keys():
            del table[key]
        return table

    def _load(self, key: str, row: Json) -> Any:
        with _fitting(row, (*self.key_path, key)):
            return self.stored.codec.load(encode(row))

    def _validate(self, key: str, row: Json) -> bytes:
        if key not in self.validated or self.validated[key][0] is not row:
            self._load(key, row)
            self.validated[key] = row, encode(row)
        return self.validated[key][1]


class Rebuilder:
    """An initial world is validated once. After that, only the rows that differ from it are."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._tables_of = lru_cache(maxsize=4)(self._find_tables)
        self._copies_of = lru_cache(maxsize=2)(lambda initial: PlainCopies(initial.value))

    def build(self, world: Json, initial: InitialWorld) -> Any:
        """A State that shares nothing with the record. Raises `world_unfit` if State cannot hold the world."""
        if self._codec.plain:
            return self._copies_of(initial).of(world)
        detached, markers = Detached(), []
        for known in self._tables_of(initial):
            rows = lookup(world, known.key_path)
            if not isinstance(rows, dict):
                continue
            markers.append(
                Change("replace", pointer(known.key_path), detached.add(known.holding(rows), known.stored.codec))
            )
        with _fitting(world):
            raw = initial.raw if world is initial.value and not markers else encode(apply(world, markers))
            return self._codec.load(raw, detached)

    def _find_tables(self, initial: InitialWorld) -> list[_KnownTable]:
        detached = Detached()
        with _fitting(initial.value):
            state = self._codec.load(initial.raw)
            skeleton = self._codec.dump(state, detached)
        tables = []
        for marker, key_path in detached.locate(decode(skeleton)).items():
            if isinstance(rows := lookup(initial.value, key_path), dict):
                stored = StoredRows({key: encode(row) for key, row in rows.items()}, detached.tables[marker][1])
                tables.append(_KnownTable(key_path, rows, stored, {}))
        return tables


@contextmanager
def _fitting(value: Json, at: KeyPath = ()) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        key_path, cause = describe_error(error.errors()[0], value)
        raise SiloError(
            UNFIT, f"The world does not fit State at {pointer((*at, *key_path)) or '/'}: {cause}."
        ) from None
    except Exception as error:  # From one of the author's validators.
        raise SiloError(UNFIT, f"The world does not fit State: {type(error).__name__}: {error}") from None
