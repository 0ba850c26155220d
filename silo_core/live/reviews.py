"""Reviews: a person's decision on whether a run's verdict is right. Each is kept as a case that names the run."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from silo_core.errors import SiloError
from silo_core.live.environment import LiveEnvironment
from silo_core.live.open_attempt import OpenAttempt
from silo_core.live.runs import LiveRuns
from silo_core.project.agents import agent_label
from silo_core.project.cases import Expectation, case_files, free_case_name, read_as_written, set_expectation
from silo_core.runner.cases import CaseResult, add_case, try_case
from silo_core.store.index import is_listed
from silo_core.store.replays import script_of
from silo_core.workers.pool import Pool


class Agreement(NamedTuple):
    agreed: int
    reviewed: int


def agreement(environments: Iterable[LiveEnvironment], runs: LiveRuns) -> Agreement:
    """Count the reviewed runs, and those to which today's verifier gives the reviewer's verdict.

    A run that has been deleted or replaced, or cannot be re-graded, counts by its case's verdict.
    """
    agrees = []
    for environment in environments:
        for run_id, result in environment.reviews.items():
            run = runs.by_id.get(run_id)
            today = runs.today.get(run_id) if run and run.environment == environment.name else None
            verdict = (today and today.verdict) or (result.grade and result.grade.verdict)
            agrees.append(result.case is not None and verdict == result.case.expect)
    return Agreement(sum(agrees), len(agrees))


def right_verdict(attempt: OpenAttempt, is_right: bool) -> Expectation:
    """Return the verdict that a run should get, if today's is right or wrong. Raise SiloError if it has none."""
    if attempt.run is None or not is_listed(attempt.run.id):
        raise SiloError("no_run", "Only a run of the list can be reviewed. Save this attempt as a case instead.")
    if attempt.running:
        raise SiloError("run_in_progress", "This run is in progress. Review it once it has ended.")
    if attempt.unreplayable_reason:
        raise SiloError.of(attempt.unreplayable_reason)
    if (grade := attempt.grade) is None or grade.verdict == "error":
        raise SiloError("no_verdict", "This run neither passes nor fails. Save it as a case to say which it must.")
    return "pass" if grade.passed == is_right else "fail"


def keep_review(environment: Path, attempt: OpenAttempt, expect: Expectation) -> CaseResult:
    """Write the run as a case, or correct the case of an earlier review. Blocks until done."""
    assert attempt.run
    run_id = attempt.run.original_id  # A run and its saved replays share one review.
    with Pool(environment) as pool:  # Its own, since the write reloads the environment.
        if file := _case_of(environment, run_id):
            set_expectation(file, expect)
            return try_case(pool, file)
        name = free_case_name(environment, [attempt.task.id, agent_label(attempt.agent)])
        return add_case(pool, name, attempt.task.id, script_of(attempt.recording), expect, reviewed_run=run_id)


def _case_of(environment: Path, run_id: str) -> Path | None:
    for file in case_files(environment):
        with suppress(SiloError):
            if read_as_written(file).reviewed_run == run_id:
                return file
    return None
