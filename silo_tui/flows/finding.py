"""Going through many runs, and comparing two sets of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from silo_core.errors import SiloError
from silo_core.evaluation.report import AgentReport, agent_of
from silo_core.finding.query import parse_query, quoted
from silo_core.finding.versus import NamedSweep, agent_query, label_of
from silo_core.live.background import Topic
from silo_core.project.agents import agent_label
from silo_tui.dialogs.picker import Choice, Picker
from silo_tui.dialogs.query import QueryDialog
from silo_tui.flows.navigation import enlarge_tab
from silo_tui.targets import ToRun
from silo_tui.workbench import Workbench

_AGENTS_OFFERED = 20


def show_causes(bench: Workbench) -> None:
    enlarge_tab(bench, "causes")


def neighbouring_run(by: int) -> Callable[[Workbench], None]:
    def go(bench: Workbench) -> None:
        shown, at = bench.runs_pane.shown, bench.runs_pane.position
        if 0 <= (wanted := 0 if at is None else at + by) < len(shown):
            bench.go(ToRun(shown[wanted].run_id))
        else:
            bench.say(f"This is the {'last' if by > 0 else 'first'} listed run." if shown else "No run is listed.")

    return go


def sweep_choice(sweep: NamedSweep) -> Choice[NamedSweep]:
    plan = sweep.plan
    where = [plan.environment, plan.eval_id] if plan.label else [plan.environment]
    return Choice(sweep, plan.label or plan.eval_id, " · ".join([", ".join(map(_rate, sweep.agents)), *where]))


def show_versus(bench: Workbench) -> None:
    if bench.session.finding.compared:
        enlarge_tab(bench, "versus")
    else:
        bench.action_command("before-after")


async def compare_sets(bench: Workbench) -> None:
    """Ask for two sweeps or queries, and show them side by side."""
    sweeps = await bench.session.finding.sweeps()
    earlier = list(_sets(bench, sweeps[1:] + sweeps[:1]))  # The newest is most likely the one after.
    if (before := await _ask_for_set(bench, "Before: the runs without your change", earlier)) is None:
        return
    others = [one for one in _sets(bench, sweeps) if one.value != before and not one.value.startswith(f"{before} ")]
    name = next((one.label for one in earlier if one.value == before), before or "all runs")
    if (after := await _ask_for_set(bench, f"After: what to hold against {name}", others)) is not None:
        bench.session.finding.compare(before, after, (label_of(before, sweeps), label_of(after, sweeps)))
        enlarge_tab(bench, "versus")
        bench.redraw(Topic.FOUND)


def _sets(bench: Workbench, sweeps: list[NamedSweep]) -> Iterator[Choice[str]]:
    for sweep in sweeps:
        whole = sweep_choice(sweep)
        yield Choice(sweep.query, whole.label, whole.note)
        for agent in sweep.agents if len(sweep.agents) > 1 else ():
            yield Choice(sweep.query_of(agent.agent), f"{whole.label} › {agent_label(agent.agent)}", _rate(agent))
    if text := bench.session.finding.text.strip():
        yield Choice(text, text, "the query of the Runs pane")
    agents = dict.fromkeys(map(agent_of, dict.fromkeys(run.agent for run in bench.session.runs.newest_first)))
    for agent_path in list(agents)[:_AGENTS_OFFERED]:
        query = agent_query(agent_path, agents)
        yield Choice(query, f"agent:{quoted(agent_path)}", "all its runs")


async def _ask_for_set(bench: Workbench, title: str, choices: list[Choice[str]]) -> str | None:
    def typed(text: str) -> Choice[str]:
        return Choice(text, text, "as a query")

    offered = [*choices, Choice("", "Write a query…", "with completion")]
    if (text := await bench.ask(Picker(title, offered, "A sweep, an agent or a query", typed))) is None:
        return None
    with suppress(SiloError):
        if parse_query(text).words:
            return text
    return await bench.ask(QueryDialog(title, text, bench.session.finding))


def _rate(agent: AgentReport) -> str:
    return f"{agent_label(agent.agent)} {'–' if agent.pass_rate is None else format(agent.pass_rate, '.0%')}"
