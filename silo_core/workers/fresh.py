"""A job in a process that has loaded nothing yet, to see whether the process or the day changes its result."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from silo_core.workers.fork_server import shared_fork_server
from silo_core.workers.jobs import Job
from silo_core.workers.worker import Worker

T = TypeVar("T")

# Far enough to change the year, quarter, month, day, weekday, hour, minute and second.
_LATER_SECONDS = ((500 * 24 + 7) * 60 + 23) * 60 + 29


def run_in_new_process(
    environment: Path, hash_seed: int, job: Job[T], doing: str, is_cancelled: Callable[[], bool]
) -> T:
    """Not from a Pool, which would import the environment before the job could move the clock."""
    with closing(Worker(shared_fork_server(hash_seed), environment)) as worker:
        worker.is_cancelled = is_cancelled
        return worker.run(job, doing)


def advance_clock() -> None:
    """In the worker, for good. Call it before the environment is imported, whose constants may read the clock too."""
    import time_machine

    time_machine.travel(time.time() + _LATER_SECONDS).start()
