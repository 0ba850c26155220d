"""Checks of the `answerSchema` of the manifest and of each task."""

from collections.abc import Iterator
from pathlib import Path

from silo_core.authoring.answer_schema import find_answer_schema, place_of_schema
from silo_core.episode.submit_answer import SUBMIT, submit_tool
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.tool_rules import schema_refusals
from silo_core.jsondata.values import encode
from silo_core.project.manifest import Manifest, read_manifest
from silo_core.project.tasks import Task, TaskFiles
from silo_core.validation.grouping import with_others


def check_answer_schemas(environment: Path, tasks: TaskFiles) -> list[Problem]:
    """Check each distinct schema once, and name the other tasks that have it."""
    try:
        manifest = read_manifest(environment)
    except SiloError:
        return []  # That is reported on its own.
    first: dict[bytes, Task] = {}
    others: dict[bytes, list[str]] = {}
    for entry in tasks.entries.values():
        if b"answerSchema" in entry.text and (task := entry.parse()).answer_schema is not None:
            first.setdefault(key := encode(task.answer_schema), task)
            others.setdefault(key, []).append(task.id)
    found = list(_problems(environment, None, manifest))
    for key, task in first.items():
        found += (with_others(problem, others[key][1:]) for problem in _problems(environment, task, manifest))
    return found


def _problems(environment: Path, task: Task | None, manifest: Manifest) -> Iterator[Problem]:
    try:
        schema = find_answer_schema(environment, task, manifest)
    except SiloError as error:
        yield error.problem
        return
    for refusal in schema_refusals(SUBMIT, submit_tool(schema).input_schema) if schema else ():
        owner, file, line = place_of_schema(environment, task)
        message = f"Models get the answerSchema of {owner} as an argument of {SUBMIT}. {refusal}"
        yield Problem("answer_schema_refused", message, str(file), line, level="warning")
