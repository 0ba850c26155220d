"""Rows by id, at a cost that depends on the rows accessed and not on the size of the world."""

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, MutableMapping, ValuesView
from copy import deepcopy
from functools import cached_property
from itertools import chain, filterfalse, tee
from reprlib import recursive_repr
from types import MappingProxyType
from typing import Any, Generic, Self, TypeVar, get_args, overload

from msgspec import Raw
from pydantic import GetCoreSchemaHandler
from pydantic_core import PydanticCustomError, PydanticSerializationUnexpectedValue, core_schema

from silo_core.jsondata.values import decode, encode
from silo_core.world.codec import Capture, Codec, Detachable, Detached, codec_for
from silo_core.world.exact_bytes import object_bytes

Row = TypeVar("Row")
Other = TypeVar("Other")


class StoredRows:
    """Validated rows as JSON bytes. They are immutable, so any number of worlds can share them."""

    def __init__(self, rows: dict[str, bytes], codec: Codec) -> None:
        self.rows = rows
        self.codec = codec
        self.shared: dict[str, object] = {}
        """The rows for which `load` always gives the same object. Only `world/shared_worlds.py` has any."""
        self.exact: dict[str, bytes | None] = {}
        """The `object_bytes` of each row that has been captured."""
        self._captures: dict[str, Capture] = {}

    def load(self, key: str) -> Any:
        return self.codec.parse(self.rows[key])

    def capture(self, key: str) -> Capture:
        """Return the stored row as the baseline for comparisons. User code never sees it, so worlds share it."""
        if key not in self._captures:
            raw = self.rows[key]
            row = self.codec.load(raw)
            self._captures[key], self.exact[key] = Capture(raw, decode(raw), row, []), object_bytes(row)
        return self._captures[key]

    @cached_property
    def json(self) -> bytes:
        return encode({key: Raw(row) for key, row in self.rows.items()})


_NO_ROWS = StoredRows({}, codec_for(Any))


class Table(MutableMapping[str, Row], Detachable):
    """A mapping of ids to rows that behaves like a dict. `Data.table` makes one; `Table()` is an empty one.

    A row is loaded when it is first accessed, and only accessed rows are compared after a call, so a large Table
    costs no more per call than a small one. Declare it in State as `Table[Row]`.

    Unlike a dict, it may be changed within a loop over it. The loop skips rows that are deleted or added meanwhile.
    It is a Mapping but no dict, so `json.dumps` needs `dict(table)`.

    Args:
        rows: The initial rows, as a mapping or as (id, row) pairs. Ids are strings.
        **named: More rows, by id.

    Example:
        >>> from silo_core import Table
        >>> tickets = Table({"T-1": {"status": "open"}})
        >>> tickets["T-1"]["status"] = "closed"
        >>> tickets["T-2"] = {"status": "open"}
        >>> [key for key, ticket in tickets.items() if ticket["status"] == "open"]
        ['T-2']
    """

    __slots__ = ("_added", "_loaded", "_removed", "_stored", "_watched")

    def __init__(self, rows: Mapping[str, Row] | Iterable[tuple[str, Row]] = (), **named: Row) -> None:
        self._start_from(_NO_ROWS)
        self.update(rows, **named)

    def _start_from(self, stored: StoredRows) -> None:
        self._stored = stored
        self._loaded: dict[str, Row] = {}
        self._removed: set[str] = set()  # Stored ids that were deleted. One that is added again is also in _added.
        self._added: dict[str, None] = {}
        self._watched: dict[str, None] = {}  # Ids that the tracker compares after each call, as an ordered set.

    def __getitem__(self, key: str) -> Row:
        if key not in self._loaded:
            if key in self._removed:
                raise KeyError(key)
            self._loaded[key] = self._stored.load(key)
        self._watched[key] = None
        return self._loaded[key]

    def __setitem__(self, key: str, row: Row) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A Table's ids are text, and {key!r} is not. Use str({key!r}).")
        if key not in self:
            self._added[key] = None
        self._loaded[key] = row
        self._watched[key] = None

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._watched[key] = None
        self._loaded.pop(key, None)
        self._added.pop(key, None)
        if key in self._stored.rows:
            self._removed.add(key)

    def __contains__(self, key: object) -> bool:
        return key in self._loaded or (key in self._stored.rows and key not in self._removed)

    def __iter__(self) -> Iterator[str]:
        stored = filterfalse(self._removed.__contains__, self._stored.rows)
        return chain(stored, filter(self._added.__contains__, list(self._added))) if self._added else stored

    def __reversed__(self) -> Iterator[str]:
        stored = filterfalse(self._removed.__contains__, reversed(self._stored.rows))
        return chain(filter(self._added.__contains__, reversed(list(self._added))), stored)

    def __len__(self) -> int:
        return len(self._stored.rows) - len(self._removed) + len(self._added)

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Mapping):
            return NotImplemented
        if len(self) != len(other):
            return False
        keys: Iterable[str] = self
        if isinstance(other, Table) and other._stored.rows is self._stored.rows:
            keys = {*self._loaded, *other._loaded, *other._removed}
        # Comparing in lists takes the same object as equal to itself, as a dict does, even if it is NaN.
        return all(key in other and [self[key]] == [other[key]] for key in keys if key in self)

    def __or__(self, other: Mapping[str, Other]) -> "Table[Row | Other]":
        if not isinstance(other, Mapping):
            return NotImplemented
        return Table[Any]({**self, **other})

    def __ror__(self, other: Mapping[str, Other]) -> "Table[Row | Other]":
        if not isinstance(other, Mapping):
            return NotImplemented
        return Table[Any]({**other, **self})

    def __ior__(self, other: Mapping[str, Row] | Iterable[tuple[str, Row]]) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    @recursive_repr()
    def __repr__(self) -> str:
        return f"Table({dict(self)!r})" if len(self) <= 20 else f"<Table of {len(self)} rows>"

    def __copy__(self) -> "Table[Row]":
        return Table(self)

    def __deepcopy__(self, memo: dict[int, object]) -> "Table[Row]":
        duplicate: Table[Row] = table_over(self._stored)
        memo[id(self)] = duplicate
        duplicate._loaded = deepcopy(self._loaded, memo)
        duplicate._removed, duplicate._added = set(self._removed), dict(self._added)
        return duplicate

    def __reduce__(self) -> tuple[object, ...]:
        return Table, (), None, None, iter(self.items())

    @overload
    @classmethod
    def fromkeys(cls, keys: Iterable[str], /) -> "Table[Any]": ...
    @overload
    @classmethod
    def fromkeys(cls, keys: Iterable[str], row: Other, /) -> "Table[Other]": ...
    @classmethod
    def fromkeys(cls, keys: Iterable[str], row: object = None, /) -> "Table[Any]":
        """Return a Table in which each of these ids has the same row."""
        return Table(dict.fromkeys(keys, row))

    def keys(self) -> "_Keys[Row]":
        """Return a live view of the ids."""
        return _Keys(self)

    def values(self) -> "_Values[Row]":
        """Return a live view of the rows."""
        return _Values(self)

    def items(self) -> "_Items[Row]":
        """Return a live view of the (id, row) pairs."""
        return _Items(self)

    def copy(self) -> "Table[Row]":
        """Return a shallow copy. The rows are shared, as with a dict."""
        return Table(self)

    def popitem(self) -> tuple[str, Row]:
        """Remove and return the last (id, row) pair, as a dict does."""
        for key in reversed(self):
            return key, self.pop(key)
        raise KeyError("popitem(): the Table is empty")

    def clear(self) -> None:
        self._watched.update(dict.fromkeys(self))
        self._loaded.clear()
        self._added.clear()
        self._removed.update(self._stored.rows)

    def detach(self, detached: Detached | None) -> object:
        return dict(self) if detached is None else detached.add(self, self._stored.codec)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        row_type: Any = next(iter(get_args(source)), Any)
        rows, mapping = codec_for(row_type), codec_for(dict[str, row_type])

        def validate(value: object, info: core_schema.ValidationInfo) -> object:
            if type(value) is str and isinstance(detached := info.context, Detached) and value in detached.tables:
                return detached.tables[value][0]
            if isinstance(value, Table) and value._stored.codec.kind == row_type:
                return value
            if not isinstance(value, Mapping):
                raise PydanticCustomError("table_type", "Input should be a Table, or a mapping of ids to rows")
            if info.mode == "json":
                return Table(mapping.load(encode(value)))
            return Table(mapping.adapter.validate_python(dict(value)))

        def serialize(value: object, info: core_schema.SerializationInfo) -> object:
            if isinstance(value, Table) and isinstance(info.context, Detached):
                return info.context.add(value, rows)
            if not isinstance(value, Mapping):
                if isinstance(info.context, Detached):
                    return value  # Loading it back reports the wrong type, with its path.
                raise PydanticSerializationUnexpectedValue("Expected a Table")
            return mapping.adapter.dump_python(
                dict(value),
                mode="json" if info.mode_is_json() else "python",
                by_alias=info.by_alias,
                round_trip=info.round_trip,
                exclude_none=info.exclude_none,
                warnings=False,
            )

        serialization = core_schema.plain_serializer_function_ser_schema(serialize, info_arg=True)
        return core_schema.with_info_plain_validator_function(validate, serialization=serialization)


