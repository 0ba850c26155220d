"""A worker outside any pool, to see whether the process or the date changes a job's result."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from silo_core.workers.fork_server import shared_fork_server
from silo_core.workers.worker import Worker


@contextmanager
def fresh_worker(environment: Path, hash_seed: int, is_cancelled: Callable[[], bool]) -> Iterator[Worker]:
    """Give a worker that has not imported the environment yet, so that its job can move the clock first."""
    with closing(Worker(shared_fork_server(hash_seed), environment)) as worker:
        worker.is_cancelled = is_cancelled
        yield worker
