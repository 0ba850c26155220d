"""Adding, updating and removing tasks."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path

import msgspec

from silo_core.errors import SiloError
from silo_core.jsondata.files import parse_json, read_json
from silo_core.jsondata.limits import TASKS, TOO_MANY_TASKS
from silo_core.jsondata.values import Json, pretty
from silo_core.project.layout import check_name
from silo_core.project.task_format import (
    REQUIRED_FIELDS,
    are_tags,
    as_task,
    describe_invalid_task,
    is_json_lines,
    line_content,
    split_lines,
)
from silo_core.project.tasks import read_tasks
from silo_core.project.writing import as_json, create_file, lock_for_edit, replace_file


def add_task(environment: Path, task_id: str, fields: Mapping[str, Json]) -> Path:
    """Create a task file. `fields` uses the JSON field names, and None values are omitted."""
    with lock_for_edit(environment):
        check_name(task_id, "a task")
        found = read_tasks(environment)
        taken = {name[:-5]: name for name in found.contents if not is_json_lines(name)}
        taken |= {one.id: Path(one.problem.file or "").name for one in found.invalid}
        taken |= {entry.id: entry.file_name for entry in found.entries.values()}
        for other, name in taken.items():
            if other.lower() == task_id.lower():
                remedy = f"Choose another id, or change it with: silo task update {shlex.quote(other)}"
                raise SiloError("task_exists", f'"{other}" exists already. {remedy}', found.folder / name)
        if len(found.entries) >= TASKS:
            raise SiloError("too_many_tasks", TOO_MANY_TASKS)
        return create_file(found.folder / f"{task_id}.json", pretty(_merged({"id": task_id}, fields)))


def update_task(environment: Path, task_id: str, fields: Mapping[str, Json]) -> Path:
    with lock_for_edit(environment):
        file, line = _place_of(environment, task_id)
        if all(value is None for value in fields.values()):
            message = "There is nothing to change. Give a title, instruction, verifier, difficulty, params or tags."
            raise SiloError("usage", message)
        if not is_json_lines(file.name):
            return replace_file(file, pretty(_merged(read_json(file), fields, file)))
        lines, encoding = split_lines(file)
        old = line_content(lines[line - 1])
        try:
            existing = parse_json(old, file)
        except SiloError as error:
            raise SiloError(error.code, error.problem.message, file, line) from None
        separators = (", ", ": ") if b'"id": ' in old else (",", ":")
        new = json.dumps(_merged(existing, fields, file, line), ensure_ascii=False, separators=separators)
        # Other programs split lines at these characters.
        new = new.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
        lines[line - 1] = lines[line - 1].replace(old, new.encode())
        return _write_lines(file, lines, encoding)


def remove_task(environment: Path, task_id: str) -> Path:
    with lock_for_edit(environment):
        file, line = _place_of(environment, task_id)
        if not is_json_lines(file.name):
            file.unlink()
            return file
        lines, encoding = split_lines(file)
        mark = "\ufeff".encode()
        lines[line - 1] = mark if line == 1 and lines[0].startswith(mark) else b""
        return _write_lines(file, lines, encoding)


def _write_lines(file: Path, lines: list[bytes], encoding: str) -> Path:
    content = b"".join(lines)
    return replace_file(file, content if encoding == "utf-8" else content.decode().encode(encoding))


def _place_of(environment: Path, task_id: str) -> tuple[Path, int]:
    """Return the task's file and line. An invalid task is found too, so that it can be fixed or removed."""
    found = read_tasks(environment)
    if task_id not in found.entries and (problem := found.problem_of(task_id)) and problem.file:
        return Path(problem.file), problem.line or 1
    entry = found.entry(task_id)
    return found.folder / entry.file_name, entry.line


def _merged(existing: Json, fields: Mapping[str, Json], file: Path | None = None, line: int = 1) -> Json:
    """Return a task's JSON with `fields` applied. Raise SiloError if the result is not a valid task."""
    if not isinstance(existing, dict):
        raise SiloError("task_invalid", f"A task is one JSON object. {REQUIRED_FIELDS}", file, line)
    given = {name: value for name, value in fields.items() if value is not None}
    for name in ("title", "instruction", "verifierId"):
        if isinstance(given.get(name), str) and not given[name].strip():
            raise SiloError("task_invalid", f"The {name} is empty. {REQUIRED_FIELDS}")
    merged = as_json(existing | given, "task_invalid", "The task")
    if "tags" in given and not are_tags(merged["tags"]):
        raise SiloError("task_invalid", 'The tags must be a list of texts, such as ["train"].')
    try:
        as_task(merged)
    except msgspec.ValidationError as error:
        raise SiloError("task_invalid", describe_invalid_task(error), file, line if file else None) from None
    return merged
