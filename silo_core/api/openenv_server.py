"""Serves an environment's episodes to OpenEnv clients."""

import asyncio
import itertools
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn
from fastapi.responses import JSONResponse
from openenv.core import env_server as openenv

from silo_core.errors import SiloError
from silo_core.jsondata.limits import PAYLOAD_BYTES
from silo_core.jsondata.values import storable
from silo_core.runner.serving import EpisodeHost, ServedEpisode, StepResult
from silo_core.store.crashes import crash_note
from silo_core.version import __version__
from silo_core.workers.jobs import CallResult

_Asgi = Callable[..., Awaitable[None]]

_ERROR_TYPES = {"tool_not_found": "tool_not_found", "invalid_input": "invalid_args"}
_NO_EPISODE = "There is no episode. Call reset(task_id=...) first, on the same WebSocket. HTTP keeps no state."
# A connection with no episode costs little, so there may be many more of them.
_SPARE_CONNECTIONS = 1000
# OpenEnv closes a session even in the middle of a call, so episodes expire by a timer of their own, long before.
_SESSION_SECONDS = 24 * 3600
# More than a call's arguments may have, so that too large a call is refused, and does not close the connection.
_MESSAGE_BYTES = 4 * PAYLOAD_BYTES


class TaskObservation(openenv.Observation):
    """What the agent is told at the start of an episode."""

    task_id: str
    instruction: str
    policy: str


class _Session(openenv.Environment):
    """One client's connection, which has one episode at a time."""

    SUPPORTS_CONCURRENT_SESSIONS = True
    REQUIRES_SINGLE_THREAD_EXECUTOR = True  # It has no use for a thread, and would otherwise get one of its own.

    def __init__(self, host: EpisodeHost, loop: asyncio.AbstractEventLoop, resets: Iterator[int]) -> None:
        super().__init__()
        self._host, self._loop, self._resets = host, loop, resets
        self._episode: ServedEpisode | None = None

    async def reset_async(
        self, task_id: object = None, seed: object = None, episode_id: object = None, **others: object
    ) -> TaskObservation:
        if task_id is None and others:
            raise SiloError("invalid_input", f"reset takes task_id or seed, not {storable(', '.join(others))}.")
        if task_id is None:
            if not isinstance(number := next(self._resets) if seed is None else seed, int):
                raise SiloError("invalid_input", f"The seed must be an integer, not {seed!r}.")
            task_id = self._host.task_ids[number % len(self._host.task_ids)]
        task = self._host.tasks.get(storable(str(task_id)))  # First, so that a mistyped id ends no episode.
        if self._episode:
            self._episode.is_attempt = self._episode.call_count > 0  # A client may reset twice in a row.
            self._host.abandon(self._episode)
            self._episode = None
        self._episode = await self._host.open(task.id)
        return TaskObservation(task_id=task.id, instruction=task.instruction, policy=self._host.policy)

    async def step_async(self, action: openenv.Action, **_: object) -> openenv.Observation:
        if isinstance(action, openenv.ListToolsAction):
            tools = [
                openenv.Tool(name=tool.name, description=tool.description, input_schema=tool.input_schema)
                for tool in (self._episode or self._host).tools
            ]
            return openenv.ListToolsObservation(tools=tools)
        if self._episode is None:
            return _observation(
                action.tool_name, StepResult(CallResult({"code": "no_episode", "message": _NO_EPISODE}, True))
            )
        return _observation(action.tool_name, await self._episode.call(action.tool_name, action.arguments))

    def reset(self, *_: object, **__: object) -> openenv.Observation:
        raise NotImplementedError("The server calls reset_async and step_async.")

    step = reset

    @property
    def state(self) -> openenv.State:
        """OpenEnv shows this to clients, so it holds nothing of the world."""
        episode = self._episode
        return openenv.State(episode_id=episode.id, step_count=episode.call_count) if episode else openenv.State()

    def get_metadata(self) -> object:
        name = self._host.environment.name
        return openenv.types.EnvironmentMetadata(name=name, description=f"{name}, served by Silo.", version=__version__)

    def close(self) -> None:
        if self._episode:
            self._loop.call_soon_threadsafe(self._host.abandon, self._episode)


def _observation(name: str, reply: StepResult) -> openenv.CallToolObservation:
    result, ended, fields = reply.result, reply.ended, dict[str, Any]()
    if result.is_error:
        kind = _ERROR_TYPES.get(result.output["code"], "execution_error")
        kind = "timeout" if ended and ended.reason == "timeout" else kind
        fields["error"] = {"error_type": kind, "message": result.output["message"]}
    if ended:
        metadata: dict[str, str] = {"termination_reason": ended.reason}
        if reply.no_reward:
            metadata |= {"verdict": "error", "code": reply.no_reward.code}
            fields["error"] = {"error_type": "execution_error", "message": reply.no_reward.message}
        elif ended.grade:
            metadata["verdict"] = ended.grade.verdict
        if ended.crashed_after_writing:
            metadata["warning"] = crash_note(ended.crashed_after_writing)
        fields |= {"done": True, "reward": reply.reward, "metadata": metadata}
    return openenv.CallToolObservation(tool_name=storable(name), result=result.output, **fields)


def serve(host: EpisodeHost, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Serve on a bound socket until Ctrl+C or SIGTERM."""

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await host.close()  # First, or closing the connections would end the episodes as if clients had left.
            await super().shutdown(sockets)

    async def listen() -> None:
        connections = openenv.ConcurrencyConfig(
            max_concurrent_envs=host.limits.episodes + _SPARE_CONNECTIONS,
            session_timeout=host.limits.idle_seconds + _SESSION_SECONDS,
        )
        app = openenv.http_server.create_fastapi_app(
            partial(_Session, host, asyncio.get_running_loop(), itertools.count()),
            openenv.CallToolAction,
            openenv.CallToolObservation,
            concurrency_config=connections,
            env_name=host.environment.name,
            reset_observation_cls=TaskObservation,
        )
        app.add_exception_handler(SiloError, _refusal)
        app.add_middleware(_dropping_late_replies)
        # Compressing a small message costs more time than it saves, and memory for each connection.
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws_per_message_deflate=False,
            ws_max_size=_MESSAGE_BYTES,
            timeout_graceful_shutdown=5,
        )
        await Server(config).serve([listener])

    asyncio.run(listen())


def _dropping_late_replies(app: _Asgi) -> _Asgi:
    """Drop a reply whose connection has closed. OpenEnv would try to send that error too, and log a traceback."""

    async def handle(scope: object, receive: object, send: _Asgi) -> None:
        async def send_if_open(message: object) -> None:
            with suppress(OSError):
                await send(message)

        await app(scope, receive, send_if_open)

    return handle


def _refusal(request: object, error: SiloError) -> JSONResponse:
    return JSONResponse({"detail": error.message}, 503 if error.code == "too_many_episodes" else 400)
