"""Running an agent, from the start or from a fork."""

from pathlib import Path

from silo_core.errors import SiloError
from silo_core.live.environment import LiveEnvironment
from silo_core.live.players import known_users, lacks_script, suggested_agents, user_of
from silo_core.live.unsaved_attempt import BY_HAND, UnsavedAttempt
from silo_core.project.agents import IDLE, SCRIPT, describe_agent
from silo_core.project.tasks import Task
from silo_core.store.events import Config
from silo_tui.dialogs.picker import Choice, Picker
from silo_tui.flows.selected import open_attempt, selected_task
from silo_tui.workbench import Workbench


async def run_agent(bench: Workbench) -> None:
    if selected := await selected_task(bench):
        await _launch(bench, *selected, f"Run {selected[1].id} with")


async def be_the_user(bench: Workbench) -> None:
    if selected := await selected_task(bench):
        environment, task = selected
        if task.simulated_user is None:
            raise SiloError("no_user", f"{task.id} has no user to play. Give it a simulatedUser.")
        await _launch(bench, environment, task, f"Be the user of {task.id}, against", user=BY_HAND)


async def hand_over(bench: Workbench) -> None:
    """Fork the attempt on screen at its step, and let an agent go on from there."""
    attempt, environment = open_attempt(bench)
    fork, task = attempt.fork(environment.path), environment.tasks.get(attempt.task.id)
    user = SCRIPT if fork.user_has_left else None
    await _launch(bench, environment, task, f"Go on from step {attempt.step} with", user, fork)


async def _launch(
    bench: Workbench,
    environment: LiveEnvironment,
    task: Task,
    title: str,
    user: str | None = None,
    fork: UnsavedAttempt | None = None,
) -> None:
    """Ask for the agent, and for the user if the task has one and none is given. Then start the run."""
    bench.session.require_no_launch()
    choices = [
        Choice(agent, agent, "does nothing" if agent == IDLE else describe_agent(environment.path, agent))
        for agent in suggested_agents(environment.path, task.id, bench.session.runs.newest_first)
    ]
    if not (agent := await bench.ask(_player_picker(title, choices))):
        return
    if user := user or (await choose_user(bench, environment.path, task) if task.simulated_user else SCRIPT):
        bench.session.launch(environment, task.id, agent, user, fork)
        bench.watch_run()


async def choose_user(bench: Workbench, environment: Path, task: Task, *, by_hand: bool = True) -> str | None:
    """Ask who plays a task's user. Raise SiloError if the chosen one cannot play it."""
    choices = [] if lacks_script(task) else [Choice(SCRIPT, SCRIPT, "the task's own replies")]
    known = known_users(environment, bench.session.runs.newest_first)
    choices += [Choice(user, user, describe_agent(environment, user)) for user in known]
    choices += [Choice(BY_HAND, BY_HAND, "you reply whenever the agent speaks")] if by_hand else []
    about = f"{task.id}'s user has no script, so someone must play it." if lacks_script(task) else ""
    user = await bench.ask(_player_picker("Who plays the user?", choices, about))
    if user and not (by_hand and user == BY_HAND):
        user_of(environment, Config(user=user), [task])
    return user


def _player_picker(title: str, choices: list[Choice[str]], about: str = "") -> Picker[str]:
    placeholder = "Type to filter, a path, openai:MODEL or anthropic:MODEL"
    return Picker(title, choices, placeholder, lambda typed: Choice(typed, typed, "as typed"), about)
