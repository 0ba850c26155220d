"""Running a job in a new process, to see whether the process or the date changes its result."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from silo_core.workers.fork_server import shared_fork_server
from silo_core.workers.jobs import Job
from silo_core.workers.worker import Worker

T = TypeVar("T")


def run_in_new_process(
    environment: Path, hash_seed: int, job: Job[T], doing: str, is_cancelled: Callable[[], bool]
) -> T:
    """Run a job in a worker that has not imported the environment yet, so that the job can move the clock first."""
    with closing(Worker(shared_fork_server(hash_seed), environment)) as worker:
        worker.is_cancelled = is_cancelled
        return worker.run(job, doing)
