"""`env.data`: the data sets in an environment's `data/` folder."""

import builtins
import os
from pathlib import Path

from silo_core.jsondata.values import Json
from silo_core.project.data_writing import add_dataset, remove_dataset, update_dataset
from silo_core.project.datasets import DatasetInfo, check_row_ids, describe_datasets, find_dataset, read_dataset
from silo_core.project.layout import project_of


class Datasets:
    """Reads and writes an environment's data sets. Available as `env.data`.

    Example:
        >>> [(found.name, found.rows) for found in env.data.list()]
        [('agents', 2), ('tickets', 4)]
    """

    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self) -> builtins.list[DatasetInfo]:
        """Return a summary of each data set. An unreadable file is included, with its `problem`."""
        return describe_datasets(self._environment / "data")

    def show(self, name: str) -> Json:
        """Return the contents of a data set.

        Args:
            name: The data set's name, without the extension.

        Example:
            >>> env.data.show("agents")[0]["name"]
            'Rosa Iqbal'
        """
        return read_dataset(find_dataset(self._environment / "data", name))

    def add(self, name: str, value: Json) -> Path:
        """Write a new data set as `data/<name>.json`, and return the file. Never overwrites.

        Args:
            name: The data set's name, without the extension.
            value: Its contents: any JSON value.

        Example:
            >>> env.data.add("queues", [{"id": "billing"}]).name
            'queues.json'
        """
        return add_dataset(self._environment, name, value)

    def add_file(self, name: str, path: str | os.PathLike[str]) -> Path:
        """Write a new data set from a file, and return the new file. Never overwrites.

        Args:
            name: The data set's name, without the extension.
            path: A JSON or JSON Lines file. A relative path starts at the folder that holds `.silo`.

        Example:
            >>> env.data.add_file("staff", env.path / "data/agents.json").name
            'staff.json'
        """
        return self.add(name, self._read(path))

    def update(self, name: str, value: Json) -> Path:
        """Replace the whole contents of a data set, and return its file.

        Args:
            name: The name of an existing data set.
            value: Its new contents: any JSON value.

        Example:
            >>> file = env.data.update("agents", [])
            >>> env.data.show("agents")
            []
        """
        return update_dataset(self._environment, name, value)

    def update_file(self, name: str, path: str | os.PathLike[str]) -> Path:
        """Replace the whole contents of a data set from a file, and return the data set's file.

        Args:
            name: The name of an existing data set.
            path: A JSON or JSON Lines file. A relative path starts at the folder that holds `.silo`.

        Example:
            >>> file = env.data.add("staff", [])
            >>> file = env.data.update_file("staff", env.path / "data/agents.json")
            >>> len(env.data.show("staff"))
            2
        """
        return self.update(name, self._read(path))

    def remove(self, name: str) -> Path:
        """Delete a data set, and return the path of the deleted file.

        Args:
            name: The name of an existing data set.

        Example:
            >>> env.data.remove("agents").exists()
            False
        """
        return remove_dataset(self._environment, name)

    def _read(self, path: str | os.PathLike[str]) -> Json:
        file = project_of(self._environment).root / os.path.expanduser(path)
        value = read_dataset(file)
        check_row_ids(value, file)
        return value
