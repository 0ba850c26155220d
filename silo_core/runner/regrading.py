"""Grading stored runs with today's verifiers and tasks. What was recorded is never rewritten."""

from collections import Counter
from collections.abc import Iterator, Sequence

from silo_core.errors import Problem
from silo_core.project.layout import project_of
from silo_core.scoring.grade import Grade
from silo_core.store.index import RunSummary
from silo_core.workers.jobs import Regrade, RegradeRuns
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost

# Each stall costs the whole deadline, so a verifier that keeps stalling is not waited for on every run.
_STALLS_PER_TASK = 2


def regrade_runs(pool: Pool, runs: Sequence[RunSummary]) -> Iterator[Regrade]:
    """Yield one result for each run. If a verifier hangs or kills its worker, only that run gets an error."""
    waiting, stalls = list(runs), Counter[str]()
    while waiting:
        job = RegradeRuns(project_of(pool.environment).runs, [run.run_id for run in waiting])
        with pool.lease() as worker:
            done = 0
            try:
                for regrade in worker.stream(job, "The verifier"):
                    done += 1
                    worker.batch_replies = done < len(waiting)
                    yield regrade
                return
            except WorkerLost as error:
                lost = error
        if done == len(waiting):
            return
        culprit, waiting = waiting[done], waiting[done + 1 :]
        yield Regrade(culprit.run_id, Grade(problem=lost.problem))
        stalls[culprit.task_id] += lost.stalled
        if stalls[culprit.task_id] == _STALLS_PER_TASK:
            skipped = Problem("skipped", f"Not graded, because the verifier of {culprit.task_id} keeps stalling.")
            yield from (Regrade(run.run_id, regrade_error=skipped) for run in waiting if run.task_id == culprit.task_id)
            waiting = [run for run in waiting if run.task_id != culprit.task_id]
