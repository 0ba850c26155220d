"""Re-grading a project's runs, and finding those whose verdict has moved."""

from collections.abc import Sequence

from msgspec import Struct

from silo_core.errors import SiloError
from silo_core.project.layout import Project
from silo_core.project.manifest import require_python
from silo_core.runner.regrading import regrade_runs
from silo_core.scoring.grade import Grade, Verdict, first_failure
from silo_core.store import formats
from silo_core.store.index import RunSummary
from silo_core.workers.pool import Pool

# Errors for which a replay is no remedy: it would meet them too.
_BEYOND_REPLAY = (
    "skipped",
    "task_not_found",
    "task_invalid",
    "task_duplicate",
    "task_verifier_unresolved",
    "verifier_duplicate",
)


class Flip(Struct, frozen=True, rename="camel"):
    run_id: str
    task_id: str
    was: Verdict
    now: Verdict
    reason: str
    """The verifier's error or the first required check that fails today. Empty for a run that now passes."""
    termination_reason: str | None
    crashed_after_writing: tuple[int, ...] = ()


class UngradableRun(Struct, frozen=True, rename="camel"):
    run_id: str
    reason: str


class RegradeReport(Struct, rename="camel"):
    graded: int = 0
    flipped: list[Flip] = []
    ungradable: list[UngradableRun] = []
    crashed_after_writing: list[str] = []
    """The ids of the graded runs, flipped or not, in which a tool crashed after changing the world."""


def find_flips(project: Project, runs: Sequence[RunSummary]) -> RegradeReport:
    """Re-grade the finished runs. Raises if an environment does not load, or if all of them are TypeScript."""
    report, by_environment = RegradeReport(), dict[str, list[RunSummary]]()
    for run in runs:
        if run.error:
            report.ungradable.append(UngradableRun(run.run_id, run.error))
        elif run.status != "running":
            by_environment.setdefault(run.environment, []).append(run)
    typescript = []
    for name, its_runs in by_environment.items():
        try:
            require_python(environment := project.environment(name))
        except SiloError as error:
            if error.code == "environment_typescript":
                typescript.append(error)
            elif error.code != "environment_not_found":
                raise
            cause = "is TypeScript" if error in typescript else "is not in this project"
            reason = f'The environment "{name}" {cause}. To try the calls in another: silo runs replay'
            report.ungradable += [UngradableRun(run.run_id, f"{reason} {run.run_id} --env NAME") for run in its_runs]
        else:
            with Pool(environment) as pool:
                _regrade(pool, its_runs, report)
    if typescript and len(typescript) == len(by_environment):
        raise typescript[0]
    return report


def _regrade(pool: Pool, runs: list[RunSummary], report: RegradeReport) -> None:
    by_id = {run.run_id: run for run in runs}
    for regrade in regrade_runs(pool, runs):
        run = by_id[regrade.run_id]
        if regrade.grade:
            report.graded += 1
            if run.crashed_after_writing:
                report.crashed_after_writing.append(run.run_id)
            if run.verdict and run.verdict != (now := regrade.grade.verdict):
                notes = (_reason(regrade.grade), run.termination_reason, run.crashed_after_writing)
                report.flipped.append(Flip(run.run_id, run.task_id, run.verdict, now, *notes))
        elif regrade_error := regrade.regrade_error:
            replayable = regrade_error.code not in _BEYOND_REPLAY
            replayable &= not (regrade_error.file or "").endswith(formats.TRACE)
            pointer = f" To try its calls on today's world: silo runs replay {run.run_id}" if replayable else ""
            report.ungradable.append(UngradableRun(run.run_id, f"{regrade_error}{pointer}"))


def _reason(grade: Grade) -> str:
    failed = first_failure(grade)
    return str(grade.problem) if grade.problem else failed.label if failed else ""
