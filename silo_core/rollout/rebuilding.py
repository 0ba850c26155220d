"""Turning a recorded world back into today's State."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import ValidationError

from silo_core.authoring.codec import Codec, Detached, describe_error
from silo_core.authoring.table import StoredRows, table_over
from silo_core.errors import SiloError
from silo_core.jsondata.patch import Change, apply
from silo_core.jsondata.values import Json, Trail, decode, encode, lookup, pointer
from silo_core.record.world import InitialWorld

UNFIT = "world_unfit"


class _KnownTable(NamedTuple):
    trail: Trail
    rows: dict[str, Json]
    stored: StoredRows


class Rebuilder:
    """An initial world is validated once. After that, only the rows that differ from it are."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._tables_of = lru_cache(maxsize=4)(self._find_tables)

    def build(self, world: Json, initial: InitialWorld) -> Any:
        """A State that shares nothing with the record. Raises `world_unfit` if State cannot hold the world."""
        detached, markers = Detached(), []
        for known in self._tables_of(initial):
            rows = lookup(world, known.trail)
            if not isinstance(rows, dict):
                continue
            table = table_over(known.stored)
            if rows is not known.rows:
                for key in known.rows.keys() - rows.keys():
                    del table[key]
                for key in [key for key, row in rows.items() if row is not known.rows.get(key, known)]:
                    with _fitting(rows[key], (*known.trail, key)):
                        table[key] = known.stored.codec.load(encode(rows[key]))
            markers.append(Change("replace", pointer(known.trail), detached.add(table, known.stored.codec)))
        with _fitting(world):
            raw = initial.raw if world is initial.value and not markers else encode(apply(world, markers))
            return self._codec.load(raw, detached)

    def _find_tables(self, initial: InitialWorld) -> list[_KnownTable]:
        if self._codec.plain:
            return []
        detached = Detached()
        with _fitting(initial.value):
            state = self._codec.load(initial.raw)
            skeleton = self._codec.dump(state, detached)
        tables = []
        for marker, trail in detached.locate(decode(skeleton)).items():
            if isinstance(rows := lookup(initial.value, trail), dict):
                stored = StoredRows({key: encode(row) for key, row in rows.items()}, detached.tables[marker][1])
                tables.append(_KnownTable(trail, rows, stored))
        return tables


@contextmanager
def _fitting(value: Json, at: Trail = ()) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        trail, cause = describe_error(error.errors()[0], value)
        raise SiloError(UNFIT, f"The world does not fit State at {pointer((*at, *trail)) or '/'}: {cause}.") from None
    except Exception as error:  # From one of the author's validators.
        raise SiloError(UNFIT, f"The world does not fit State: {type(error).__name__}: {error}") from None
