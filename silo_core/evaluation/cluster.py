"""Run a sweep on a Dask cluster.

Only this process writes runs, one for each slot, so a rollout that Dask retries is not counted twice.
"""

import os
import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client, as_completed

from silo_core.errors import Problem, SiloError
from silo_core.evaluation.plan import Plan, Slot
from silo_core.evaluation.shipping import Shipment, discard, pack, roll_out
from silo_core.project.agents import AgentSource, UserSource
from silo_core.project.layout import project_of
from silo_core.project.tasks import Task
from silo_core.store.run import Run
from silo_core.store.run_locks import lock_new_run
from silo_core.store.writer import write_run

_CONNECT_SECONDS = 10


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
        while not finished.is_empty() and not cancel.is_set():
            if finished.has_ready():
                yield self._store(next(finished))
            else:
                cancel.wait(0.02)

    def _store(self, future: Any) -> Run:
        try:
            outcome = future.result()
        except Exception as error:
            remedy = "Each worker needs Silo installed. To run the remaining rollouts, use --resume."
            raise SiloError("cluster_failed", f"The cluster failed: {error!r}. {remedy}") from None
        if isinstance(outcome, Problem):
            raise SiloError.of(outcome)
        info, recording = outcome
        with lock_new_run(self._project.runs) as folder:
            write_run(folder, folder.name, info, recording, recording.grade, self._project.cache)
        return Run(folder)
