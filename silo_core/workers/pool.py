"""A pool of workers that have loaded one environment."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import TypeVar

from silo_core.errors import Problem
from silo_core.project.manifest import entrypoint_of
from silo_core.workers.fork_server import shared_fork_server
from silo_core.workers.jobs import Job, Load
from silo_core.workers.worker import Cancelled, Worker

T = TypeVar("T")


class Pool:
    """Lends workers, and keeps the reusable ones for the next job. After a save, make a new pool."""

    def __init__(
        self, environment: Path, hash_seed: int | None = None, preload: tuple[str, ...] = (), *, later: bool = False
    ) -> None:
        """`preload` names slow modules to import once, and not in each worker. `later` moves their clocks on."""
        self.is_later = later
        self._preload = preload
        self.environment = environment
        self.created_ns = time.time_ns()
        """Its workers have loaded the files as they were at this time, or later."""
        self.on_slow: Callable[[Problem], None] | None = None
        self._hash_seed = hash_seed
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._cancels = [self._closed]

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def until(self, cancel: threading.Event) -> "Pool":
        """Return a view of this pool whose jobs raise Cancelled once `cancel` is set."""
        view = copy(self)
        view._cancels = [*self._cancels, cancel]
        return view

    def is_cancelled(self) -> bool:
        return any(map(threading.Event.is_set, self._cancels))

    @contextmanager
    def lease(self) -> Iterator[Worker]:
        if self.is_cancelled():
            raise Cancelled
        idle = self._take_idle()
        if idle is None:
            entrypoint_of(self.environment)  # Raises for a bad manifest before a process is started.
        worker = idle or Worker(shared_fork_server(self._hash_seed, self._preload), self.environment)
        worker.is_cancelled, worker.on_slow = self.is_cancelled, self.on_slow
        loaded = idle is not None
        try:
            if not loaded:
                worker.run(Load(self.is_later), "Loading the environment")
                loaded = worker.reusable = True  # Threads started on import belong to the environment.
            yield worker
        finally:
            with self._lock:
                if keep := loaded and worker.reusable and not self._closed.is_set():
                    self._idle.append(worker)
            if not keep:
                worker.close()

    def _take_idle(self) -> Worker | None:
        while True:
            with self._lock:
                worker = self._idle.pop() if self._idle else None
            if worker is None or worker.is_waiting:
                return worker
            worker.close()  # It died while idle, and the next job must not be blamed.

    def run(self, job: Job[T], doing: str) -> T:
        with self.lease() as worker:
            return worker.run(job, doing)

    def close(self) -> None:
        """Kill the idle workers. Borrowed ones are killed by their borrowers, who get Cancelled."""
        with self._lock:
            self._closed.set()
            idle, self._idle[:] = list(self._idle), []
        for worker in idle:
            worker.close()
