"""The text of a sweep's report, shared by the CLI and the workbench."""

from collections.abc import Iterator

from silo_core.errors import Problem
from silo_core.evaluation.report import AgentReport, Cell
from silo_core.store.crashes import ToolFault, crash_note
from silo_core.text import count

_K_VALUES_SHOWN = (1, 2, 3, 4, 8, 16)

TOOL_FAULTS_NOTE = "These are bugs in the environment, and the figures below may blame an agent for them."


def describe_fault(fault: ToolFault) -> tuple[str, str]:
    """Return how often a tool crashed, and where and why."""
    cause = Problem("internal_error", fault.message, fault.file, fault.line)
    return f"{fault.tool} crashed in {count(fault.count, 'call')}", str(cause)


def format_cell(cell: Cell) -> str:
    """Return a cell as text, such as `3/4 (1 error)`."""
    unusual = (cell.errors, "error"), (cell.outages, "outage"), (cell.user_errors, "user error")
    notes = [count(number, noun) for number, noun in unusual if number]
    notes += [f"{cell.not_judged:,} not judged"] if cell.not_judged else []
    return f"{cell.passed}/{cell.counted}" + (f" ({', '.join(notes)})" if notes else "")


def agent_summary(agent: AgentReport) -> Iterator[tuple[str, str]]:
    """Yield the (label, text) lines that summarise one agent's results."""
    if agent.pass_rate is None or agent.confidence_interval is None:
        yield "Pass rate", "none: no rollout counts yet"
    else:
        low, high = agent.confidence_interval
        counted = agent.passed + agent.failed + agent.errors
        yield "Pass rate", f"{agent.pass_rate:.1%}, {agent.passed} of {counted} (95% interval {low:.0%} to {high:.0%})"
        yield "Mean reward", f"{agent.mean_reward:.3f}"
        for name, figures in (("pass^k", agent.pass_hat_k), ("pass@k", agent.pass_at_k)):
            ks = [k for k in figures if int(k) in (*_K_VALUES_SHOWN, len(figures))]
            yield name, "  ".join(f"{k}: {figures[k]:.3f}" for k in ks)
        yield "Tool calls", f"{agent.mean_tool_calls:.1f} a rollout"
    if crashed := agent.crashed_after_writing:
        rollouts = count(sum(crashed.values()), "rollout")
        yield "Warning", f"{crash_note(runs=rollouts)}, of which {crashed.get('pass', 0):,} passed"
    if agent.input_tokens or agent.output_tokens:
        yield "Tokens", f"{agent.input_tokens:,} in, {agent.output_tokens:,} out"
    if agent.user_input_tokens or agent.user_output_tokens:
        yield "User's tokens", f"{agent.user_input_tokens:,} in, {agent.user_output_tokens:,} out"
    if agent.errors:
        yield "Not graded", f"{agent.errors}: the verifier failed. They count as not passed."
    if agent.outages:
        yield "Outages", f"{agent.outages}: the model could not be reached. They are not counted."
    if agent.user_errors:
        yield "User errors", f"{agent.user_errors}: the simulated user failed. They are not counted."
    if agent.not_judged:
        yield "Not judged", f"{agent.not_judged}: a judgement was missing. They are not counted. Run: silo judge"
    if agent.early_ends:
        yield "Ended early", ", ".join(f"{times} {reason}" for reason, times in agent.early_ends.items())
    for position, check in enumerate(agent.fails_most):
        first, *others = check.task_ids
        text = f"{check.label} ({count(len(check.task_ids), 'task')})" if others else f"{first}: {check.label}"
        yield "" if position else "Fails most", f"{check.failures}× {text}"
