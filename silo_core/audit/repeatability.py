"""Whether the same calls give the same outputs, worlds and grades."""

from collections.abc import Sequence

from silo_core.audit.examination import Examination
from silo_core.audit.findings import Attempt, Key
from silo_core.errors import SiloError
from silo_core.jsondata.patch import diff
from silo_core.record.recording import Recording
from silo_core.runs.attempts import attempt, grade_of
from silo_core.runs.replaying import first_divergence
from silo_core.workers.pool import Pool


def is_repeatable(exam: Examination, made: Attempt, elsewhere: Sequence[Pool]) -> bool:
    for pool in (exam.pool, *elsewhere):
        where = "a second time" if pool is exam.pool else "in another process"
        try:
            again = attempt(pool, exam.task_id, made.script)
        except SiloError as error:
            exam.report(Key("nondeterministic"), f"“{made.title}” cannot be made {where}: {error.message}", made)
            return False
        if difference := _difference(made.recording, again):
            tool, what = difference
            exam.report(Key("nondeterministic", tool), f"In “{made.title}”, {what} {where}.", made)
            return False
    return True


def _difference(first: Recording, again: Recording) -> tuple[str | None, str] | None:
    if changes := diff(first.world(0), again.world(0)):
        return None, f"the initial world differs at {changes[0].path}"
    if number := first_divergence(first, again):
        was, now = first.steps[number - 1], again.steps[number - 1]
        what = "gives another result" if diff(was.output, now.output) else "changes the world in another way"
        return was.tool, f"step {number}, {was.tool}, {what}"
    # A detail may list a set in any order without harm. Which checks there are, and whether they pass, may not vary.
    before, after = ({(one.label, one.passed, one.required) for one in grade_of(r).checks} for r in (first, again))
    if before != after or grade_of(first).verdict != grade_of(again).verdict:
        label = min((label for label, _, _ in before ^ after), default="")
        return None, f"the check “{label}” comes out differently" if label else "the verdict differs"
    return None
