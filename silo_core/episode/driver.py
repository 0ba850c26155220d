"""Running an agent on an episode, within the call and time limits."""

import inspect
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from silo_core.authoring.agents import ProviderError, ToolResult, ToolSpec
from silo_core.authoring.annotations import signature_of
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
    """Raised in an agent that calls a tool past a limit. A BaseException, so `except Exception` does not catch it."""


def load_agent(source: AgentFile | Script) -> Agent:
    if isinstance(source, Script):
        return partial(_play_as_agent, source)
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
            signature_of(agent, follow_wrapped=False).bind(None)
        except TypeError:
            message = f"An agent takes one argument: def {source.function}(ctx). It has ctx.task and ctx.call_tool."
            raise SiloError("agent_invalid", message, *source_of(agent)) from None
    return agent


def _play_as_agent(script: Script, ctx: "_SyncContext") -> Json:
    returned = play_script(script, ctx._limits.episode, ctx.call_tool)
    if script.termination_reason != "completed":
        ctx._limits.stopped = script.termination_reason
    return returned


def play_script(script: Script, episode: Episode, call_tool: Callable[[str, Json], object]) -> Json:
    """Make the script's calls and emit its messages, in order. Return its output, as an agent would."""
    messages = deque(sorted(script.messages, key=lambda message: message.after))
    for index, call in enumerate([*script.calls, None]):
        while messages and (messages[0].after <= index or call is None):
            message = messages.popleft()
            episode.emit(MessageEvent, message.role, message.text)
        if call:
            call_tool(call.tool, call.input)
            recorded = script.results[index] if index < len(script.results) else None
            if recorded is not None and not _matches_output(recorded, episode.recording.steps[-1].output):
                episode.emit(ResultMismatch, index + 1, recorded)
    return {"output": script.output}


def _matches_output(text: str, output: Json) -> bool:
    """Return True if `text` is the output, either as it is or parsed as JSON."""
    try:
        return text == output or bool(decode(text) == output)
    except (ValueError, RecursionError):
        return False


class _LimitEnforcer:
    """Checks the limits before each tool call. An agent that hangs between calls is killed by the host instead."""

    def __init__(self, episode: Episode, config: Config, on_stop: Callable[[Reason], None]) -> None:
        self.episode = episode
        self.stopped: Reason | None = None
        self._deadline = time.monotonic() + config.timeout_ms / 1000
        self._calls_left = config.max_tool_calls
        self._on_stop = on_stop
        self._call_lock = threading.Lock()
        self._pid = os.getpid()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._pid

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def call(self, name: str, arguments: Mapping[str, Any] | None) -> ToolResult:
        if self.is_forked:
            raise RuntimeError("A child process has only a copy of the world. Call tools from threads instead.")
        with self._call_lock:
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
    """Run the agent, then end the episode with its output and the termination reason."""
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
        os._exit(0 if reason == "completed" else 1)  # Only the parent process may end the run.
    if reason != "provider_error" and (limit := limits.stopped or ("timeout" if limits.seconds_left <= 0 else None)):
        episode.end(output, limit)
    else:
        episode.end(output, reason, problem)


def _is_async(agent: Agent) -> bool:
    return any(map(inspect.iscoroutinefunction, (agent, inspect.unwrap(agent), type(agent).__call__)))