class _View(Generic[Row]):
    """What a dict's views have and the abstract ones lack."""

    __slots__ = ()
    _mapping: Table[Row]

    @property
    def mapping(self) -> MappingProxyType[str, Row]:
        return MappingProxyType(self._mapping)


class _Keys(_View[Row], KeysView[str]):
    def __reversed__(self) -> Iterator[str]:
        return reversed(self._mapping)


class _Values(_View[Row], ValuesView[Row]):
    def __iter__(self) -> Iterator[Row]:
        return map(self._mapping.__getitem__, self._mapping)

    def __reversed__(self) -> Iterator[Row]:
        return map(self._mapping.__getitem__, reversed(self._mapping))


class _Items(_View[Row], ItemsView[str, Row]):
    def __contains__(self, item: object) -> bool:
        return isinstance(item, tuple) and len(item) == 2 and super().__contains__(item)

    def __iter__(self) -> Iterator[tuple[str, Row]]:
        keys, again = tee(self._mapping)
        return zip(keys, map(self._mapping.__getitem__, again), strict=False)

    def __reversed__(self) -> Iterator[tuple[str, Row]]:
        return ((key, self._mapping[key]) for key in reversed(self._mapping))


def table_over(stored: StoredRows) -> Table[Any]:
    """Return a new Table that loads its rows from `stored`."""
    table: Table[Any] = object.__new__(Table)
    table._start_from(stored)
    return table


def internals(table: Table[Row]) -> tuple[StoredRows, dict[str, Row], set[str]]:
    """Return the stored rows, the loaded rows and the removed ids. Not a method, to keep it out of Table's API."""
    return table._stored, table._loaded, table._removed


def added_ids(table: Table[Any]) -> list[str]:
    """Return the ids that come after the stored ones, in order."""
    return list(table._added)


def watched_ids(table: Table[Any]) -> dict[str, None]:
    """Return the ids to compare after a call. The Table adds to them, and the tracker removes from them."""
    return table._watched
