"""Letting an agent loose on an episode, within the limits."""

import inspect
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from silo_core.authoring.agents import ProviderError, ToolResult, ToolSpec
from silo_core.episode.episode import Episode, as_output
from silo_core.episode.importer import import_script
from silo_core.episode.tracebacks import catch_user_errors, problem_from, source_of
from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.values import Json, decode
from silo_core.project.agents import AgentFile
from silo_core.project.scripts import Script
from silo_core.store.events import Config, MessageEvent, Reason, ResultMismatch

Agent: TypeAlias = Callable[[Any], Any]


class RunStopped(BaseException):
    """Raised in an agent that calls a tool past a limit. It is no Exception, so that retry loops let it through."""


def load_agent(source: AgentFile | Script) -> Agent:
    if isinstance(source, Script):
        return lambda ctx: follow(source, ctx._limits.episode, ctx.call_tool)
    with catch_user_errors("agent_import_failed"):
        module = import_script(Path(source.file))
    agent: Agent | None = getattr(module, source.function, None)
    if not callable(agent):
        defined = [name for name, value in vars(module).items() if inspect.isfunction(value)]
        hint = did_you_mean(source.function, defined)
        message = f"There is no function named {source.function}. Define it, or pass path.py:name.{hint}"
        raise SiloError("agent_invalid", message, source.file, 1)
    if inspect.isfunction(agent):
        try:
            inspect.signature(agent, follow_wrapped=False).bind(None)
        except TypeError:
            message = f"An agent takes one argument: def {source.function}(ctx). It has ctx.task and ctx.call_tool."
            raise SiloError("agent_invalid", message, *source_of(agent)) from None
    return agent


def follow(script: Script, episode: Episode, call_tool: Callable[[str, Json], object]) -> Json:
    said = deque(sorted(script.messages, key=lambda message: message.after))
    for made, call in enumerate([*script.calls, None]):
        while said and (said[0].after <= made or call is None):
            message = said.popleft()
            episode.emit(MessageEvent, message.role, message.text)
        if call:
            call_tool(call.tool, call.input)
            recorded = script.results[made] if made < len(script.results) else None
            if recorded is not None and not _reads_as(recorded, episode.recording.steps[-1].output):
                episode.emit(ResultMismatch, made + 1, recorded)
    return {"output": script.output}


def _reads_as(text: str, output: Json) -> bool:
    try:
        return text == output or bool(decode(text) == output)
    except (ValueError, RecursionError):
        return False


class _LimitEnforcer:
    """Enforces the limits on an agent that comes back to call a tool. One that never does is killed by the host."""

    def __init__(self, episode: Episode, config: Config, on_stop: Callable[[Reason], None]) -> None:
        self.episode = episode
        self.stopped: Reason | None = None
        self._deadline = time.monotonic() + config.timeout_ms / 1000
        self._calls_left = config.max_tool_calls
        self._on_stop = on_stop
        self._turn = threading.Lock()
        self._process = os.getpid()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._process

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def call(self, name: str, arguments: Mapping[str, Any] | None) -> ToolResult:
        if self.is_forked:
            raise RuntimeError("A child process has only a copy of the world. Call tools from threads instead.")
        with self._turn:
            if self.episode.recording.end:
                raise RunStopped("completed")
            if not self.stopped and (self.seconds_left <= 0 or self._calls_left <= 0):
                self.stopped = "timeout" if self.seconds_left <= 0 else "max_tool_calls"
                self._on_stop(self.stopped)
            if self.stopped:
                raise RunStopped(self.stopped)
            self._calls_left -= 1
            return self.episode.call_tool(name, arguments)


class _Context:
    def __init__(self, limits: _LimitEnforcer, trial: int) -> None:
        self._limits = limits
        self.task = limits.episode.task.instruction
        self.policy = limits.episode.policy
        self.trial = trial
        self.report_step = limits.episode.report_step

    @property
    def tools(self) -> list[ToolSpec]:
        return self._limits.episode.tools

    @property
    def cancelled(self) -> bool:
        return self._limits.stopped is not None or self._limits.seconds_left <= 0


class _SyncContext(_Context):
    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        return self._limits.call(name, arguments)


class _AsyncContext(_Context):
    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        return self._limits.call(name, arguments)


def drive(episode: Episode, agent: Agent, config: Config, trial: int, on_stop: Callable[[Reason], None]) -> None:
    """Run the agent and end the episode, with the true reason."""
    limits = _LimitEnforcer(episode, config, on_stop)
    output, problem = None, None
    reason: Reason = "completed"
    try:
        if _is_async(agent):
            import asyncio

            returned = asyncio.run(asyncio.wait_for(agent(_AsyncContext(limits, trial)), limits.seconds_left))
        else:
            returned = agent(_SyncContext(limits, trial))
        output = as_output(returned)
    except BaseException as error:
        reason = "provider_error" if isinstance(error, ProviderError) else "agent_error"
        problem = problem_from(error, reason)
        if reason == "provider_error":
            problem = Problem(reason, problem.message.removeprefix("ProviderError: "))
    if limits.is_forked:
        os._exit(reason != "completed")  # The run is its parent's to end.
    if reason != "provider_error" and (limit := limits.stopped or ("timeout" if limits.seconds_left <= 0 else None)):
        episode.end(output, limit)
    else:
        episode.end(output, reason, problem)


def _is_async(agent: Agent) -> bool:
    return any(map(inspect.iscoroutinefunction, (agent, inspect.unwrap(agent), type(agent).__call__)))
