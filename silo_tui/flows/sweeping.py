"""Showing and starting sweeps."""

import asyncio

from silo_core.errors import SiloError
from silo_core.evaluation.plan import Plan, plan_ids, read_plan
from silo_core.live.background import Topic
from silo_core.live.players import has_users, known_users, user_of
from silo_core.project.agents import SCRIPT, find_agent, known_agents
from silo_core.project.models import ModelOptions
from silo_tui.dialogs.form import Field, Form, Values
from silo_tui.dialogs.picker import Choice, Picker
from silo_tui.flows.finding import sweep_choice
from silo_tui.flows.navigation import enlarge_tab
from silo_tui.flows.selected import runnable_environment
from silo_tui.workbench import Workbench


async def latest_or_new(bench: Workbench) -> None:
    if bench.session.sweep.plan or plan_ids(bench.session.project):
        show_sweep(bench)
    else:
        await new_sweep(bench)


def show_sweep(bench: Workbench) -> None:
    sweep, project = bench.session.sweep, bench.session.project
    if sweep.plan is None and plan_ids(project):
        sweep.plan = read_plan(project, "latest")
    enlarge_tab(bench, "sweep")
    bench.redraw(Topic.RUNS)


async def choose_sweep(bench: Workbench) -> None:
    choices = list(map(sweep_choice, await bench.session.finding.sweeps()))
    if choices and (chosen := await bench.ask(Picker("Which sweep?", choices))):
        bench.session.sweep.plan = chosen.plan
    show_sweep(bench)


async def new_sweep(bench: Workbench) -> None:
    from silo_core.evaluation.sweep import plan_sweep

    environment = runnable_environment(bench)

    def plan(values: Values) -> Plan:
        agents = [name.strip() for name in values["agents"].split(",") if name.strip()]
        tasks = environment.task_list.named(values["tasks"])
        if not values["runs"].strip().isdecimal():
            raise SiloError("invalid_limit", "Give a whole number of runs.")
        for agent in agents:
            find_agent(environment.path, agent)
        runs = int(values["runs"])
        config = bench.session.players(user=values.get("user", "").strip() or SCRIPT)
        bounds, user = (config.max_tool_calls, config.timeout_ms), (config.user or None, config.user_model or None)
        planned = plan_sweep(environment.path, agents, tasks, runs, *bounds, ModelOptions(), *user)
        user_of(environment.path, config, map(environment.tasks.get, planned.tasks))
        return planned

    fields = [
        Field("agents", "Comma-separated", ", ".join(known_agents(environment.path)), required=True),
        Field("tasks", "Ids or #tags, comma-separated; empty for all"),
        Field("runs", "Repeats of each task", "3", required=True),
    ]
    if await asyncio.to_thread(has_users, environment.tasks):
        users = [
            Choice(user, user) for user in (SCRIPT, *known_users(environment.path, bench.session.runs.newest_first))
        ]
        fields.append(Field("user", "script, a path, openai:MODEL or anthropic:MODEL", SCRIPT, options=users))
    if planned := await bench.ask(Form(f"New sweep of {environment.name}", fields, plan, verb="Start")):
        bench.session.sweep.start(planned)
        show_sweep(bench)
