"""A project's sweeps, from Python. `Environment.eval` starts one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from silo_core.errors import SiloError
from silo_core.project.layout import Project
from silo_core.store.index import list_runs

if TYPE_CHECKING:
    from silo_core.evaluation.report import EvalReport


class Evals:
    """A sweep goes by its id, by a part of the id that only one has, or by `latest`."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def get(self, eval_id: str) -> "EvalReport":
        from silo_core.evaluation.plan import read_plan
        from silo_core.evaluation.report import report_on

        return report_on(read_plan(self._project, eval_id), list_runs(self._project))

    def resume(
        self,
        eval_id: str,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "EvalReport":
        """Do the rollouts that were never made, were interrupted, or met an outage."""
        from silo_core.evaluation.plan import fingerprint_of, read_plan
        from silo_core.evaluation.sweep import run_sweep

        plan = read_plan(self._project, eval_id)
        if plan.fingerprint != fingerprint_of(self._project.environment(plan.environment), plan.tasks):
            message = f"{plan.environment} has changed since {plan.eval_id} began, so its figures would mix two worlds."
            raise SiloError("eval_outdated", f"{message} Undo the change, or start a new sweep.")
        return run_sweep(self._project, plan, workers=workers, scheduler=scheduler, on_progress=on_progress)
