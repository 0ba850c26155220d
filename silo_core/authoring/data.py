"""`Data`: loads an environment's `data/` folder into each new world."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from silo_core.errors import SiloError
from silo_core.jsondata.values import ABSENT, Json, KeyPath, decode, encode, lookup
from silo_core.project.datasets import find_dataset, keyed_rows, read_dataset
from silo_core.text import count
from silo_core.world.codec import Codec, codec_for, describe_error, is_undeclared
from silo_core.world.members import sort_sets
from silo_core.world.table import StoredRows, Table, table_over

Row = TypeVar("Row")
T = TypeVar("T")

_FAULTS_REPORTED = 5


class Data:
    """Loads data sets for `create_state`. Each call returns a fresh value, so worlds share nothing mutable.

    Args:
        file: A file beside the `data/` folder. Pass `__file__`.

    Example:
        >>> data = Data(env.path / "environment.py")
        >>> data.json("agents")[0]
        {'id': 'AGT-001', 'name': 'Rosa Iqbal', 'available': True}
    """

    def __init__(self, file: str | os.PathLike[str]) -> None:
        self._folder = Path(file).absolute().parent / "data"
        self._read: dict[tuple[object, ...], tuple[Path, tuple[int, int] | None, Any]] = {}

    def table(self, name: str, row: type[Row], key: str = "id") -> Table[Row]:
        """Load a data set as a Table of validated rows. Raises SiloError (`data_invalid`) if a row does not fit.

        A row must also come back from its own JSON unchanged, which an excluded field or a `SecretStr` does not.

        Args:
            name: The data set's name. It holds a list of rows, or an object of rows by id.
            row: The type of a row, such as a pydantic model or a dataclass.
            key: For a list, the JSON field that holds each row's id.

        Example:
            >>> class Agent(CamelModel):
            ...     id: str
            ...     name: str
            ...     available: bool
            >>> Data(env.path / "environment.py").table("agents", Agent)["AGT-002"].available
            False
        """
        codec = codec_for(row)
        return table_over(self._cached((name, codec, key), name, lambda file: _store(file, codec, key)))

    def json(self, name: str) -> Any:
        """Load a data set as plain JSON values.

        Args:
            name: The data set's name, without the extension.
        """
        return decode(self._cached((name,), name, lambda file: encode(read_dataset(file))))

    def _cached(self, key: tuple[object, ...], name: str, read: Callable[[Path], T]) -> T:
        if key not in self._read or _stamp(self._read[key][0]) != self._read[key][1]:
            file = find_dataset(self._folder, name)
            self._read[key] = (file, _stamp(file), read(file))
        value: T = self._read[key][2]
        return value


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        stat = os.stat(file)
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size


def _store(file: Path, codec: Codec, key: str) -> StoredRows:
    rows: dict[str, bytes] = {}
    faults: dict[tuple[KeyPath, str], list[str]] = {}
    for row_id, row in keyed_rows(read_dataset(file), key, file).items():
        try:
            rows[row_id] = _validated(row, codec)
        except _InvalidRow as invalid:
            for fault in invalid.args:
                faults.setdefault(fault, []).append(row_id)
    if faults:
        told = [_describe(*fault, row_ids) for fault, row_ids in list(faults.items())[:_FAULTS_REPORTED]]
        more = f" And {len(faults) - len(told):,} more." if len(faults) > len(told) else ""
        remedy = f"Fix the data, or change {getattr(codec.kind, '__name__', 'the row type')}."
        raise SiloError("data_invalid", f"{' '.join(told)}{more} {remedy}", file)
    return StoredRows(rows, codec)


def _describe(key_path: KeyPath, cause: str, row_ids: list[str]) -> str:
    others = f" and {count(len(row_ids) - 1, 'other')}" if len(row_ids) > 1 else ""
    return f'Row "{row_ids[0]}"{others}' + (f', field "{".".join(key_path)}"' if key_path else "") + f": {cause}."


class _InvalidRow(Exception):
    """Its args are a (key path, cause) pair for each error in a row."""


def _validated(row: Json, codec: Codec) -> bytes:
    raw = given = encode(row)
    if codec.plain:
        return raw
    undeclared: list[tuple[KeyPath, str]] = []
    try:
        thing = codec.adapter.validate_json(raw, extra="forbid")
    except ValidationError as strictly:
        undeclared = [describe_error(error, row) for error in strictly.errors() if is_undeclared(error)]
        try:
            thing = codec.load(raw)
        except ValidationError as error:
            raise _InvalidRow(*(describe_error(detail, row) for detail in error.errors())) from None
    raw = codec.dump(thing)
    if dropped := [fault for fault in undeclared if lookup(decode(raw), fault[0]) is ABSENT]:
        raise _InvalidRow(*((key_path, f"{cause}, so it would be dropped") for key_path, cause in dropped))
    # Worlds load the row from `raw`, which must therefore give what the data gave.
    if raw != given and (losses := codec.lost_in_rewriting(thing, given, raw)):
        raise _InvalidRow(*((loss.key_path, f"It does not survive JSON: {loss.cause}") for loss in losses))
    return encode(sort_sets(thing, decode(raw))) if codec.has_sets else raw
