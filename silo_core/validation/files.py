"""Checks of the manifest, the data, the tasks and the cases, which need no code to run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.files import decode_text
from silo_core.project.datasets import dataset_files, find_dataset, keyed_rows, read_dataset
from silo_core.project.judgements import Judgements
from silo_core.project.layout import MANIFEST, entries
from silo_core.project.manifest import require_python
from silo_core.project.task_format import is_json_lines
from silo_core.project.task_index import list_task_folder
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


def check_judge(environment: Path) -> list[Problem]:
    """Report a `judge` of another shape in the manifest, and the lines of `judgements.jsonl` that are skipped."""
    stored = Judgements(environment)
    if isinstance(stored.judge, Problem):  # Without a judge, a file of that name is not Silo's.
        return [replace(stored.judge, level="warning")] if stored.judge.code == "judge_ignored" else []
    return stored.problems()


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
    found = [*tasks.problems, *_ignored_keys(tasks), *_ignored_files(tasks)]
    if not (tasks.entries or tasks.problems):
        message = "The environment has no task. Add one with: silo task add"
        found.append(Problem("no_tasks", message, level="warning"))
    try:
        read_policy(environment)
    except SiloError as error:
        found.append(error.problem)
    except OSError as error:
        found.append(SiloError.from_os(error).problem)
    return found


def _ignored_keys(tasks: TaskFiles) -> Iterator[Problem]:
    """Yield a warning for each key that is ignored, once for each file."""
    for name, (valid, _) in tasks.contents.items():
        lines_by_key = defaultdict(list)
        for entry in valid:
            for key in entry.ignored_keys:
                lines_by_key[key].append(entry.line)
        for key, lines in lines_by_key.items():
            if key == "tags":
                code, message = "task_tags_ignored", '"tags" is ignored, because it is not a list of texts.'
                message += ' Write it as ["train", "refund"].'
            else:
                code, message = "task_unknown_key", f'A task has no "{key}", so it is ignored.'
                message += ' Values for the verifier go in "params".' + did_you_mean(key, Task.__struct_encode_fields__)
            if len(lines) > 1:
                message += f" It is on {len(lines):,} lines of this file."
            file = tasks.folder / name
            line = lines[0] if is_json_lines(name) else _line_of_key(file, key)
            yield Problem(code, message, str(file), line, None, "warning")


def _ignored_files(tasks: TaskFiles) -> Iterator[Problem]:
    for name in list_task_folder(tasks.folder).not_json:
        if name == "__pycache__" or any(tasks.contents.get(name, ())):
            continue
        if (tasks.folder / name).is_dir():
            message = "Folders in tasks/ are not read. If this one holds tasks, move them up into tasks/."
        elif is_json_lines(name):
            message = 'No line has a "verifierId", so this file is not read. If its lines are tasks, give each one.'
        else:
            message = "Only .json and .jsonl files are read as tasks. If this file holds tasks, convert it."
        yield Problem("task_file_ignored", message, str(tasks.folder / name), level="info")


def check_case_folders(environment: Path) -> list[Problem]:
    message = "Folders in cases/ are not read. If this one holds cases, move them up into cases/."
    folders = [entry for entry in entries(environment / "cases") if entry.is_dir() and entry.name != "__pycache__"]
    return [Problem("case_file_ignored", message, str(folder), level="info") for folder in folders]


def _line_of_key(file: Path, key: str) -> int:
    text = decode_text(file.read_bytes(), file)
    match = re.search(rf'"{re.escape(key)}"\s*:', text)
    return text.count("\n", 0, match.start()) + 1 if match else 1
