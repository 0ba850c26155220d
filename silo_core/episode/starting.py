"""Making the world that a task starts in: the environment's base world, its `initialChanges`, then `prepare_task`."""

from typing import Any, NamedTuple

from silo_core.authoring.answer_schema import declared_schema
from silo_core.authoring.tools import BoundTool
from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.submit_answer import SUBMIT
from silo_core.episode.tracebacks import catch_user_errors, source_of
from silo_core.errors import SiloError, did_you_mean
from silo_core.jsondata.operations import PatchError, apply_operations
from silo_core.jsondata.patch import Change
from silo_core.jsondata.values import pointer
from silo_core.project.tasks import Task, copy_task
from silo_core.world.codec import Loss
from silo_core.world.tracking import Tracker


class Start(NamedTuple):
    state: Any
    tools: dict[str, BoundTool]
    """The user's tools, and the agent's that the task allows, bound to `state`."""
    tracker: Tracker
    """Its `initial` is the base world."""
    changes: list[Change]
    """What turns the base world into the task's."""


def start_task(environment: LoadedEnvironment, task: Task) -> Start:
    """Return a fresh world for a task. Raises SiloError, which names the task, if its start is at fault."""
    state = environment.create_state()
    if not (task.initial_changes or environment.prepare_task):
        tools = environment.usable_tools(state)
        return Start(state, _allowed(environment, task, tools), _track_base(environment, state), [])
    tracker = _track_base(environment, state)
    if task.initial_changes:
        state = tracker.state = _patched(environment, task, state, tracker)
    if environment.prepare_task:
        _prepare(environment, task, state)
    tools = environment.usable_tools(state)
    found = tracker.poll()
    if found.losses:
        place = source_of(environment.prepare_task) if environment.prepare_task else environment.tasks.locate(task.id)
        message = f"The start of {task.id} is not a valid State at {_describe(found.losses[0])}"
        raise SiloError("task_start_invalid", f"{message} Fix what the task sets there.", *place)
    return Start(state, _allowed(environment, task, tools), tracker, found.changes)


def _track_base(environment: LoadedEnvironment, state: object) -> Tracker:
    tracker = Tracker(state, environment.codec, environment.start_cache)
    if tracker.initial_losses:
        message = f"The world does not survive JSON at {_describe(tracker.initial_losses[0])}"
        remedy = "Give the value a type in State, or store it as plain JSON."
        raise SiloError("state_not_serializable", f"{message} {remedy}", *environment.state_source)
    return tracker


def _describe(loss: Loss) -> str:
    return f"{pointer(loss.key_path) or '/'}: {loss.cause}."


def _patched(environment: LoadedEnvironment, task: Task, state: object, tracker: Tracker) -> Any:
    try:
        world = apply_operations(tracker.initial.value, task.initial_changes)
        return environment.rebuilder.edit(state, world, tracker.initial)
    except PatchError as error:
        message = f"Operation {error.index + 1} in the initialChanges of {task.id} does not fit. {error}"
        place = environment.tasks.locate(task.id, "initialChanges", str(error.index))
        raise SiloError("task_start_invalid", message, *place) from None
    except SiloError as error:
        message = f"The initialChanges of {task.id} give an invalid start. {error.message} Fix the patch."
        raise SiloError("task_start_invalid", message, *environment.tasks.locate(task.id, "initialChanges")) from None


def _prepare(environment: LoadedEnvironment, task: Task, state: object) -> None:
    assert environment.prepare_task
    try:
        with catch_user_errors("prepare_task_failed", environment.prepare_task):
            returned = environment.prepare_task(state, copy_task(task))
            if returned is not None and returned is not state:
                raise TypeError("It returned a value, which would be ignored. Change the state that it is given.")
    except SiloError as error:
        problem = error.problem
        file, line = environment.tasks.locate(task.id)
        message = f"prepare_task failed for {task.id}{f' ({file.name}:{line})' if file else ''}: {problem.message}"
        raise SiloError(problem.code, message, problem.file, problem.line, problem.traceback) from None


def _allowed(environment: LoadedEnvironment, task: Task, tools: dict[str, BoundTool]) -> dict[str, BoundTool]:
    """Return the tools that the task leaves to its agent and its user."""
    if task.allowed_tools is not None:
        tools = _only_allowed(environment, task, tools, task.allowed_tools)
    if SUBMIT in tools and tools[SUBMIT].actor == "agent" and declared_schema(task, environment.manifest) is not None:
        message = f"Silo adds {SUBMIT} to a task with an answerSchema. Give the environment's tool another name."
        raise SiloError("tool_duplicate", message, *source_of(tools[SUBMIT]))
    return tools


def _only_allowed(
    environment: LoadedEnvironment, task: Task, tools: dict[str, BoundTool], allowed: list[str]
) -> dict[str, BoundTool]:
    for index, name in enumerate(allowed):
        # bind_tools may hold a registered tool back from this world.
        if name not in tools and all(tool.name != name for tool in environment.registered_tools):
            message = f'{task.id} allows the tool "{name}", which does not exist.{did_you_mean(name, tools)}'
            raise SiloError(
                "task_tool_unknown", message, *environment.tasks.locate(task.id, "allowedTools", str(index))
            )
    return {name: tool for name, tool in tools.items() if name in allowed or tool.actor == "user"}
