"""Holding a run to its limits on calls, turns and time."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

from silo_core.authoring.agents import ToolResult
from silo_core.episode.episode import Episode
from silo_core.errors import SiloError
from silo_core.project.scripts import Reason, RefusedAnswer
from silo_core.settings import user_turn_seconds
from silo_core.store.events import Config

SetDeadline: TypeAlias = Callable[[float, Reason], None]
"""Has the host kill this worker after so many seconds, and end the run with that reason."""

# How long an agent has to return by itself, once it has reached a limit, before it is killed.
_GRACE_SECONDS = 0.3


class RunStopped(BaseException):
    """Raised in an agent that goes on past a limit. A BaseException, so `except Exception` does not catch it."""


class LimitEnforcer:
    """Checks the limits before each call and message. An agent that hangs between them is killed by the host."""

    def __init__(self, episode: Episode, config: Config, set_deadline: SetDeadline) -> None:
        self.episode = episode
        self.stopped: Reason | None = None
        self._deadline = time.monotonic() + config.timeout_ms / 1000
        self._paused_at: float | None = None
        self.calls_left = config.max_tool_calls
        self._turns_left = user.max_turns if (user := episode.task.simulated_user) else 0
        self._turns_left -= sum(said.role == "assistant" for said in episode.recording.conversation)  # A fork's.
        self._user_seconds = user_turn_seconds() if user else 0
        self._set_deadline = set_deadline
        self._lock = threading.Lock()
        self._has_returned = False
        self._pid = os.getpid()
        self._is_user_timed = False
        self._deadline_sent = self._deadline
        if episode.conversation:
            episode.conversation.before_work = self._start_user_clock
        set_deadline(self.seconds_left + _GRACE_SECONDS, "timeout")

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._pid

    @property
    def seconds_left(self) -> float:
        now = self._paused_at or time.monotonic()
        return self._deadline - now

    def call(self, name: str, arguments: Mapping[str, Any] | None) -> ToolResult:
        self._refuse_child()
        with self._lock:
            self._check(self.calls_left, "max_tool_calls")
            self.calls_left -= 1
            return self.episode.call_tool(name, arguments)

    def refuse_answer(self, refused: RefusedAnswer) -> ToolResult:
        """Record a refused answer. It is not a step, so only the timeout applies."""
        with self._lock:
            self._check(1, "timeout")
            return self.episode.refuse_answer(refused)

    def say(self, text: str) -> str | None:
        """Pass a message to the user. Its time is outside the timeout."""
        if self.episode.task.simulated_user is None:
            return None
        self._refuse_child()
        with self._lock:
            # If the user left in the last turn, the agent must still be able to learn of that.
            self._check(self._turns_left + self.episode.recording.user_has_left, "max_turns")
            self._turns_left -= 1
            with self.users_turn():
                return self.episode.say(text)

    @contextmanager
    def users_turn(self) -> Iterator[None]:
        """Stop the run's clock while the user takes a turn. If the user fails, stop the run."""
        self._paused_at = time.monotonic()
        try:
            yield
        except SiloError:
            self._stop("user_error")
            raise RunStopped("user_error") from None
        finally:
            self._deadline += time.monotonic() - self._paused_at
            self._paused_at = None
            # Telling the host costs more than a scripted turn, so small moves are left to the grace period.
            if not self.stopped and (self._is_user_timed or self._deadline - self._deadline_sent > _GRACE_SECONDS / 4):
                self._set_deadline(self.seconds_left + _GRACE_SECONDS, "timeout")
                self._deadline_sent, self._is_user_timed = self._deadline, False

    def _start_user_clock(self) -> None:
        if not self._is_user_timed:
            self._is_user_timed = True
            self._set_deadline(self._user_seconds, "user_error")

    def close(self) -> None:
        """Refuse further calls and messages, and wait for a turn that one of the agent's threads has begun."""
        self._has_returned = True
        if self.episode.task.simulated_user:
            with self._lock:
                pass

    def _refuse_child(self) -> None:
        if self.is_forked:
            raise RuntimeError("A child process has only a copy of the world. Call tools from threads instead.")

    def _check(self, left: int, limit: Reason) -> None:
        if self._has_returned or self.episode.recording.end:
            raise RunStopped(self.stopped or "completed")
        if not self.stopped and (self.seconds_left <= 0 or left <= 0):
            self._stop("timeout" if self.seconds_left <= 0 else limit)
        if self.stopped:
            raise RunStopped(self.stopped)

    def _stop(self, reason: Reason) -> None:
        self.stopped = reason
        self._set_deadline(_GRACE_SECONDS, reason)
