"""`env.tasks`: the tasks in an environment's `tasks/` folder."""

import builtins
from collections.abc import Sequence
from pathlib import Path

from silo_core.errors import Problem
from silo_core.jsondata.values import Json
from silo_core.project.task_writing import add_task, remove_task, update_task
from silo_core.project.tasks import Task, read_tasks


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

    def list(self) -> builtins.list[Task]:
        """Return the tasks that can be read. `problems` reports the others."""
        return [*read_tasks(self._environment).tasks.values()]

    def problems(self) -> Sequence[Problem]:
        """Return a Problem for each task file that is unreadable or repeats an id."""
        return read_tasks(self._environment).problems

    def show(self, id: str) -> Task:
        """Return one task. `get` is another name for this method.

        Args:
            id: The task's id.

        Example:
            >>> env.tasks.show("TASK-002").params
            {'days': 30}
        """
        return read_tasks(self._environment).get(id)

    get = show

    def add(
        self, id: str, *, title: str, instruction: str, verifier: str, difficulty: str = "", params: Json = None
    ) -> Path:
        """Write a new task as `tasks/<id>.json`, and return the file. Never overwrites.

        Args:
            id: The task's id.
            title: A short name for lists.
            instruction: What the agent is asked to do.
            verifier: The id of the verifier that grades it, which need not exist yet.
            difficulty: An optional label, such as "easy".
            params: JSON for the verifier, which reads it as `context.task.params`.

        Example:
            >>> env.tasks.add("TASK-003", title="Tidy", instruction="Close what is resolved.", verifier="VER-003").name
            'TASK-003.json'
        """
        return add_task(self._environment, id, _fields(title, instruction, verifier, difficulty or None, params))

    def update(
        self,
        id: str,
        *,
        title: str | None = None,
        instruction: str | None = None,
        verifier: str | None = None,
        difficulty: str | None = None,
        params: Json = None,
    ) -> Path:
        """Change the given fields of a task, and return its file. All other keys are kept, even unknown ones.

        Args:
            id: The id of an existing task.
            title: A new title.
            instruction: A new instruction.
            verifier: A new verifier id.
            difficulty: A new difficulty label.
            params: New parameters, which replace all the old ones.

        Example:
            >>> file = env.tasks.update("TASK-002", params={"days": 7})
            >>> env.tasks.get("TASK-002").params
            {'days': 7}
        """
        return update_task(self._environment, id, _fields(title, instruction, verifier, difficulty, params))

    def remove(self, id: str) -> Path:
        """Delete a task, and return the path of the deleted file. Its verifier and its runs are kept.

        Args:
            id: The id of an existing task.

        Example:
            >>> env.tasks.remove("TASK-002").exists()
            False
        """
        return remove_task(self._environment, id)


def _fields(*values: Json) -> dict[str, Json]:
    return dict(zip(("title", "instruction", "verifierId", "difficulty", "params"), values, strict=True))
