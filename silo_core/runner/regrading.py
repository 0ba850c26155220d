"""Stored worlds, graded by today's verifier and task file. What was recorded is never rewritten."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from silo_core.errors import Problem, SiloError
from silo_core.project.layout import project_of
from silo_core.scoring.grade import Grade
from silo_core.store.index import RunSummary
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.workers.jobs import Stream
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost

if TYPE_CHECKING:
    from silo_core.in_worker.main import WorkerContext

# Each stall costs the whole deadline, so a verifier that keeps stalling is not waited for on every run.
_STALLS_PER_TASK = 2


class Regrade(Struct, frozen=True):
    """Today's grade of a run, or why it is ungradable."""

    run_id: str
    grade: Grade | None = None
    regrade_error: Problem | None = None


def grade_today(context: "WorkerContext", task_id: str, recording: Recording, step: int | None = None) -> Grade:
    from silo_core.episode.grading import grade_recording

    environment = context.environment
    return context.printing.into(lambda: grade_recording(environment, environment.tasks.get(task_id), recording, step))


class _RegradeRuns(Stream[Regrade]):
    runs: Path
    run_ids: list[str]

    def perform(self, context: "WorkerContext") -> Iterator[Regrade]:
        for run_id in self.run_ids:
            try:
                run = Run(self.runs / run_id)
                if damage := run.unreplayable_reason:
                    raise SiloError.of(damage)
                yield Regrade(run_id, grade_today(context, run.info.task_id, run.recording))
            except SiloError as error:
                yield Regrade(run_id, regrade_error=error.problem)


def regrade_runs(pool: Pool, runs: Sequence[RunSummary]) -> Iterator[Regrade]:
    """One result for each run. A verifier that hangs or kills its worker costs only the run that it did so on."""
    waiting, stalls = list(runs), Counter[str]()
    while waiting:
        job = _RegradeRuns(project_of(pool.environment).runs, [run.run_id for run in waiting])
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
