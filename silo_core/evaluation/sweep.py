"""Plan a sweep, and run or resume it."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import UNSET
from msgspec.structs import replace

from silo_core.errors import SiloError
from silo_core.evaluation.local import LocalSweep
from silo_core.evaluation.plan import Plan, files_fingerprint_of, fingerprint_of, lock_plan, plan_ids, write_plan
from silo_core.evaluation.report import EvalReport, filled_slots, report_on
from silo_core.project.agents import find_agent, find_user
from silo_core.project.layout import Project
from silo_core.project.manifest import require_python
from silo_core.project.models import ModelOptions, options_for, require_extra
from silo_core.project.tasks import read_tasks
from silo_core.store.index import RunSummary, list_runs
from silo_core.store.run_locks import new_id

if TYPE_CHECKING:
    from silo_core.evaluation.cluster import ClusterSweep


def plan_sweep(
    environment: Path,
    agents: Sequence[str],
    task_ids: Sequence[str],
    runs: int,
    max_tool_calls: int,
    timeout_ms: int,
    model: ModelOptions,
    user: str | None = None,
    user_model: ModelOptions | None = None,
    label: str | None = None,
) -> Plan:
    """Validate the arguments and return a new plan. If `task_ids` is empty, the plan covers all tasks."""
    require_python(environment)
    if label is not None and (label in ("", "latest") or label != label.strip() or not label.isprintable()):
        rule = 'Use one line of text, with no space at either end, other than "latest".'
        raise SiloError("invalid_name", f"{label!r} cannot be the label of a sweep. {rule}")
    tasks = read_tasks(environment).choose(task_ids)
    if not (tasks and agents) or runs < 1 or timeout_ms < 1 or max_tool_calls < 0:
        raise SiloError("invalid_limit", "A sweep needs a task, an agent, a run, a timeout > 0 and a call limit >= 0.")
    limits, fingerprint = (runs, max_tool_calls, timeout_ms), fingerprint_of(environment, tasks)
    plan = Plan(new_id("eval"), environment.name, list(dict.fromkeys(agents)), tasks, *limits, model, fingerprint)
    plan = replace(plan, files_fingerprint=files_fingerprint_of(environment))
    return replace(plan, user=user or UNSET, user_model=options_for(user, user_model), label=label or UNSET)


def run_sweep(
    project: Project,
    plan: Plan,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    cancel: threading.Event | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> EvalReport:
    """Run the plan's remaining rollouts and return its report.

    Ctrl+C or `cancel` stops it early, and the report covers what finished. Pass the same plan again to resume.
    """
    is_new, cancel = plan.eval_id not in plan_ids(project), cancel or threading.Event()
    with closing(_runner(project, plan, workers, scheduler)) as runner:
        runner.check()
        if is_new:
            write_plan(project, plan)
        with lock_plan(project, plan):
            runs = [] if is_new else list_runs(project)
            filled, slots = filled_slots(plan, runs), plan.slots
            remaining = [slot for slot in slots if slot not in filled or not filled[slot].counts]
            on_progress(len(slots) - len(remaining), len(slots))
            try:
                with closing(runner.run(remaining, cancel)) as finished_runs:
                    for done, run in enumerate(finished_runs, len(slots) - len(remaining) + 1):
                        runs.append(RunSummary.of(run))
                        on_progress(done, len(slots))
            except KeyboardInterrupt:
                cancel.set()
    report = report_on(plan, list_runs(project) if cancel.is_set() else runs)
    report.was_stopped = cancel.is_set()
    return report


def _runner(project: Project, plan: Plan, workers: int | None, scheduler: str | None) -> "LocalSweep | ClusterSweep":
    environment = project.environment(plan.environment)
    files = read_tasks(environment)
    tasks = {task_id: files.get(task_id) for task_id in plan.tasks}
    agents = {agent: find_agent(environment, agent, plan.model) for agent in plan.agents}
    user = find_user(environment, plan.user or None, plan.user_model or None, tasks.values())
    if workers is not None and workers < 1:
        raise SiloError("invalid_limit", "A sweep needs at least one worker.")
    if scheduler is None:
        return LocalSweep(environment, plan, tasks, agents, user, workers)
    require_extra("dask", "distributed")
    from silo_core.evaluation.cluster import ClusterSweep

    return ClusterSweep(environment, plan, tasks, agents, user, scheduler)
