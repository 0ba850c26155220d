"""Summarise a sweep's runs, or any others, by the grades that their summaries hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec import Struct, field
from msgspec.structs import replace

from silo_core.evaluation.plan import Plan, Slot
from silo_core.evaluation.statistics import Tally, confidence_interval, pass_at_k, pass_hat_k, pass_rate
from silo_core.scoring.grade import NOT_JUDGED
from silo_core.store.crashes import ToolFault, merged_faults
from silo_core.store.index import RunSummary
from silo_core.text import without_ids

_MAX_FAILING_CHECKS = 5
_MAX_K_OUTSIDE_SWEEPS = 100
_NOT_THE_AGENTS_FAULT = ("provider_error", "user_error")


class Cell(Struct, rename="camel"):
    """The results of one agent on one task.

    `errors` are verifier errors, and count as not passed. `outages` are model provider failures, and
    `user_errors` are failures of the simulated user. `not_judged` lack a judgement.
    None of the three is counted.
    """

    task_id: str
    passed: int = 0
    failed: int = 0
    errors: int = 0
    outages: int = 0
    user_errors: int = 0
    not_judged: int = 0

    @property
    def counted(self) -> int:
        return self.passed + self.failed + self.errors


class FailingCheck(Struct, frozen=True, rename="camel"):
    task_id: str
    label: str
    failures: int


class CheckTotal(Struct, frozen=True, rename="camel"):
    """How many rollouts failed a check, in any task. Labels that differ only in ids or numbers are one check's."""

    label: str
    failures: int
    task_ids: list[str]


class AgentReport(Struct, rename="camel", kw_only=True):
    agent: str
    rollouts: int
    """The number of finished rollouts, including outages."""
    remaining: int
    """How many rollouts `--resume` would run: not yet run, interrupted, unjudged, or lost to an outage or the user."""
    passed: int
    failed: int
    errors: int
    outages: int
    user_errors: int = 0
    not_judged: int = 0
    pass_rate: float | None = None
    confidence_interval: tuple[float, float] | None = None
    mean_reward: float | None = None
    pass_hat_k: dict[str, float] = {}
    pass_at_k: dict[str, float] = {}
    mean_tool_calls: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    user_input_tokens: int = 0
    user_output_tokens: int = 0
    early_ends: dict[str, int] = {}
    crashed_after_writing: dict[str, int] = {}
    """By verdict, the number of counted rollouts in which a tool crashed after changing the world."""
    failing_checks: list[FailingCheck] = []
    """The checks that fail most, counted for each task apart."""
    fails_most: list[CheckTotal] = []
    """The checks that fail most, counted across tasks."""
    tasks: list[Cell] = []


class EvalReport(Struct, rename="camel"):
    eval_id: str
    environment: str
    agents: list[AgentReport]
    was_stopped: bool = field(default=False, name="interrupted")
    tool_faults: list[ToolFault] = []
    """The lines at which tools crashed. The agents' figures include those rollouts."""

    @property
    def has_faults(self) -> bool:
        """Whether a tool crashed or a verifier raised an error, so that the figures may wrong an agent."""
        return bool(self.tool_faults) or any(agent.errors for agent in self.agents)

    def meets(self, min_pass_rate: float) -> bool:
        """Return True if every agent has a pass rate of at least `min_pass_rate`."""
        return all(agent.pass_rate is not None and agent.pass_rate >= min_pass_rate for agent in self.agents)


def filled_slots(plan: Plan, runs: Iterable[RunSummary]) -> dict[Slot, RunSummary]:
    """Return the run for each slot that has one. A run that counts takes precedence over an outage."""
    return {Slot(run.agent, run.task_id, run.sweep.trial): run for run in _runs_of(plan, runs) if run.sweep}


def _runs_of(plan: Plan, runs: Iterable[RunSummary]) -> list[RunSummary]:
    return without_retried(run for run in runs if run.sweep and run.sweep.eval_id == plan.eval_id)


def report_on(plan: Plan, runs: Iterable[RunSummary]) -> EvalReport:
    """Return the report for a plan. Runs of other sweeps are ignored."""
    by_agent: dict[str, list[RunSummary]] = defaultdict(list)
    for run in sorted(_runs_of(plan, runs), key=lambda run: (run.agent, run.task_id, run.sweep and run.sweep.trial)):
        by_agent[run.agent].append(run)
    planned = len(plan.tasks) * plan.runs
    agents = [_report(agent, by_agent[agent], plan.tasks, planned, plan.runs) for agent in plan.agents]
    faults = merged_faults(fault for its_runs in by_agent.values() for run in its_runs for fault in run.tool_faults)
    return EvalReport(plan.eval_id, plan.environment, agents, tool_faults=faults)


def report_on_runs(runs: Iterable[RunSummary], plan: Plan | None = None) -> list[AgentReport]:
    """Return the report of each agent among any graded runs. A plan gives the order of the agents and tasks.

    If the runs are of several environments, each task is named `environment/id`.
    """
    kept = _with_distinct_tasks(without_retried(runs))
    by_agent: dict[str, list[RunSummary]] = defaultdict(list)
    for run in sorted(kept, key=lambda run: run.task_id):
        by_agent[agent_of(run.agent)].append(run)
    tasks = _in_order({run.task_id for run in kept}, plan.tasks if plan else ())
    return [
        _report(agent, by_agent[agent], tasks, len(by_agent[agent]), _MAX_K_OUTSIDE_SWEEPS)
        for agent in _in_order(set(by_agent), plan.agents if plan else ())
    ]


