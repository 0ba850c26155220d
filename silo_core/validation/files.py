"""Checks of the manifest, the data and the tasks, which need no code to run."""

import re
from collections.abc import Mapping
from pathlib import Path

from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.files import decode_text, read_json
from silo_core.project.datasets import dataset_files, find_dataset, keyed_rows, read_dataset
from silo_core.project.layout import MANIFEST, entries
from silo_core.project.manifest import require_python
from silo_core.project.tasks import Task, TaskFiles, read_policy


def check_manifest(environment: Path) -> list[Problem]:
    """Check the manifest. Raises SiloError for a TypeScript environment, which cannot be validated."""
    try:
        manifest = require_python(environment)
    except SiloError as error:
        if error.code == "environment_typescript":
            raise
        return [error.problem]
    if manifest.name == environment.name:
        return []
    file = environment / MANIFEST
    message = f'The manifest says "{manifest.name}", but the folder is "{environment.name}". Make them the same.'
    return [Problem("manifest_name_mismatch", message, str(file), _line_of_key(file, "name"))]


def check_data(environment: Path, keys: Mapping[str, str | None]) -> list[Problem]:
    """Check the data files. `keys` gives the id field of each one that the code reads, or None if it has none."""
    folder, found = environment / "data", []
    for file in entries(folder, ".csv", ".tsv"):
        try:
            used = find_dataset(folder, file.stem)
            message = f"Data is JSON, so this file is not read and {used.name} is. Move it out of data/."
            found.append(Problem("data_ignored", message, str(file), level="warning"))
        except SiloError as error:
            found.append(error.problem)
    for file in dataset_files(folder):
        try:
            _check_ids(file, keys.get(file.stem, keys.get(file.name, "id")))
            find_dataset(folder, file.stem)
        except SiloError as error:
            found.append(error.problem)
    return found


def _check_ids(file: Path, key: str | None) -> None:
    rows = read_dataset(file)
    if key is None or not isinstance(rows, list):
        return
    try:
        keyed_rows(rows, key, file)
    except SiloError as error:
        if error.code == "data_duplicate_id":  # A list need not be a table, so rows without ids are no fault here.
            raise


def check_tasks(environment: Path, tasks: TaskFiles) -> list[Problem]:
    found = list(tasks.problems)
    files = entries(environment / "tasks", ".json")
    if not files:
        message = "The environment has no task. Add one with: silo task add"
        found.append(Problem("no_tasks", message, level="warning"))
    for file in files:
        try:
            found += _unknown_keys(file)
        except SiloError as error:
            found.append(error.problem)
    try:
        read_policy(environment)
    except SiloError as error:
        found.append(error.problem)
    except OSError as error:
        found.append(SiloError.from_os(error).problem)
    return found


def _unknown_keys(file: Path) -> list[Problem]:
    task, known, found = read_json(file), Task.__struct_encode_fields__, []
    for key in task if isinstance(task, dict) else ():
        if key not in known:
            message = f'A task has no "{key}", so it is ignored. Values for the verifier go in "params".'
            line = _line_of_key(file, key)
            found.append(
                Problem("task_unknown_key", message + did_you_mean(key, known), str(file), line, None, "warning")
            )
    return found


def _line_of_key(file: Path, key: str) -> int:
    text = decode_text(file.read_bytes(), file)
    match = re.search(rf'"{re.escape(key)}"\s*:', text)
    return text.count("\n", 0, match.start()) + 1 if match else 1
