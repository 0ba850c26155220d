"""Running an agent on an episode, within the limits on calls, turns and time."""

import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from silo_core.authoring.agents import ProviderError, ToolResult, ToolSpec
from silo_core.authoring.annotations import signature_of
from silo_core.episode.episode import Episode
from silo_core.episode.importer import import_script
from silo_core.episode.limits import LimitEnforcer, SetDeadline
from silo_core.episode.outputs import Verbatim
from silo_core.episode.recorded_results import is_same_result
from silo_core.episode.tracebacks import catch_user_errors, problem_from, source_of
from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.values import Json
from silo_core.project.agents import AgentFile
from silo_core.project.scripts import Actor, RefusedAnswer, Said, Script, ScriptedCall, UserLeaves
from silo_core.store.events import Config, MessageEvent, Reason, ResultMismatch, UserLeft
from silo_core.store.masking import unmasked_script

Agent: TypeAlias = Callable[[Any], Any]


def load_agent(source: AgentFile | Script) -> Agent:
    if isinstance(source, Script):
        return partial(_play_as_agent, source)
    return load_function(source, "agent")


def load_function(source: AgentFile, actor: Actor) -> Agent:
    """Import the function that plays the agent or the user."""
    with catch_user_errors(f"{actor}_import_failed"):
        module = import_script(Path(source.file))
    agent: Agent | None = getattr(module, source.function, None)
    if not callable(agent):
        defined = [name for name, value in vars(module).items() if inspect.isfunction(value)]
        hint = did_you_mean(source.function, defined)
        message = f"There is no function named {source.function}. Define it, or pass path.py:name.{hint}"
        raise SiloError(f"{actor}_invalid", message, source.file, 1)
    if inspect.isfunction(agent):
        try:
            signature_of(agent, follow_wrapped=False).bind(None)
        except TypeError:
            who, facts = ("An agent", "ctx.task") if actor == "agent" else ("A user", "ctx.messages")
            message = f"{who} takes one argument: def {source.function}(ctx). It has {facts} and ctx.call_tool."
            raise SiloError(f"{actor}_invalid", message, *source_of(agent)) from None
    return agent


def _play_as_agent(script: Script, ctx: "_SyncContext") -> Verbatim:
    returned = play_script(script, ctx._limits.episode, ctx.call_tool)
    if script.termination_reason != "completed":
        ctx._limits.stopped = script.termination_reason
    return returned


def play_script(script: Script, episode: Episode, call_tool: Callable[[str, Json], object]) -> Verbatim:
    """Play the timeline, with `call_tool` for the agent's calls. Return the script's output, as an agent would."""
    script = unmasked_script(script)
    results = iter(script.results)
    for entry in script.timeline:
        if isinstance(entry, Said):
            if entry.is_delivered or not episode.recording.has_user:
                episode.emit(MessageEvent, entry.role, entry.text)
            else:
                episode.report_step(entry.text)
        elif isinstance(entry, UserLeaves):
            episode.emit(UserLeft)
        elif isinstance(entry, RefusedAnswer):
            episode.refuse_answer(entry)
        else:
            (call_tool if entry.actor == "agent" else partial(episode.call_as, "user"))(entry.tool, entry.input)
            step, recorded = episode.recording.steps[-1], next(results, None)
            if recorded is not None and not is_same_result(recorded, step.output, step.is_error):
                episode.emit(ResultMismatch, step.number, recorded)
    return Verbatim(script.output)


class _Context:
    def __init__(self, limits: LimitEnforcer, trial: int) -> None:
        self._limits = limits
        self.task = limits.episode.task.instruction
        self.policy = limits.episode.policy
        self.answer_schema = limits.episode.answer_schema
        self.trial = trial
        self.report_step = limits.episode.report_step

    @property
    def tools(self) -> list[ToolSpec]:
        return self._limits.episode.tools

    @property
    def cancelled(self) -> bool:
        return self._limits.stopped is not None or self._limits.seconds_left <= 0


def limits_of(ctx: object) -> LimitEnforcer:
    """Return what is behind the context that `drive` passed to its agent. It is for Silo's own agents."""
    assert isinstance(ctx, _Context)
    return ctx._limits


class _SyncContext(_Context):
    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        return self._limits.call(name, arguments)

    def say(self, text: str) -> str | None:
        return self._limits.say(text)


class _AsyncContext(_Context):
    def __init__(self, limits: LimitEnforcer, trial: int) -> None:
        import asyncio

        super().__init__(limits, trial)
        # Keeps messages and calls in the order in which they were begun, without blocking the loop during a turn.
        self._queue = asyncio.Lock() if limits.episode.task.simulated_user else nullcontext()

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        async with self._queue:
            return self._limits.call(name, arguments)

    async def say(self, text: str) -> str | None:
        import asyncio

        # In a thread, so that the agent's other tasks go on, and the user may run an event loop of its own.
        async with self._queue:
            return await asyncio.to_thread(self._limits.say, text)


async def _await_in_time(agent: Agent, limits: LimitEnforcer, trial: int) -> object:
    """Like `asyncio.wait_for`, but for a deadline that moves, since the user's time does not count."""
    import asyncio

    running = asyncio.ensure_future(agent(_AsyncContext(limits, trial)))
    while not running.done() and limits.seconds_left > 0:
        await asyncio.wait([running], timeout=limits.seconds_left)
    running.cancel()
    return await running


def drive(
    episode: Episode,
    agent: Agent,
    config: Config,
    trial: int,
    set_deadline: SetDeadline,
    open_turn: list[ScriptedCall] | None = None,
) -> None:
    """Run the agent, then end the episode with its output and the termination reason.

    If the episode was forked within the user's turn, the user first finishes that `open_turn`.
    """
    limits = LimitEnforcer(episode, config, set_deadline)
    output, problem = None, None
    reason: Reason = "completed"
    try:
        if open_turn is not None and episode.task.simulated_user:
            with limits.users_turn():
                episode.resume_turn(open_turn)
        if _is_async(agent):
            import asyncio

            returned = asyncio.run(_await_in_time(agent, limits, trial))
        else:
            returned = agent(_SyncContext(limits, trial))
        output = episode.output_of(returned)
    except BaseException as error:
        reason = "provider_error" if isinstance(error, ProviderError) else "agent_error"
        problem = problem_from(error, reason)
        if reason == "provider_error":
            problem = Problem(reason, problem.message.removeprefix("ProviderError: "))
    if limits.is_forked:
        os._exit(0 if reason == "completed" else 1)  # Only the parent process may end the run.
    limits.close()
    if episode.recording.end:  # The user has failed.
        return
    if reason != "provider_error" and (limit := limits.stopped or ("timeout" if limits.seconds_left <= 0 else None)):
        episode.end(output, limit)
    else:
        episode.end(output, reason, problem)


def _is_async(agent: Agent) -> bool:
    return any(map(inspect.iscoroutinefunction, (agent, inspect.unwrap(agent), type(agent).__call__)))
