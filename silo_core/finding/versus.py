"""Two sets of runs side by side, and the queries that name a project's sweeps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from silo_core.evaluation.plan import Plan
from silo_core.evaluation.report import AgentReport, pooled_report, report_on, report_on_runs
from silo_core.finding.causes import without_circumstance
from silo_core.finding.failures import Failures
from silo_core.finding.finder import Grades
from silo_core.finding.query import quoted
from silo_core.finding.summary import MovedTask, RateDifference, compare_sets, graded_today
from silo_core.store.index import RunSummary


class Side(NamedTuple):
    failures: Failures
    total: AgentReport
    """The figures of all its runs, as if one agent had made them."""
    agents: list[AgentReport]


class CauseChange(NamedTuple):
    """How many runs have a cause in each set."""

    summary: str
    before: int
    after: int


@dataclass(frozen=True, eq=False)
class Versus:
    before: Side
    after: Side
    difference: RateDifference | None
    moved: list[MovedTask]
    """`passed` and `counted` are those of the runs after."""
    causes: list[CauseChange]
    """Those whose share of the runs changed most come first."""
    sides: dict[str, str]
    """For each run's id: "before", "after" or "both"."""

    def shift(self, cause: CauseChange) -> float:
        """Return how much the share of the runs that have a cause has grown."""
        return cause.after / max(self.after.failures.counted, 1) - cause.before / max(self.before.failures.counted, 1)

    def steps_of(self, summary: str) -> dict[str, int]:
        """Return the step to blame in each run of either set that has a cause."""
        found = (side.failures.find(summary) for side in (self.before, self.after))
        return {run_id: step for cause in found if cause for run_id, step in cause.steps.items()}


class NamedSweep(NamedTuple):
    plan: Plan
    query: str
    agents: list[AgentReport]
    """By today's grades."""

    def query_of(self, agent: str) -> str:
        return f"{self.query} {agent_query(agent, self.plan.agents)}"


def agent_query(agent: str, among: Iterable[str]) -> str:
    """Return the query for one agent's runs. `agent:` matches part of a name, so longer names are ruled out."""
    longer = (other for other in among if agent.lower() in other.lower() and other.lower() != agent.lower())
    return " ".join([f"agent:{quoted(agent)}", *(f"-agent:{quoted(other)}" for other in longer)])


def set_against(before: Failures, after: Failures, grades: Grades) -> Versus:
    def side(failures: Failures) -> Side:
        graded = graded_today(failures.runs, grades)
        return Side(failures, pooled_report(graded), report_on_runs(graded))

    sides = {run.run_id: "before" for run in before.runs}
    sides |= {run.run_id: "both" if run.run_id in sides else "after" for run in after.runs}
    causes = list(_cause_changes(before, after))
    versus = Versus(side(before), side(after), *compare_sets(after.runs, before.runs, grades), causes, sides)
    causes.sort(key=lambda cause: -abs(versus.shift(cause)))
    return versus


def name_sweeps(plans: Sequence[Plan], runs: Sequence[RunSummary], grades: Grades) -> list[NamedSweep]:
    """Return each sweep's query and figures. The query has its id, since a newer sweep can take over its label."""
    by_sweep: dict[str, list[RunSummary]] = defaultdict(list)
    for run in runs:
        if run.sweep:
            by_sweep[run.sweep.eval_id].append(run)
    return [
        NamedSweep(
            plan,
            f"sweep:{quoted(plan.eval_id)}",
            report_on(plan, graded_today(by_sweep[plan.eval_id], grades)).agents,
        )
        for plan in plans
    ]


def label_of(query: str, sweeps: Iterable[NamedSweep]) -> str:
    """Return the label of the sweep that a query names by its id, or ""."""
    return next((sweep.plan.label or "" for sweep in sweeps if sweep.query in query.split()), "")


def _cause_changes(before: Failures, after: Failures) -> Iterator[CauseChange]:
    left = dict(before.by_cause)
    for summary in sorted(after.by_cause, key=lambda summary: summary not in left):  # Equal summaries pair first.
        earlier = before.find(summary)
        earlier = earlier and left.pop(earlier.cause.summary, None)
        common = without_circumstance(summary) if earlier and earlier.cause.summary != summary else summary
        yield CauseChange(common, earlier.cause.count if earlier else 0, after.by_cause[summary].cause.count)
    for summary, gone in left.items():
        yield CauseChange(summary, gone.cause.count, 0)
