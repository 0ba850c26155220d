"""A sweep's rollouts on this machine."""

import os
import queue
import threading
from collections import deque
from collections.abc import Generator
from pathlib import Path

from silo_core.evaluation.plan import Plan, Slot
from silo_core.project.agents import AgentSource
from silo_core.project.models import ModelAgent
from silo_core.project.tasks import Task
from silo_core.runner.launching import Launcher
from silo_core.store.run import Run
from silo_core.workers.pool import Pool
from silo_core.workers.worker import Cancelled

_FOR_MODELS = 16
_MOST = 32


class LocalSweep:
    """Without a number of workers, it starts one for each processor, and adds more while rollouts mostly wait."""

    def __init__(
        self, environment: Path, plan: Plan, tasks: dict[str, Task], agents: dict[str, AgentSource], workers: int | None
    ) -> None:
        self._plan, self._tasks, self._agents = plan, tasks, agents
        sdks = tuple(sorted({agent.provider for agent in agents.values() if isinstance(agent, ModelAgent)}))
        self._pool = Pool(environment, preload=sdks)
        self._first = workers or (_FOR_MODELS if sdks else os.cpu_count() or 1)
        self._most = workers or max(_MOST, self._first)
        self._waiting: deque[Slot] = deque()
        self._done: queue.SimpleQueue[tuple[Run, bool] | BaseException | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []

    def check(self) -> None:
        """Raises what would stop every rollout of an agent, before any is made."""
        for agent in self._agents.values():
            Launcher(self._pool).check(agent, self._plan.timeout_ms)

    def close(self) -> None:
        self._pool.close()

    def run(self, slots: list[Slot], cancel: threading.Event) -> Generator[Run, None, None]:
        """However it ends, rollouts in hand are stored as interrupted first."""
        self._waiting.extend(slots)
        ended = 0
        try:
            self._add(self._first, cancel)
            while ended < len(self._threads):
                outcome = self._done.get()
                if isinstance(outcome, BaseException):
                    raise outcome
                if outcome is None:
                    ended += 1
                    continue
                yield outcome[0]
                self._add(4 if outcome[1] else 0, cancel)
        finally:
            if ended < len(self._threads):
                cancel.set()
            for thread in self._threads:
                thread.join()

    def _add(self, more: int, cancel: threading.Event) -> None:
        for _ in range(min(more, self._most - len(self._threads), len(self._waiting))):
            thread = threading.Thread(target=self._work, args=(cancel,), daemon=True)
            thread.start()
            self._threads.append(thread)

    def _work(self, cancel: threading.Event) -> None:
        launcher = Launcher(self._pool, cancel)
        try:
            while not cancel.is_set() and (slot := self._take()):
                run = launcher.launch(
                    self._tasks[slot.task_id], self._agents[slot.agent], self._plan.config(slot), slot.trial
                )
                self._done.put((run, launcher.mostly_waited))
        except Cancelled:
            pass
        except BaseException as error:
            self._done.put(error)
        self._done.put(None)

    def _take(self) -> Slot | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None
