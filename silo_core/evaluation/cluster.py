"""Run a sweep on a Dask cluster.

Only this process writes runs, one for each slot, so a rollout that Dask retries is not counted twice. It
also asks the judge, so the cluster needs no access to it.
"""

import os
import threading
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client, as_completed

from silo_core.agents.judge import Judge
from silo_core.errors import Problem, SiloError
from silo_core.evaluation.plan import Plan, Slot
from silo_core.evaluation.shipping import Shipment, discard, pack, roll_out
from silo_core.project.agents import AgentSource, UserSource
from silo_core.project.layout import project_of
from silo_core.project.tasks import Task
from silo_core.runner.recovery import grade_in_worker
from silo_core.runner.scripts import grade_of
from silo_core.scoring.grade import Grade
from silo_core.store.events import VerifierResult
from silo_core.store.formats import RunInfo
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.store.run_locks import lock_new_run
from silo_core.store.writer import write_run
from silo_core.workers.pool import Pool

_CONNECT_SECONDS = 10
_JUDGED_AT_ONCE = 8


class _Opaque:
    """Wraps a Shipment, because Dask would otherwise search the tuple for tasks and rebuild it."""

    def __init__(self, shipment: Shipment) -> None:
        self.shipment = shipment

    def open(self) -> Shipment:
        return self.shipment


class ClusterSweep:
    """Runs a sweep's rollouts on Dask workers. Has the same methods as `LocalSweep`."""

    def __init__(
        self,
        environment: Path,
        plan: Plan,
        tasks: dict[str, Task],
        agents: dict[str, AgentSource],
        user: UserSource,
        address: str,
    ) -> None:
        self._project, self._plan, self._tasks = project_of(environment), plan, tasks
        self._environment = environment
        self._shipment = pack(f"{plan.eval_id}-{os.urandom(4).hex()}", environment, agents, user)
        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            message = f"Cannot reach a Dask scheduler at {address} ({error}). Check the address (tcp://HOST:PORT)."
            raise SiloError("scheduler_unreachable", message) from None

    def check(self) -> None:
        """Do nothing. Agents are loaded on the workers, where the first one that fails ends the sweep."""

    def close(self) -> None:
        with suppress(Exception):
            if self._client.status == "running":
                self._client.run(discard, self._shipment.id, on_error="ignore")
        self._client.close()

    def run(self, slots: list[Slot], cancel: threading.Event) -> Generator[Run, None, None]:
        """Submit a rollout for each slot, and yield each run once it is stored."""
        # Submitted as a task rather than scattered, so that the scheduler can recompute it if its worker is lost.
        shipment = self._client.submit(_Opaque(self._shipment).open, key=f"shipment-{self._shipment.id}")
        finished: Any = as_completed(loop=self._client.loop)  # type: ignore[no-untyped-call]
        for number, slot in enumerate(slots):
            arguments = (shipment, self._tasks[slot.task_id], self._plan.config(slot), slot.trial)
            finished.add(self._client.submit(roll_out, *arguments, key=f"rollout-{self._shipment.id}-{number}"))
        judging: list[Future[Run]] = []
        stopped = threading.Event()
        judge = Judge(self._environment, stopped.is_set)
        with Pool(self._environment) as pool, ThreadPoolExecutor(_JUDGED_AT_ONCE) as threads:
            try:
                while (judging or not finished.is_empty()) and not cancel.is_set():
                    if judged := next((one for one in judging if one.done()), None):
                        judging.remove(judged)
                        yield judged.result()
                    elif finished.has_ready():
                        info, recording = self._result(next(finished))
                        grade = grade_of(recording)
                        if grade.is_unjudged or any(check.is_unjudged for check in grade.checks):
                            judging.append(threads.submit(self._judge_and_store, info, recording, pool, judge))
                        else:
                            yield self._store(info, recording, grade)
                    else:
                        cancel.wait(0.02)
            finally:
                stopped.set()  # The rollouts that wait for the judge are then stored as they are.

    def _judge_and_store(self, info: RunInfo, recording: Recording, pool: Pool, judge: Judge) -> Run:
        ungraded = Recording(
            recording.initial, [one for one in recording.events if not isinstance(one, VerifierResult)]
        )
        grade = grade_in_worker(pool, info.task, ungraded, judge)
        if grade.problem and not grade.uses_judge:  # The environment may load only on the cluster.
            grade = grade_of(recording)
        return self._store(info, ungraded, grade)

    def _result(self, future: Any) -> tuple[RunInfo, Recording]:
        try:
            outcome = future.result()
        except Exception as error:
            remedy = "Each worker needs Silo installed. To run the remaining rollouts, use --resume."
            raise SiloError("cluster_failed", f"The cluster failed: {error!r}. {remedy}") from None
        if isinstance(outcome, Problem):
            raise SiloError.of(outcome)
        info, recording = outcome
        return info, recording

    def _store(self, info: RunInfo, recording: Recording, grade: Grade) -> Run:
        with lock_new_run(self._project.runs) as folder:
            write_run(folder, folder.name, info, recording, grade, self._project.cache)
        return Run(folder)
