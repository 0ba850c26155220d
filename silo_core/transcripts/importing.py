"""Replay conversations in an environment, and store them as runs."""

from pathlib import Path

from silo_core.errors import SiloError
from silo_core.project.manifest import require_python
from silo_core.project.tasks import read_tasks
from silo_core.runner.launching import store_script
from silo_core.store.run import Run
from silo_core.transcripts.reading import read_transcripts
from silo_core.workers.pool import Pool


def import_transcripts(environment: Path, file: Path, task_id: str | None = None) -> list[Run]:
    """Replay and store each conversation in `file`. `task_id` is the default for those without a "taskId"."""
    require_python(environment)
    tasks, planned = read_tasks(environment), []
    for number, named, script in read_transcripts(file):
        if (chosen := named or task_id) is None:
            message = f'Conversation {number} has no "taskId". Add one, or pass --task.'
            raise SiloError("task_missing", message, file)
        try:
            planned.append((tasks.get(chosen).id, script, f"import:{file.stem}#{number}"))
        except SiloError as error:
            raise SiloError(error.code, f"Conversation {number}: {error.message}", file) from None
    with Pool(environment) as pool:
        return [store_script(pool, *one) for one in planned]
