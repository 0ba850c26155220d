"""Trying a line of Python against a run's worlds."""

from silo_core.errors import SiloError
from silo_core.project.tasks import Task
from silo_core.store.recording import Recording
from silo_core.workers.jobs import Evaluate, ExpressionResult
from silo_core.workers.pool import Pool


def evaluate(pool: Pool, source: str, task: Task, recording: Recording, step: int) -> ExpressionResult:
    """Evaluate `source`, with `final` as the world after `step`, in a worker that is then thrown away."""
    try:
        with pool.lease() as worker:
            worker.reusable = False
            return worker.run(Evaluate(source, task, recording, step), "The expression")
    except SiloError as error:
        return ExpressionResult(error.message, is_error=True)
