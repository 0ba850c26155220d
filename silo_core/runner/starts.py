"""The worlds that tasks start in: seeing one, and making a task of a world that a run reached."""

from pathlib import Path
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from silo_core.errors import SiloError
from silo_core.project.scaffolding import scaffold_verifier
from silo_core.project.task_writing import add_task, remove_task
from silo_core.project.tasks import Task
from silo_core.store.recording import Recording
from silo_core.workers.jobs import FitStart, ListVerifiers, StartTask
from silo_core.workers.pool import Pool


class SavedTask(NamedTuple):
    task: Task
    file: Path
    has_stub: bool
    """Whether its verifier did not exist, so that a stub was written."""


def start_of(pool: Pool, task_id: str) -> Recording:
    """Return a recording with no steps, which holds the base world and what the task's start changes."""
    return pool.run(StartTask(task_id), "Starting the task")


def save_as_task(environment: Path, task: Task, recording: Recording, step: int) -> SavedTask:
    """Write `task`, with the `initial_changes` that make it start in the world after `step`.

    Raises SiloError, and writes nothing, if it would start in another world or could not start.
    """
    with Pool(environment) as pool:
        verifiers = pool.run(ListVerifiers(), "Listing the verifiers")
        verifier = next((one for one in verifiers if one.id == task.verifier_id), None)
        if verifier and verifier.task_id not in (None, task.id):
            message = f"{verifier.id} is declared for {verifier.task_id}."
            raise SiloError("task_verifier_unresolved", f"{message} Name a new verifier, or remove its task= first.")
        task = replace(task, initial_changes=pool.run(FitStart(task, recording, step), "Starting the task"))
    file = add_task(environment, task.id, to_builtins(task))
    if verifier is None:
        try:
            scaffold_verifier(environment, task.verifier_id, task.id, task.title)
        except SiloError:
            remove_task(environment, task.id)
            raise
    return SavedTask(task, file, verifier is None)
