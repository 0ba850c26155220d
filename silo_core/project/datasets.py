"""Finding and reading the data sets in `data/`."""

from pathlib import Path

from msgspec import Struct

from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.files import read_json
from silo_core.jsondata.values import Json, compact
from silo_core.project.layout import entries

_SUFFIXES = (".json", ".jsonl", ".ndjson")


class DatasetInfo(Struct, frozen=True):
    name: str
    file: str
    rows: int | None = None
    """The number of items in a list, or of keys in an object."""
    problem: Problem | None = None


def describe_datasets(folder: Path) -> list[DatasetInfo]:
    found = []
    for file in dataset_files(folder):
        try:
            value = read_dataset(file)
        except SiloError as error:
            found.append(DatasetInfo(file.stem, str(file), problem=error.problem))
        else:
            found.append(DatasetInfo(file.stem, str(file), len(value) if isinstance(value, list | dict) else None))
    return found


def is_json_lines(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES[1:]


def dataset_files(folder: Path) -> list[Path]:
    return entries(folder, *_SUFFIXES)


def find_dataset(folder: Path, name: str) -> Path:
    files = dataset_files(folder)
    matches = [file for file in files if name in (file.stem, file.name)]
    if len(matches) > 1:
        raise SiloError("data_duplicate", f"{matches[1].name} has the same name. Remove one of them.", matches[0])
    if matches:
        return matches[0]
    for file in entries(folder, ".csv", ".tsv"):
        if file.stem == name:
            raise SiloError("invalid_json", "Data is JSON, not CSV. Convert it to a JSON list of objects.", file, 1)
    hint = did_you_mean(name, (file.stem for file in files)) or f" Add it with: silo data add {name} --file PATH"
    raise SiloError("data_not_found", f'There is no data set "{name}".{hint}')


def read_dataset(file: Path) -> Json:
    value = read_json(file, rows=True)
    # One line of JSON Lines is also a JSON object, and only the file's name can tell them apart.
    return [value] if is_json_lines(file) and isinstance(value, dict) else value


def keyed_rows(value: Json, key: str, file: Path | str) -> dict[str, Json]:
    """Index a list of rows by their `key` field. An object that is already keyed is returned unchanged."""
    if isinstance(value, dict):
        # If value[key] is an id, the object is itself a row: it came from a JSON Lines file with one line.
        if not _is_id(value.get(key)):
            return value
        value = [value]
    if not isinstance(value, list):
        raise SiloError("data_invalid", "A table is a list of rows, or an object of rows by id.", file, 1)
    rows: dict[str, Json] = {}
    for number, row in enumerate(value, 1):
        if not isinstance(row, dict):
            raise SiloError("data_invalid", f"Row {number} is {compact(row)[:40]}. Make it an object.", file)
        if not _is_id(row.get(key)):
            message = f'Row {number} needs a string or integer "{key}". Add one, or name another field in key=.'
            raise SiloError("data_invalid", message, file)
        row_id = str(row[key])
        if row_id in rows:
            raise _duplicate(key, row_id, list(rows).index(row_id) + 1, number, file)
        rows[row_id] = row
    return rows


def check_row_ids(value: Json, file: Path | None) -> None:
    """Raise SiloError if two rows have the same `id`.

    Rows without one are allowed, since another field may be the key.
    """
    seen: dict[str, int] = {}
    for number, row in enumerate(value if isinstance(value, list) else (), 1):
        if isinstance(row, dict) and _is_id(row.get("id")):
            first = seen.setdefault(str(row["id"]), number)
            if first != number:
                raise _duplicate("id", str(row["id"]), first, number, file)


def _duplicate(key: str, row_id: str, first: int, second: int, file: Path | str | None) -> SiloError:
    return SiloError("data_duplicate_id", f'Duplicate {key} "{row_id}" in rows {first} and {second}. Change one.', file)


def _is_id(value: Json) -> bool:
    return type(value) in (str, int)
