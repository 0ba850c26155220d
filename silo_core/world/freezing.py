"""Keep a State in a form from which copies are cheap to make."""

from typing import Any, NamedTuple

from silo_core.world.codec import Codec, Detached
from silo_core.world.table import StoredRows, Table, internals, table_over


class _FrozenTable(NamedTuple):
    stored: StoredRows
    codec: Codec
    removed: frozenset[str]
    written: dict[str, bytes]
    """The rows that are not as they are stored."""

    @classmethod
    def of(cls, table: Table[Any], codec: Codec) -> "_FrozenTable":
        stored, loaded, removed = internals(table)
        rows = {key: codec.dump(row) for key, row in loaded.items()}
        written = {key: raw for key, raw in rows.items() if key in removed or raw != stored.rows.get(key)}
        return cls(stored, codec, frozenset(removed), written)

    def thaw(self) -> Table[Any]:
        table = table_over(self.stored)
        for key in self.removed:
            del table[key]
        table.update({key: self.codec.load(raw) for key, raw in self.written.items()})
        return table


class FrozenWorld:
    """A State as bytes. Its Tables share their stored rows, so they cost only the rows that changed."""

    def __init__(self, state: object, codec: Codec) -> None:
        detached = Detached()
        self._codec = codec
        self._skeleton = codec.dump(state, None if codec.plain else detached)
        self._tables = [_FrozenTable.of(*found) for found in detached.tables.values()]
        self.size = len(self._skeleton) + sum(len(raw) for table in self._tables for raw in table.written.values())
        """Roughly the bytes that it keeps alive."""

    def thaw(self) -> Any:
        """Return a new State, which shares nothing mutable with any other."""
        detached = Detached()
        for table in self._tables:
            detached.add(table.thaw(), table.codec)
        return self._codec.load(self._skeleton, detached)
