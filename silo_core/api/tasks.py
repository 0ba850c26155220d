"""An environment's tasks, from Python."""

from collections.abc import Sequence
from pathlib import Path

from silo_core.errors import Problem
from silo_core.jsondata.values import Json
from silo_core.project.task_writing import add_task, remove_task, update_task
from silo_core.project.tasks import Task, read_tasks


class Tasks:
    """Each change returns the file concerned."""

    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self) -> list[Task]:
        """The tasks that can be read. `problems` says what is wrong with the rest."""
        return [*read_tasks(self._environment).tasks.values()]

    def problems(self) -> Sequence[Problem]:
        return read_tasks(self._environment).problems

    def show(self, id: str) -> Task:
        return read_tasks(self._environment).get(id)

    get = show

    def add(
        self, id: str, *, title: str, instruction: str, verifier: str, difficulty: str = "", params: Json = None
    ) -> Path:
        """Write `tasks/<id>.json`. The verifier need not exist yet. Nothing is overwritten."""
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
        """Change the fields given. The file's other keys stay, including those that Silo does not know."""
        return update_task(self._environment, id, _fields(title, instruction, verifier, difficulty, params))

    def remove(self, id: str) -> Path:
        """Its verifier and its runs stay."""
        return remove_task(self._environment, id)


def _fields(*values: Json) -> dict[str, Json]:
    return dict(zip(("title", "instruction", "verifierId", "difficulty", "params"), values, strict=True))
