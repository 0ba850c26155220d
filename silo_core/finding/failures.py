"""The failures of a set of runs, with what the runs of each cause have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from silo_core.evaluation.report import agent_of
from silo_core.finding.causes import Cause, without_circumstance
from silo_core.finding.finder import Grades
from silo_core.store.index import RunSummary
from silo_core.text import without_ids

_CUT_SHORT: dict[str | None, str] = {"provider_error": "outage", "user_error": "user error"}


class CauseRuns(NamedTuple):
    """The runs of one cause, and how many of them have each agent, task and failed check."""

    cause: Cause
    steps: dict[str, int]
    """The step to blame, by run id."""
    agents: Counter[str]
    tasks: Counter[str]
    checks: Counter[str]


class Failures:
    def __init__(self, runs: Sequence[RunSummary], grades: Grades, causes: list[Cause]) -> None:
        self.runs = runs
        self.failing = sum(cause.count for cause in causes)
        graded = [run for run in runs if (grade := grades.get(run.run_id)) and grade.verdict]
        self.graded = len(graded)
        """How many of the runs have a grade from today's verifier."""
        self.uncounted = Counter(why for run in graded if (why := _why_uncounted(run, grades)))
        """How many of those are left out, as they are of pass rates, by what they are called."""
        self.counted = self.graded - self.uncounted.total()
        """How many are left. No other can be in a cause."""
        self.grades_known = len(grades)
        by_id = {run.run_id: run for run in self.runs}
        self.by_cause = {
            cause.summary: CauseRuns(
                cause,
                dict(zip(cause.run_ids, cause.steps, strict=True)),
                Counter(agent_of(by_id[run_id].agent) for run_id in cause.run_ids),
                Counter(by_id[run_id].task_id for run_id in cause.run_ids),
                Counter(label for run_id in cause.run_ids for label in grades[run_id].failed_checks),
            )
            for cause in causes
        }
        """Largest first."""
        self._by_gist = {_gist(summary): found for summary, found in reversed(self.by_cause.items())}

    def find(self, summary: str) -> CauseRuns | None:
        """Return the cause with this summary, or else one whose summary differs only in its ids or its call."""
        return self.by_cause.get(summary) or self._by_gist.get(_gist(summary))


def _why_uncounted(run: RunSummary, grades: Grades) -> str:
    if run.was_cut_short:
        return _CUT_SHORT.get(run.termination_reason, "interrupted run")
    return "unjudged run" if grades[run.run_id].not_judged else ""


def _gist(summary: str) -> str:
    return without_ids(without_circumstance(summary))
