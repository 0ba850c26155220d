"""Adding, replacing and removing data sets."""

from pathlib import Path

from silo_core.errors import SiloError
from silo_core.jsondata.values import Json, encode, pretty
from silo_core.project.datasets import check_row_ids, dataset_files, find_dataset, is_json_lines
from silo_core.project.layout import check_name
from silo_core.project.writing import as_json, create_file, lock_for_edit, replace_file


def add_dataset(environment: Path, name: str, value: object) -> Path:
    with lock_for_edit(environment):
        check_name(name, "a data set")
        for file in dataset_files(environment / "data"):
            if file.stem.lower() == name.lower():
                message = f'The data set "{file.stem}" exists already. To replace it: silo data update {file.stem}'
                raise SiloError("data_exists", message, file)
        return create_file(environment / "data" / f"{name}.json", pretty(_validated(name, value)))


def update_dataset(environment: Path, name: str, value: object) -> Path:
    with lock_for_edit(environment):
        file, rows = find_dataset(environment / "data", name), _validated(name, value)
        if not is_json_lines(file):
            return replace_file(file, pretty(rows))
        if not (isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)):
            message = "JSON Lines holds one or more objects. For other data, remove this data set and add it again."
            raise SiloError("data_invalid", message, file)
        return replace_file(file, b"".join(encode(row) + b"\n" for row in rows))


def remove_dataset(environment: Path, name: str) -> Path:
    with lock_for_edit(environment):
        file = find_dataset(environment / "data", name)
        file.unlink()
        return file


def _validated(name: str, value: object) -> Json:
    plain = as_json(value, "data_invalid", f'The data for "{name}"')
    check_row_ids(plain, None)
    return plain
