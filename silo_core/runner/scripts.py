"""Following a script in today's environment, without storing anything."""

from pathlib import Path

from silo_core.project.renames import stored_task
from silo_core.project.scripts import Script
from silo_core.project.tasks import Task, read_tasks
from silo_core.scoring.grade import Grade
from silo_core.store.recording import Recording
from silo_core.workers.jobs import RunScript
from silo_core.workers.pool import Pool


def task_of(environment: Path, task_id: str, recording: Recording) -> Task:
    """Return today's task for a recording. Raises SiloError if it is gone."""
    instruction = recording.start.task.instruction if recording.start else None
    return stored_task(read_tasks(environment, only_for=task_id), task_id, instruction)


def run_script(pool: Pool, task_id: str, script: Script, *, finish: bool = True) -> Recording:
    return pool.run(RunScript(task_id, script, finish), "A call or its verifier")


def grade_of(recording: Recording) -> Grade:
    """Return the grade of a finished attempt."""
    assert recording.grade is not None
    return recording.grade