def pooled_report(runs: Iterable[RunSummary]) -> AgentReport:
    """Return the report of any graded runs, as if one agent had made them all."""
    kept = _with_distinct_tasks(without_retried(runs))
    return _report("", kept, sorted({run.task_id for run in kept}), len(kept), _MAX_K_OUTSIDE_SWEEPS)


def agent_of(agent_path: str) -> str:
    """Return the name under which a run is counted. All the conversations of one imported file are one agent's."""
    return agent_path.rpartition("#")[0] or agent_path if agent_path.startswith("import:") else agent_path


def without_retried(runs: Iterable[RunSummary]) -> list[RunSummary]:
    """Return the runs that a report counts or lists as outages. Of a sweep's, it keeps one for each slot."""
    kept: dict[object, RunSummary] = {}
    for run in runs:
        if run.ended_fairly or (run.termination_reason in _NOT_THE_AGENTS_FAULT and not run.replaced_by):
            sweep = run.sweep
            slot = (sweep.eval_id, sweep.trial, run.agent, sweep.planned_task or run.task_id) if sweep else run.run_id
            if slot not in kept or not kept[slot].counts:
                kept[slot] = run
    return list(kept.values())


def _with_distinct_tasks(runs: list[RunSummary]) -> list[RunSummary]:
    if len({run.environment for run in runs}) > 1:
        return [replace(run, task_id=f"{run.environment}/{run.task_id}") for run in runs]
    return runs


def _in_order(names: set[str], order: Sequence[str]) -> list[str]:
    return [name for name in order if name in names] + sorted(names.difference(order))


def _report(agent: str, runs: list[RunSummary], tasks: Sequence[str], planned: int, max_k: int) -> AgentReport:
    counted = [run for run in runs if run.counts]
    outcomes: Counter[tuple[str, str | None]] = Counter(
        (run.task_id, run.verdict if run.counts else NOT_JUDGED if run.ended_fairly else run.termination_reason)
        for run in runs
    )
    cells = [
        Cell(task, *(outcomes[task, kind] for kind in ("pass", "fail", "error", *_NOT_THE_AGENTS_FAULT, NOT_JUDGED)))
        for task in tasks
    ]
    failures = Counter((run.task_id, label) for run in counted for label in run.failed_checks)
    early_ends = Counter(str(run.termination_reason) for run in counted if run.termination_reason != "completed")
    report = AgentReport(
        agent=agent,
        rollouts=len(runs),
        remaining=max(planned - len(counted), 0),  # Merged tasks have more runs than one was planned to.
        passed=sum(cell.passed for cell in cells),
        failed=sum(cell.failed for cell in cells),
        errors=sum(cell.errors for cell in cells),
        outages=sum(cell.outages for cell in cells),
        user_errors=sum(cell.user_errors for cell in cells),
        not_judged=sum(cell.not_judged for cell in cells),
        user_input_tokens=sum(run.user_input_tokens for run in runs),
        user_output_tokens=sum(run.user_output_tokens for run in runs),
        input_tokens=sum(run.input_tokens for run in runs),
        output_tokens=sum(run.output_tokens for run in runs),
        early_ends=dict(early_ends),
        crashed_after_writing=dict(Counter(str(run.verdict) for run in counted if run.crashed_after_writing)),
        failing_checks=[FailingCheck(*key, times) for key, times in failures.most_common(_MAX_FAILING_CHECKS)],
        fails_most=_fails_most(counted),
        tasks=cells,
    )
    if tallies := [Tally(cell.passed, cell.counted) for cell in cells if cell.counted]:
        # k stops at the fewest trials of any task, so that every k is averaged over the same tasks.
        ks = range(1, min(max_k, *(tally.trials for tally in tallies)) + 1)
        report.pass_rate, report.confidence_interval = pass_rate(tallies), confidence_interval(tallies)
        report.pass_hat_k = {str(k): pass_hat_k(tallies, k) for k in ks}
        report.pass_at_k = {str(k): pass_at_k(tallies, k) for k in ks}
        report.mean_reward = fmean(run.reward for run in counted)
        report.mean_tool_calls = fmean(run.tool_calls for run in counted)
    return report


def _fails_most(runs: Iterable[RunSummary]) -> list[CheckTotal]:
    failures, labels, tasks = Counter[str](), defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for (task_id, failed), times in Counter((run.task_id, run.failed_checks) for run in runs).items():
        checks = list(map(without_ids, failed))
        failures.update(dict.fromkeys(checks, times))
        for check, label in zip(checks, failed, strict=True):
            labels[check].add(label)
            tasks[check].add(task_id)
    return [
        CheckTotal(labels[check].pop() if len(labels[check]) == 1 else check, times, sorted(tasks[check]))
        for check, times in failures.most_common(_MAX_FAILING_CHECKS)
    ]
