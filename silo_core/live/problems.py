"""The errors and warnings of the environments and the open run."""

from collections.abc import Iterator

from silo_core.errors import Problem
from silo_core.live.open_attempt import OpenAttempt
from silo_core.live.session import Session

_MOST_FROM_STEPS = 50


def all_problems(session: Session) -> dict[str, list[Problem]]:
    """Return the problems, grouped by heading."""
    found = {name: environment.problems for name, environment in session.environments.items()}
    found["This run"] = list(_run_problems(session.selection.attempt)) if session.selection.attempt else []
    if session.selection.problem:
        found["This run"].append(session.selection.problem)
    return {heading: problems for heading, problems in found.items() if problems}


def _run_problems(attempt: OpenAttempt) -> Iterator[Problem]:
    end, grade = attempt.recording.end, attempt.grade
    yield from attempt.run.problems if attempt.run else ()
    yield from filter(None, [attempt.regrade_error, grade.problem if grade else None, end.problem if end else None])
    yield from (Problem(flag.code, flag.message, level="warning") for flag in attempt.recording.stepless_flags)
    for step in attempt.recording.faulty_steps[:_MOST_FROM_STEPS]:
        if step.problem:
            yield step.problem
        yield from (Problem(flag.code, f"Step {step.number}: {flag.message}", level="warning") for flag in step.flags)
