"""Adding, lock_for_edit and removing tasks."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from silo_core.errors import SiloError
from silo_core.jsondata.files import read_json
from silo_core.jsondata.values import Json, pretty
from silo_core.project.layout import check_name, entries
from silo_core.project.tasks import REQUIRED_FIELDS, Task, read_tasks
from silo_core.project.writing import as_json, create_file, lock_for_edit, replace_file


def add_task(environment: Path, task_id: str, fields: Mapping[str, Json]) -> Path:
    """Create a task file. `fields` uses the JSON field names, and None values are omitted."""
    with lock_for_edit(environment):
        check_name(task_id, "a task")
        taken = {file.stem: file for file in entries(environment / "tasks", ".json")} | read_tasks(environment).files
        for other, file in taken.items():
            if other.lower() == task_id.lower():
                message = f'"{other}" exists already. Choose another id, or change it with: silo task update {other}'
                raise SiloError("task_exists", message, file)
        return create_file(environment / "tasks" / f"{task_id}.json", _merged_content({"id": task_id}, fields, None))


def update_task(environment: Path, task_id: str, fields: Mapping[str, Json]) -> Path:
    with lock_for_edit(environment):
        file = _file_of(environment, task_id)
        if all(value is None for value in fields.values()):
            message = "There is nothing to change. Give a title, instruction, verifier, difficulty or params."
            raise SiloError("usage", message)
        existing = read_json(file)
        if not isinstance(existing, dict):
            raise SiloError("task_invalid", f"A task is one JSON object. {REQUIRED_FIELDS}", file, 1)
        return replace_file(file, _merged_content(existing, fields, file))


def remove_task(environment: Path, task_id: str) -> Path:
    with lock_for_edit(environment):
        file = _file_of(environment, task_id)
        file.unlink()
        return file


def _file_of(environment: Path, task_id: str) -> Path:
    """Return the task's file. An invalid task is found by its file name, so that it can be fixed or removed."""
    found = read_tasks(environment)
    if task_id not in found.tasks:
        for problem in found.problems:
            if problem.file and Path(problem.file).stem == task_id:
                return Path(problem.file)
    return found.files[found.get(task_id).id]


def _merged_content(existing: dict[str, Json], fields: Mapping[str, Json], file: Path | None) -> bytes:
    """Return the task file's content with `fields` applied. Raise SiloError if the result is not a valid task."""
    given = {name: value for name, value in fields.items() if value is not None}
    for name in ("title", "instruction", "verifierId"):
        if isinstance(given.get(name), str) and not given[name].strip():
            raise SiloError("task_invalid", f"The {name} is empty. {REQUIRED_FIELDS}")
    merged = as_json(existing | given, "task_invalid", "The task")
    try:
        msgspec.convert(merged, Task)
    except msgspec.ValidationError as error:
        raise SiloError("task_invalid", f"{error}. {REQUIRED_FIELDS}", file) from None
    return pretty(merged)
