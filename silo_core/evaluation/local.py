"""Run a sweep on this machine."""

import os
import queue
import threading
from collections import deque
from collections.abc import Generator
from pathlib import Path

from silo_core.evaluation.plan import Plan, Slot
from silo_core.project.agents import AgentSource, UserSource
from silo_core.project.models import sdks_of
from silo_core.project.tasks import Task
from silo_core.runner.launching import Launcher
from silo_core.store.run import Run
from silo_core.workers.pool import Pool
from silo_core.workers.worker import Cancelled

_WORKERS_FOR_MODELS = 16
_MAX_WORKERS = 32


class LocalSweep:
    """Runs a sweep's rollouts in parallel, with one thread for each worker process.

    If `workers` is None, it starts one per CPU (more for model agents), and adds more while rollouts spend most of
    their time waiting.
    """

    def __init__(
        self,
        environment: Path,
        plan: Plan,
        tasks: dict[str, Task],
        agents: dict[str, AgentSource],
        user: UserSource,
        workers: int | None,
    ) -> None:
        self._plan, self._tasks, self._agents, self._user = plan, tasks, agents, user
        sdks = sdks_of([*agents.values(), user])
        self._pool = Pool(environment, preload=sdks)
        self._initial_workers = workers or (_WORKERS_FOR_MODELS if sdks else os.cpu_count() or 1)
        self._max_workers = workers or max(_MAX_WORKERS, self._initial_workers)
        self._waiting: deque[Slot] = deque()
        self._done: queue.SimpleQueue[tuple[Run, bool] | BaseException | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []

    def check(self) -> None:
        """Raise SiloError if an agent cannot be loaded, so that the sweep fails before its first rollout."""
        for agent in self._agents.values():
            Launcher(self._pool, user=self._user).check(agent, self._plan.timeout_ms)

    def close(self) -> None:
        self._pool.close()

    def run(self, slots: list[Slot], cancel: threading.Event) -> Generator[Run, None, None]:
        """Yield each run as it finishes. If stopped early, first store the rollouts in progress as interrupted."""
        self._waiting.extend(slots)
        ended = 0
        try:
            self._add_threads(self._initial_workers, cancel)
            while ended < len(self._threads):
                outcome = self._done.get()
                if isinstance(outcome, BaseException):
                    raise outcome
                if outcome is None:
                    ended += 1
                    continue
                run, mostly_waited = outcome
                yield run
                self._add_threads(4 if mostly_waited else 0, cancel)
        finally:
            if ended < len(self._threads):
                cancel.set()
            for thread in self._threads:
                thread.join()

    def _add_threads(self, more: int, cancel: threading.Event) -> None:
        for _ in range(min(more, self._max_workers - len(self._threads), len(self._waiting))):
            thread = threading.Thread(target=self._work, args=(cancel,), daemon=True)
            thread.start()
            self._threads.append(thread)

    def _work(self, cancel: threading.Event) -> None:
        launcher = Launcher(self._pool, cancel, user=self._user)
        try:
            while not cancel.is_set() and (slot := self._next_slot()):
                task, agent = self._tasks[slot.task_id], self._agents[slot.agent]
                run = launcher.launch(task, agent, self._plan.config(slot), slot.trial)
                self._done.put((run, launcher.mostly_waited))
        except Cancelled:
            pass
        except BaseException as error:
            self._done.put(error)
        self._done.put(None)

    def _next_slot(self) -> Slot | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None
