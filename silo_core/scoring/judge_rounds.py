"""Grading again and again, as the judgements that a verifier lacks arrive."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from silo_core.errors import Problem
from silo_core.project.judgements import Claim
from silo_core.scoring.grade import UNJUDGED, Grade

Fetch: TypeAlias = Callable[[Sequence[Claim]], Problem | None]
"""Asks the judge about claims and stores the judgements. Returns the problem if one failed, or None."""

# A verifier that branches on a judged check needs a round for each branch. One whose text keeps changing never ends.
MAX_ROUNDS = 20


def grade_with_judge(grade_now: Callable[[], Grade], fetch: Fetch) -> Grade:
    """Grade, fetch the judgements that were missing, and grade again, until none is or the judge fails."""
    grade = grade_now()
    for _ in range(MAX_ROUNDS):
        if not grade.unjudged:
            break
        asked, failure = grade.unjudged, fetch(grade.unjudged)
        grade = grade_now()
        if failure or grade.unjudged == asked:
            return _with_cause(grade, failure) if failure else grade
    return grade


def _with_cause(grade: Grade, failure: Problem) -> Grade:
    """Say why the judgements are missing: in the problem if that is the verdict, or else in the checks."""
    if grade.problem and grade.is_unjudged:
        message = f"A check has no judgement. {failure.message.removesuffix('.')}. Then run: silo judge"
        return replace(grade, problem=replace(grade.problem, message=message))
    detail = f"{UNJUDGED}: {failure.message}"
    return replace(grade, checks=[replace(one, detail=detail) if one.is_unjudged else one for one in grade.checks])
