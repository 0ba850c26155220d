"""Waiting for async user code from code that is not async, whether or not the caller is inside an event loop."""

import asyncio
import inspect
import os
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, TypeVar

from silo_core.authoring.tools import ToolError

T = TypeVar("T")

# A task that takes longer is taken for a client's own, which lives on between calls.
_LEFT_BEHIND_SECONDS = 1.0

_pending: list[object] = []
_started: ContextVar[set[asyncio.Task[Any]] | None] = ContextVar("started", default=None)
"""The unfinished tasks that the current call has started."""


def run_in_new_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but the caller may itself be async, as in a notebook."""
    if asyncio._get_running_loop() is None:
        return asyncio.run(coroutine)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def awaited_output(pending: object) -> object:
    """Wait for what an async tool returned, and return its output or raise its exception."""
    shared = _tool_loop()
    if asyncio._get_running_loop() is shared.loop:  # This tool was called by another, which holds up that loop.
        output, error = run_in_new_loop(_outcome(pending))
    else:
        with shared.running():
            future = asyncio.run_coroutine_threadsafe(_outcome_when_idle(pending), shared.loop)
            _pending.append(pending)
            try:
                output, error = future.result()
            finally:
                _pending.remove(pending)
                future.cancel()  # After Ctrl+C.
    if error is not None:
        raise error
    return output


async def _outcome_when_idle(output: Any) -> tuple[object, BaseException | None]:
    """Also wait for the tasks that the call leaves behind, which would otherwise write during another call."""
    _started.set(started := set[asyncio.Task[Any]]())
    outcome = await _outcome(output)
    deadline = time.monotonic() + _LEFT_BEHIND_SECONDS
    while started and (seconds := deadline - time.monotonic()) > 0:
        await asyncio.wait(set(started), timeout=seconds)
    return outcome


def _noted_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> "asyncio.Task[Any]":
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (started := _started.get()) is not None:
        started.add(task)
        task.add_done_callback(started.discard)
    return task


async def _outcome(output: Any) -> tuple[object, BaseException | None]:
    try:
        while inspect.isawaitable(output):
            output = await output
        return [item async for item in output] if inspect.isasyncgen(output) else output, None
    except BaseExceptionGroup as group:  # A task group wraps all that is raised in it, even a refusal.
        return None, group if group.split(ToolError)[1] else _first_leaf(group)
    except BaseException as error:  # If it escaped, SystemExit would stop the loop.
        return None, error


def _first_leaf(error: BaseException) -> BaseException:
    return _first_leaf(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def awaiting_frames() -> Iterator[FrameType]:
    """Yield the frames of the tools that are suspended, outermost first. No thread's stack has them."""
    for pending in list(_pending):
        while frame := getattr(pending, "cr_frame", None) or getattr(pending, "ag_frame", None):
            yield frame
            pending = getattr(pending, "cr_await", None) or getattr(pending, "ag_await", None)


class _ToolLoop:
    """The one loop of all async tools, so that they can keep clients and locks between calls.

    It runs, in a thread, only while a call is being made. So it changes no world between calls, and leaves no thread.
    """

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_task_factory(_noted_task)
        self._lock = threading.Lock()
        self._calls = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._lock:
            if not self._calls:
                self._thread = threading.Thread(target=self.loop.run_forever, name="async tools", daemon=True)
                self._thread.start()
            self._calls += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self.loop.call_soon_threadsafe(self.loop.stop)
                    self._thread.join()


_loops: dict[int, _ToolLoop] = {}


def _tool_loop() -> _ToolLoop:
    """Return this process's loop. A forked child must not use its parent's."""
    return _loops.get(os.getpid()) or _loops.setdefault(os.getpid(), _ToolLoop())
