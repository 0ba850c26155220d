"""Fetching the judgements that an environment's stored runs and cases lack: `silo judge`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TypeAlias

from msgspec import Struct

from silo_core.agents.judge import Judge
from silo_core.errors import Problem, SiloError
from silo_core.project.cases import case_files, read_case
from silo_core.project.judgements import Claim
from silo_core.project.layout import project_of
from silo_core.project.manifest import require_python
from silo_core.project.scripts import Script
from silo_core.project.tasks import read_task, read_tasks
from silo_core.runner.recovery import grade_in_worker
from silo_core.runner.regrading import regrade_runs
from silo_core.runner.scripts import run_script
from silo_core.scoring.grade import Grade
from silo_core.scoring.judge_rounds import MAX_ROUNDS
from silo_core.store.index import RunSummary, list_runs
from silo_core.workers.pool import Pool
from silo_core.workers.worker import Cancelled

TaskScript: TypeAlias = tuple[str, Script]


class JudgeReport(Struct, rename="camel"):
    """What `Environment.judge` did.

    Attributes:
        fetched: How many judgements it stored.
        missing: How many are still missing.
        problems: Why they are, and the lines of `judgements.jsonl`, the runs and the cases that it had to skip.
        interrupted: Whether Ctrl+C stopped it.
    """

    fetched: int = 0
    missing: int = 0
    problems: list[Problem] = []
    interrupted: bool = False


def fetch_judgements(
    pool: Pool,
    task_ids: Sequence[str] = (),
    on_progress: Callable[[int, int], object] = lambda done, total: None,
    also: Sequence[TaskScript] = (),
) -> JudgeReport:
    """Judge the runs and cases of these tasks, or of all, and the scripts in `also`. Nothing stored is rewritten."""
    environment, report = pool.environment, JudgeReport()
    require_python(environment)
    judge, chosen = Judge(environment, pool.is_cancelled), set(read_tasks(environment).choose(task_ids))
    judge.require_settings()
    asked: dict[Claim, None] = {}
    try:
        with pool.lease():
            pass  # An environment that does not load is one error, not one for each case.
        runs = [
            run
            for run in list_runs(project_of(environment))
            if run.environment == environment.name and run.task_id in chosen and run.status != "running"
        ]
        attempts = _Attempts(pool, runs, [*also, *_cases(pool, chosen, report.problems)], report.problems)
        for round_number in range(MAX_ROUNDS + 1):
            new = [claim for claim in attempts.missing_claims() if claim not in asked]
            done = len(asked)
            asked |= dict.fromkeys(new)
            if not new or round_number == MAX_ROUNDS:
                break
            on_progress(done, len(asked))
            with closing(judge.fetch_each(new)) as outcomes:
                for number, failure in enumerate(outcomes, done + 1):
                    report.problems += [failure] if failure else []
                    on_progress(number, len(asked))
    except (KeyboardInterrupt, Cancelled):
        report.interrupted = True
    report.fetched = sum(judge.stored.find(claim) is not None for claim in asked)
    report.missing = len(asked) - report.fetched
    report.problems = list(dict.fromkeys([*report.problems, *judge.stored.problems()]))
    return report


def _cases(pool: Pool, task_ids: set[str], problems: list[Problem]) -> Iterator[TaskScript]:
    for file in case_files(pool.environment):
        try:
            if (case := read_case(file)).task_id in task_ids:
                yield case.task_id, case.script
        except SiloError as error:
            problems.append(error.problem)


class _Attempts:
    """The runs and scripts that may still lack a judgement."""

    def __init__(self, pool: Pool, runs: list[RunSummary], scripts: list[TaskScript], problems: list[Problem]) -> None:
        self._pool, self._runs, self._scripts, self._problems = pool, runs, scripts, problems
        self._claims: dict[Claim, None] = {}

    def missing_claims(self) -> list[Claim]:
        """Grade them all with today's verifiers, and forget those that lack nothing."""
        self._claims = {}
        regrades = regrade_runs(self._pool, self._runs)
        lacking = {one.run_id for one in regrades if self._lacks(one.grade or Grade(problem=one.regrade_error))}
        self._runs = [run for run in self._runs if run.run_id in lacking]
        self._scripts = [one for one in self._scripts if self._lacks(self._grade(*one))]
        return list(self._claims)

    def _lacks(self, grade: Grade) -> bool:
        self._claims |= dict.fromkeys(grade.unjudged)
        if grade.problem and not grade.unjudged:
            self._problems.append(grade.problem)
        return bool(grade.unjudged)

    def _grade(self, task_id: str, script: Script) -> Grade:
        try:
            recording = run_script(self._pool, task_id, script)
            return grade_in_worker(self._pool, read_task(self._pool.environment, task_id), recording)
        except SiloError as error:
            return Grade(problem=error.problem)
