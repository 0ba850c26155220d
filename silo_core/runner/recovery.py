"""Finishing a run whose worker could not: it died, was stuck, or was stopped."""

from pathlib import Path
from typing import cast

from msgspec.structs import replace

from silo_core.agents.judge import Judge
from silo_core.errors import Problem, SiloError
from silo_core.project.tasks import Task
from silo_core.scoring.grade import Grade
from silo_core.scoring.judge_rounds import grade_with_judge
from silo_core.settings import user_turn_seconds
from silo_core.store.events import Config, MessageEvent, Reason
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.store.writer import RunWriter
from silo_core.workers.jobs import FirstGrade
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost

# How long someone who has interrupted a run is kept waiting for its verifier.
_INTERRUPTED_GRADE_SECONDS = 2.0


def recover_run(pool: Pool, folder: Path, error: BaseException, elapsed_ms: float, judge: Judge | None) -> None:
    """End and grade a run from its folder, in which every finished call is already written."""
    run = Run(folder)
    if run.result:
        return
    recording, grade = run.recording, run.recording.grade
    with RunWriter(folder, run.info) as writer:
        writer.truncate_trace(run.trace_length)
        if recording.end is None:
            end = recording.ending(*_ending(error, recording, run.info.config, elapsed_ms))
            recording.add(end)
            writer.append(end)
        elif grade is None and isinstance(error, WorkerLost) and error.timeout_reason != "user_error":
            grade = _blame_verifier(error)
        if isinstance(error, WorkerLost):
            grade = grade or grade_in_worker(pool, run.info.task, recording, judge)
        if grade := grade or _grade_hurriedly(pool, run.info.task, recording):
            writer.finish(recording, grade)


def grade_in_worker(pool: Pool, task: Task, recording: Recording, judge: Judge | None = None) -> Grade:
    """Grade a recording that has ended. With a `judge`, fetch the judgements that it lacks."""

    def grade_now() -> Grade:
        try:
            return pool.run(FirstGrade(task, recording), "The verifier")
        except SiloError as error:
            return Grade(problem=error.problem)

    return grade_with_judge(grade_now, judge.fetch) if judge else grade_now()


def _grade_hurriedly(pool: Pool, task: Task, recording: Recording) -> Grade | None:
    """Grade in another worker. Returns None if that took too long: the run then opens as interrupted."""
    try:
        with pool.lease() as worker:
            return worker.run(FirstGrade(task, recording), "The verifier", _INTERRUPTED_GRADE_SECONDS)
    except SiloError as error:
        return None if error.code == "stalled" else Grade(problem=error.problem)


def _ending(
    error: BaseException, recording: Recording, config: Config, elapsed_ms: float
) -> tuple[Reason, float, Problem | None]:
    if not isinstance(error, WorkerLost):
        return "interrupted", elapsed_ms, None
    if error.timeout_reason == "user_error":
        return "user_error", elapsed_ms, blame_user(error)
    if not error.stalled:
        return "crashed", elapsed_ms, error.problem
    if recording.has_user and isinstance(last := recording.events[-1], MessageEvent) and last.role == "assistant":
        # A script's patterns are matched on the run's clock.
        message = 'The simulated user never replied. In its script, look for a "when" that backtracks, such as (a+)+$.'
        return "user_error", elapsed_ms, Problem("user_error", message)
    if error.timeout_reason in ("max_tool_calls", "max_turns"):
        return cast(Reason, error.timeout_reason), elapsed_ms, None
    message = f"The run timed out on this line after {config.timeout_ms:,} ms. If it needs longer, raise --timeout-ms."
    if elapsed_ms < config.timeout_ms:  # A hosted run gives each call a clock of its own.
        message = error.problem.message.replace("The run", "The tool", 1)
    return "timeout", elapsed_ms, replace(error.problem, code="timeout", message=message)


def blame_user(error: WorkerLost) -> Problem:
    """Describe a worker that was lost during the user's turn."""
    message = error.problem.message.replace("The run", "The simulated user", 1)
    if error.stalled:
        message = f"The simulated user took over {user_turn_seconds():g} s. If it must, raise SILO_USER_SECONDS."
    return replace(error.problem, code="user_error", message=message)


def _blame_verifier(error: WorkerLost) -> Grade:
    return Grade(problem=replace(error.problem, message=error.problem.message.replace("The run", "The verifier", 1)))
