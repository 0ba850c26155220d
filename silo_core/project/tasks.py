"""Reading `tasks/*.json`, and `policy.md`, which the agent is given with every task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, json

from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.files import decode_text, read_as
from silo_core.jsondata.source_lines import line_of
from silo_core.project.layout import entries

_Text = Annotated[str, Meta(min_length=1)]
REQUIRED_FIELDS = "A task needs id, title, instruction and verifierId, as text."


class Task(Struct, frozen=True, rename="camel", omit_defaults=True):
    """What an agent is asked to do, as read from `tasks/<id>.json`.

    Attributes:
        id: The task's id, unique in its environment.
        title: A short name for lists.
        instruction: The only part that the agent sees.
        verifier_id: The id of the verifier that grades it.
        difficulty: An optional label, such as "easy".
        params: Any JSON. The verifier reads it as `context.task.params`.
        tags: Labels, by which `--tag` selects tasks.
        allowed_tools: The names of the only tools that the agent gets, or None for all.
        initial_changes: An RFC 6902 patch that turns the environment's world into the one that this task starts in.

    Example:
        >>> env.tasks.get("TASK-001").verifier_id
        'VER-001'
    """

    id: _Text
    title: _Text
    instruction: _Text
    verifier_id: _Text
    difficulty: str = ""
    params: Any = {}
    tags: list[str] = []
    allowed_tools: list[str] | None = None
    initial_changes: list[Any] = []


def copy_task(task: Task) -> Task:
    """Return a deep copy of `task`, which shares nothing mutable with it."""
    return json.decode(json.encode(task), type=Task)


@dataclass
class TaskFiles:
    """An environment's valid tasks, and the problems in its other task files."""

    tasks: dict[str, Task] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    ambiguous: dict[str, Problem] = field(default_factory=dict)

    def get(self, task_id: str) -> Task:
        if task_id in self.ambiguous:
            raise SiloError.of(self.ambiguous[task_id])
        if task_id in self.tasks:
            return self.tasks[task_id]
        for problem in self.problems:
            if Path(problem.file or "").stem == task_id:
                raise SiloError.of(problem)
        hint = did_you_mean(task_id, self.tasks) or " Add one with: silo task add"
        unread = f" It may be in a file that cannot be read: {self.problems[0]}" if self.problems else ""
        raise SiloError("task_not_found", f'There is no task "{task_id}".{hint}{unread}')

    def locate(self, task_id: str, *key_path: str) -> tuple[Path | None, int | None]:
        """Return the file of a task, and the line of the task or of one of its values."""
        if (file := self.files.get(task_id)) is None:
            return None, None
        return file, line_of(decode_text(file.read_bytes(), file), key_path) if key_path else 1

    def choose(self, task_ids: Sequence[str]) -> list[str]:
        """Return `task_ids` without duplicates, or every task's id if it is empty.

        Raise SiloError if a selected task is invalid, since skipping it would make the results look complete.
        """
        if self.problems and not task_ids:
            raise SiloError.of(self.problems[0])
        return [self.get(task_id).id for task_id in dict.fromkeys(task_ids or self.tasks)]


def read_tasks(environment: Path) -> TaskFiles:
    found = TaskFiles()
    for file in entries(environment / "tasks", ".json"):
        try:
            task = read_as(file, Task, "task_invalid", REQUIRED_FIELDS)
        except SiloError as error:
            found.problems.append(error.problem)
            continue
        if task.id in found.tasks:
            message = f'The task id "{task.id}" is also in {found.files[task.id].name}. Give one of them another id.'
            found.ambiguous[task.id] = Problem("task_duplicate", message, str(file), 1)
            found.problems.append(found.ambiguous[task.id])
        else:
            found.tasks[task.id], found.files[task.id] = task, file
    return found


def read_policy(environment: Path) -> str:
    file = environment / "policy.md"
    return decode_text(file.read_bytes(), file) if file.is_file() else ""
