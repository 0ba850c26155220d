"""`silo.evals`: a project's stored sweeps."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from silo_core.errors import SiloError
from silo_core.project.layout import Project
from silo_core.store.index import list_runs

if TYPE_CHECKING:
    from silo_core.evaluation.report import EvalReport


class Evals:
    """Reads and resumes sweeps. Available as `silo.evals`; `env.eval` starts a sweep.

    Example:
        >>> report = env.eval("idle", tasks=["TASK-001"])
        >>> silo.evals.get(report.eval_id).agents[0].pass_rate
        0.0
        >>> silo.evals.resume("latest").agents[0].remaining
        0
    """

    def __init__(self, project: Project) -> None:
        self._project = project

    def get(self, eval_id: str) -> "EvalReport":
        """Return the report of a sweep, computed from the recorded grades of its runs.

        Args:
            eval_id: The sweep's label, its id, a unique part of it, or "latest".
        """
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
        """Run a sweep's missing rollouts, and return its report.

        A rollout is missing if it never started, was interrupted, or could not reach its model.
        Raises SiloError (`eval_outdated`) if the environment has changed since the sweep began.

        Args:
            eval_id: The sweep's label, its id, a unique part of it, or "latest".
            workers: How many rollouts run at once. By default the number adapts.
            scheduler: The address of a Dask scheduler, to run on a cluster.
            on_progress: Called with the number of finished rollouts and the total.
        """
        from silo_core.evaluation.plan import is_outdated, read_plan
        from silo_core.evaluation.sweep import run_sweep

        plan = read_plan(self._project, eval_id)
        if is_outdated(plan, self._project.environment(plan.environment)):
            message = f"{plan.environment} has changed since {plan.eval_id} began, so its runs would not be comparable."
            raise SiloError("eval_outdated", f"{message} Undo the change, or start a new sweep.")
        return run_sweep(self._project, plan, workers=workers, scheduler=scheduler, on_progress=on_progress)
