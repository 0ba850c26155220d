"""Who plays a run that is started from the workbench: the agents and users to offer, and a model's options."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import UNSET, UnsetType

from silo_core.errors import SiloError
from silo_core.project.agents import IDLE, SCRIPT, UserSource, find_agent_file, find_user, known_agents, known_files
from silo_core.project.layout import Project
from silo_core.project.models import ModelOptions, is_model
from silo_core.project.scripts import Actor
from silo_core.project.tasks import Task, TaskFiles
from silo_core.store.events import Config
from silo_core.store.index import RunSummary
from silo_core.store.run import Run

_RECENT_RUNS = 2000


def can_play(environment: Path, name: str) -> bool:
    """Return False for an agent or user that cannot play again: a person, a transcript or a deleted file."""
    if name == IDLE or is_model(name):
        return True
    try:
        find_agent_file(environment, name)
    except SiloError:
        return False
    return True


def suggested_agents(environment: Path, task_id: str, newest_first: Sequence[RunSummary]) -> list[str]:
    """Return the agents to suggest for a task, those last used on it first."""
    recent = (run for run in newest_first[:_RECENT_RUNS] if run.environment == environment.name)
    used = dict.fromkeys(run.agent for run in recent if run.task_id == task_id)
    playable = [agent for agent in used if can_play(environment, agent)]
    return list(dict.fromkeys([*playable, *known_agents(environment)]))


def known_users(environment: Path, newest_first: Sequence[RunSummary]) -> list[str]:
    """Return the functions and models to suggest as the user, the last used first."""
    used = dict.fromkeys(run.user for run in newest_first if run.user and run.environment == environment.name)
    playable = [user for user in used if user != SCRIPT and can_play(environment, user)]
    return list(dict.fromkeys([*playable, *known_files(environment, "user")]))


def players_config(project: Project, newest_first: Sequence[RunSummary], agent: str = "", user: str = SCRIPT) -> Config:
    """Return a run's config, in which each model has the options of its last run."""
    return Config(
        agent_path=agent,
        model=_last_options(project, newest_first, agent, "agent"),
        user=UNSET if user == SCRIPT else user,
        user_model=_last_options(project, newest_first, user, "user"),
    )


def user_of(environment: Path, config: Config, tasks: Iterable[Task]) -> UserSource:
    """Resolve the config's user. Raise SiloError, with a remedy that fits the workbench, if a script is missing."""
    user = find_user(environment, config.user or None, config.user_model or None, [])
    for task in tasks if user is None else ():
        if lacks_script(task):
            raise SiloError("user_missing", f"{task.id}'s user has no script. Choose a function or a model to play it.")
    return user


def has_users(tasks: TaskFiles) -> bool:
    """Return True if any of the tasks has a user. Only those that mention one are parsed."""
    return any(b"simulatedUser" in one.text and one.parse().simulated_user for one in tasks.entries.values())


def lacks_script(task: Task) -> bool:
    return task.simulated_user is not None and task.simulated_user.script is None


def _last_options(project: Project, runs: Sequence[RunSummary], name: str, actor: Actor) -> ModelOptions | UnsetType:
    """Return the options of a model's last run as `actor`, or else as the other actor.

    Without its base URL, the model's name could mean another server.
    """
    if is_model(name):
        for as_agent in (actor == "agent", actor != "agent"):
            if last := next((run for run in runs if (run.agent if as_agent else run.user) == name), None):
                config = Run(project.runs / last.run_id).info.config
                return config.model if as_agent else config.user_model
    return UNSET
