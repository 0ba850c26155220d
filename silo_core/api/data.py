"""An environment's data sets, from Python."""

import os
from pathlib import Path

from silo_core.jsondata.values import Json
from silo_core.project.data_writing import add_dataset, remove_dataset, update_dataset
from silo_core.project.datasets import DatasetInfo, check_row_ids, describe_datasets, find_dataset, read_dataset
from silo_core.project.layout import project_of


class Datasets:
    """Each change returns the file concerned. A relative path starts at the folder that holds `.silo`."""

    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self) -> list[DatasetInfo]:
        """A file that cannot be read is listed too, with its `problem`."""
        return describe_datasets(self._environment / "data")

    def show(self, name: str) -> Json:
        return read_dataset(find_dataset(self._environment / "data", name))

    def add(self, name: str, value: Json) -> Path:
        """Write `data/<name>.json`. Nothing is overwritten."""
        return add_dataset(self._environment, name, value)

    def add_file(self, name: str, path: str | os.PathLike[str]) -> Path:
        """Like `add`, from a file of JSON or JSON Lines."""
        return self.add(name, self._read(path))

    def update(self, name: str, value: Json) -> Path:
        """Replace the whole of a data set."""
        return update_dataset(self._environment, name, value)

    def update_file(self, name: str, path: str | os.PathLike[str]) -> Path:
        return self.update(name, self._read(path))

    def remove(self, name: str) -> Path:
        return remove_dataset(self._environment, name)

    def _read(self, path: str | os.PathLike[str]) -> Json:
        file = project_of(self._environment).root / os.path.expanduser(path)
        value = read_dataset(file)
        check_row_ids(value, file)
        return value
