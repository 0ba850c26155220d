"""What a command applies to: the selected environment or task, or the attempt on screen."""

from silo_core.errors import Problem, SiloError
from silo_core.live.environment import LiveEnvironment
from silo_core.live.open_attempt import OpenAttempt
from silo_core.project.manifest import require_python
from silo_core.project.tasks import Task
from silo_tui.dialogs.picker import Choice, Picker
from silo_tui.keys import key_for
from silo_tui.workbench import Workbench


def environment_in_view(bench: Workbench) -> LiveEnvironment | None:
    """Return the environment selected in the tree if the tree or Source has focus, or else the open run's."""
    session, subject = bench.session, bench.tree_pane.subject
    pointed = session.environments.get(subject.environment) if subject else None
    return (pointed if _browsing(bench) else session.selection.environment) or pointed


def selected_environment(bench: Workbench) -> LiveEnvironment:
    """Return the environment in view. Raise SiloError if there is none, or if it is TypeScript."""
    if (environment := environment_in_view(bench)) is None:
        raise SiloError(
            "environment_not_found", f"There is no environment. Press {key_for('palette')} and choose New environment."
        )
    require_python(environment.path)
    return environment


def runnable_environment(bench: Workbench) -> LiveEnvironment:
    """Return the selected environment. Raise SiloError if it does not load."""
    environment = selected_environment(bench)
    refuse(environment.obstacle())
    return environment


def refuse(obstacle: Problem | None) -> None:
    """Raise the obstacle, if there is one, before the user is asked for anything."""
    if obstacle:
        raise SiloError.of(obstacle)


async def selected_task(bench: Workbench) -> tuple[LiveEnvironment, Task] | None:
    """Return the selected task, chosen like `selected_environment`. Ask the user if several fit."""
    environment, subject, attempt = runnable_environment(bench), bench.tree_pane.subject, bench.attempt
    tasks, task_list = environment.tasks.tasks, environment.task_list
    if not tasks:
        raise SiloError(
            "task_not_found", f"{environment.name} has no task. Press {key_for('palette')} and choose New task."
        )
    meant = [attempt.task.id] if attempt and attempt.environment == environment.name else []
    if subject and subject.name and (_browsing(bench) or attempt is None):
        meant = [subject.name]
        if subject.kind == "verifier":
            meant = [task.id for task in environment.tasks.entries.values() if task.verifier_id == subject.name]
    candidates = [task_id for task_id in meant if task_id in tasks] or task_list.ids
    if len(candidates) == 1:
        return environment, tasks[candidates[0]]
    chosen = await bench.ask(Picker("Which task?", [Choice(one, one, task_list.notes[one]) for one in candidates]))
    return (environment, tasks[chosen]) if chosen else None


def _browsing(bench: Workbench) -> bool:
    return bench.pane in (bench.tree_pane, bench.detail.source)


def open_attempt(bench: Workbench, *, needs_task: bool = True) -> tuple[OpenAttempt, LiveEnvironment]:
    """Return the attempt on screen and its Python environment. Raise SiloError if either is missing or cannot run."""
    attempt, environment = bench.attempt, bench.session.selection.environment
    if attempt is None:
        raise SiloError(
            "no_run", f"No run is open. Press {key_for('run')} to run an agent, or {key_for('play')} to play by hand."
        )
    if environment is None:
        raise SiloError("environment_not_found", f'This project has no environment "{attempt.environment}".')
    require_python(environment.path)
    refuse(environment.obstacle(attempt.task.id if needs_task else None))
    return attempt, environment
