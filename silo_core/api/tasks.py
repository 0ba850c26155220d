"""`env.tasks`: the tasks in an environment's `tasks/` folder."""

import builtins
from collections.abc import Sequence
from pathlib import Path

from silo_core.authoring.answer_schema import compiled
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.values import Json
from silo_core.project.task_writing import add_task, remove_task, update_task
from silo_core.project.tasks import Task, read_task, read_tasks
from silo_core.project.writing import as_json


class Tasks:
    """Reads and writes an environment's tasks. Available as `env.tasks`.

    Example:
        >>> [task.id for task in env.tasks.list()]
        ['TASK-001', 'TASK-002']
        >>> env.tasks.problems()
        []
    """

    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self, tag: str | None = None) -> builtins.list[Task]:
        """Return the tasks that can be read. `problems` reports the others.

        Args:
            tag: Return only the tasks that have this tag.

        Example:
            >>> file = env.tasks.update("TASK-002", tags=["train"])
            >>> [task.id for task in env.tasks.list(tag="train")]
            ['TASK-002']
        """
        return [entry.parse() for entry in read_tasks(self._environment).tagged(tag)]

    def problems(self) -> Sequence[Problem]:
        """Return a Problem for each task file or line that is unreadable or repeats an id."""
        return [*read_tasks(self._environment).problems]

    def show(self, id: str) -> Task:
        """Return one task. `get` is another name for this method.

        Args:
            id: The task's id.

        Example:
            >>> env.tasks.show("TASK-002").params
            {'days': 30}
        """
        return read_task(self._environment, id)

    get = show

    def add(
        self,
        id: str,
        *,
        title: str,
        instruction: str,
        verifier: str,
        difficulty: str = "",
        params: Json = None,
        tags: Sequence[str] = (),
        allowed_tools: Sequence[str] | None = None,
        initial_changes: Sequence[Json] = (),
        simulated_user: Json = None,
        answer_schema: Json = None,
    ) -> Path:
        """Write a new task as `tasks/<id>.json`, and return the file. Never overwrites.

        Args:
            id: The task's id.
            title: A short name for lists.
            instruction: What the agent is asked to do.
            verifier: The id of the verifier that grades it, which need not exist yet.
            difficulty: An optional label, such as "easy".
            params: JSON for the verifier, which reads it as `context.task.params`.
            tags: Labels, by which `--tag` selects tasks.
            allowed_tools: The names of the only tools that the agent gets. By default, all.
            initial_changes: An RFC 6902 patch that turns the environment's world into the task's.
            simulated_user: The user of a conversation, written as `simulatedUser` is in a task file.
            answer_schema: A JSON Schema for the answer, which the verifier then reads as `context.answer`.

        Example:
            >>> env.tasks.add("TASK-003", title="Tidy", instruction="Close what is resolved.", verifier="VER-003").name
            'TASK-003.json'
        """
        fields = {
            "title": title,
            "instruction": instruction,
            "verifierId": verifier,
            "difficulty": difficulty or None,
            "params": params,
            "tags": tags or None,
            "allowedTools": allowed_tools,
            "initialChanges": initial_changes or None,
            "simulatedUser": simulated_user,
            "answerSchema": _checked(answer_schema),
        }
        return add_task(self._environment, id, fields)

    def update(
        self,
        id: str,
        *,
        title: str | None = None,
        instruction: str | None = None,
        verifier: str | None = None,
        difficulty: str | None = None,
        params: Json = None,
        tags: Sequence[str] | None = None,
        allowed_tools: Sequence[str] | None = None,
        initial_changes: Sequence[Json] | None = None,
        simulated_user: Json = None,
        answer_schema: Json = None,
    ) -> Path:
        """Change the given fields of a task, and return its file. All other keys and lines are kept.

        Args:
            id: The id of an existing task.
            title: A new title.
            instruction: A new instruction.
            verifier: A new verifier id.
            difficulty: A new difficulty label.
            params: New parameters, which replace all the old ones.
            tags: New tags, which replace all the old ones.
            allowed_tools: A new list of the only tools that the agent gets.
            initial_changes: A new patch, which replaces the old one.
            simulated_user: A new `simulatedUser`, which replaces the old one.
            answer_schema: A new JSON Schema for the answer.

        Example:
            >>> file = env.tasks.update("TASK-002", params={"days": 7})
            >>> env.tasks.get("TASK-002").params
            {'days': 7}
        """
        fields = {
            "title": title,
            "instruction": instruction,
            "verifierId": verifier,
            "difficulty": difficulty,
            "params": params,
            "tags": tags,
            "allowedTools": allowed_tools,
            "initialChanges": initial_changes,
            "simulatedUser": simulated_user,
            "answerSchema": _checked(answer_schema),
        }
        return update_task(self._environment, id, fields)

    def remove(self, id: str) -> Path:
        """Delete a task's file, or its line in a `.jsonl`, and return that file. Its verifier and its runs are kept.

        Args:
            id: The id of an existing task.

        Example:
            >>> env.tasks.remove("TASK-002").exists()
            False
        """
        return remove_task(self._environment, id)


def _checked(schema: Json) -> Json:
    try:
        return None if schema is None else compiled(as_json(schema, "answer_schema_invalid", "The schema")).value
    except ValueError as error:
        raise SiloError("answer_schema_invalid", f"The answer schema is not a valid JSON Schema: {error}.") from None
