"""Workers that each hold many open episodes, for a host that runs an event loop.

A process for each episode would take too much memory. But a worker does one job at a time, so once a job has taken
long, its episode keeps the worker, and the others reopen in another one. They do the same if their worker dies.
"""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, TypeVar

from silo_core.errors import SiloError
from silo_core.settings import stall_seconds
from silo_core.workers.jobs import DropEpisodes, Job, ListTools
from silo_core.workers.pool import Pool
from silo_core.workers.worker import Cancelled, Worker, WorkerLost

T = TypeVar("T")

_CORES = os.cpu_count() or 1
_USUAL_WORKERS = min(_CORES, 4)
_MOST_WORKERS = 32
_MIN_WAIT_SECONDS = 0.5
# Most calls are over in less, and handing the wait to a thread would cost as much as the call.
_BLOCKING_SECONDS = 0.002


class _Home:
    """One worker, and the episodes that are placed in it."""

    def __init__(self) -> None:
        self.worker: Worker | None = None
        self.lease = ExitStack()
        self.turn = asyncio.Lock()
        self.placed: set[str] = set()
        self.opened: set[str] = set()
        self.departed: list[str] = []
        self.is_held_up = self.is_closed = False

    @property
    def is_available(self) -> bool:
        return not (self.is_held_up or self.is_closed)


class SharedWorkers:
    """Runs each episode's jobs in the worker that holds it. An episode must send one job at a time."""

    def __init__(self, pool: Pool, on_question: Callable[[Any], object]) -> None:
        self._pool = pool
        self._on_question = on_question
        self._homes: list[_Home] = []
        self._home_of: dict[str, _Home] = {}
        self._most_processor_seconds = 0.0
        self._freed = asyncio.Event()
        self._threads = ThreadPoolExecutor(_MOST_WORKERS)

    async def run(
        self, episode: str, job: Job[T], doing: str, reopen: Job[Any] | None = None, *, is_slow: bool = False
    ) -> T:
        """Run a job, after `reopen` if the episode has had to move. With `is_slow`, no other episode waits for it.

        Raises WorkerLost only if `job` itself lost the worker.
        """
        home = await self._take_turn(episode)
        try:
            worker = home.worker = home.worker or await self._start(home)
            try:
                if home.departed:
                    departed, home.departed = home.departed, []
                    await self._perform(home, worker, DropEpisodes(departed), "Dropping episodes")
                if reopen and episode not in home.opened:
                    await self._perform(home, worker, reopen, "Moving the episode to another worker")
            except WorkerLost as error:
                raise SiloError.of(error.problem) from None
            home.opened.add(episode)
            return await self._perform(home, worker, job, doing, is_slow)
        finally:
            if home.is_held_up:
                home.is_held_up = False
                self._freed.set()
            else:
                home.turn.release()

    def drop(self, episode: str) -> None:
        """Free an episode's place. A worker that is no longer needed is ended."""
        if (home := self._home_of.pop(episode, None)) is None:
            return
        home.placed.remove(episode)
        if episode in home.opened:
            home.opened.remove(episode)
            home.departed.append(episode)
        if home.is_available and not home.placed and sum(one.is_available for one in self._homes) > _USUAL_WORKERS:
            self._close(home)

    def close(self) -> None:
        for home in list(self._homes):
            self._close(home)
        self._threads.shutdown(wait=False)

    async def _take_turn(self, episode: str) -> _Home:
        """Wait until the episode has a worker to itself, and return it with its `turn` locked."""
        while True:
            home = self._home_of.get(episode)
            if home is None or not home.is_available:
                if (home := self._choose()) is None:
                    self._freed.clear()
                    await self._freed.wait()
                    continue
                self.drop(episode)
                home.placed.add(episode)
                self._home_of[episode] = home
            await home.turn.acquire()
            if home.is_available and home.worker and not home.worker.is_waiting:
                self._close(home)  # It died while idle, and this episode must not be blamed.
            if home.is_available:
                return home
            home.turn.release()

    def _choose(self) -> _Home | None:
        """Return the emptiest worker, or a new one. Return None if there are too many, and all are held up."""
        available = [home for home in self._homes if home.is_available]
        emptiest = min(available, key=lambda home: len(home.placed), default=None)
        # One for each that is held up, so that their number doubles for as long as every job is slow.
        wanted = max(_USUAL_WORKERS, len(self._homes) - len(available))
        if (emptiest is None or emptiest.placed) and len(available) < wanted and len(self._homes) < _MOST_WORKERS:
            self._homes.append(emptiest := _Home())
        return emptiest

    async def _start(self, home: _Home) -> Worker:
        def start() -> Worker:
            worker = home.lease.enter_context(self._pool.lease())
            worker.on_question = self._on_question
            worker.run(ListTools(), "create_state")  # The first world takes longest, and must not count as a slow job.
            return worker

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, start)
        except BaseException as error:
            self._close(home)
            raise SiloError.of(error.problem) if isinstance(error, WorkerLost) else error from None

    async def _perform(self, home: _Home, worker: Worker, job: Job[T], doing: str, is_slow: bool = False) -> T:
        try:
            result = worker.begin(job, doing)
            if worker.has_finished(_BLOCKING_SECONDS):
                return result()
            waiting = asyncio.get_running_loop().run_in_executor(self._threads, result)
            await asyncio.wait([waiting], timeout=0 if is_slow else self._wait_seconds())
            if not (waiting.done() or home.is_held_up):
                home.is_held_up = True
                home.turn.release()  # Those who wait for it see why, and go elsewhere.
            value = await waiting
            self._most_processor_seconds = max(self._most_processor_seconds, worker.processor_seconds)
            return value
        except (WorkerLost, Cancelled, asyncio.CancelledError):
            self._close(home)
            raise

    def _wait_seconds(self) -> float:
        """Return how long others wait for a job. More workers do not help if jobs are slow for want of a processor."""
        seconds = max(_MIN_WAIT_SECONDS, 2 * self._most_processor_seconds) * max(1, os.getloadavg()[0] / _CORES)
        return min(seconds, stall_seconds() / 4)

    def _close(self, home: _Home) -> None:
        if not home.is_closed:
            home.is_closed = True
            self._homes.remove(home)
            self._freed.set()
            if home.worker:
                home.worker.kill()
            home.lease.close()
