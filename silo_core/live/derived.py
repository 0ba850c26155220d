"""A value that is worked out in the background, and only while something asks for it."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from silo_core.live.background import BackgroundTask, Inbox, LatestOnlyThread, Topic

T = TypeVar("T")


class Derived(Generic[T]):
    """The answer to a question about inputs that keep changing, such as a query's runs. It posts `Topic.FOUND`."""

    def __init__(self, inbox: Inbox, is_throttled: Callable[[], bool] = lambda: False) -> None:
        """While `is_throttled`, an answer is brought up to date less often, to leave the processor to other work."""
        self.thread = LatestOnlyThread(inbox)
        self.value: T | None = None
        self._is_throttled = is_throttled
        self._question: object = None
        self._inputs: object = None
        self._is_answered = self._is_up_to_date = False
        self._seconds = 0.0

    @property
    def is_pending(self) -> bool:
        """Whether `value` still answers an earlier question."""
        return self.thread.busy and not self._is_answered

    def get(self, question: object, inputs: object, compute: Callable[[threading.Event], T]) -> T | None:
        """Return the latest value. If it is outdated, start `compute`, which is given an event that cancels it.

        A new question cancels the work on the last. New inputs wait for it, or a stream of them would starve it.
        """
        if question != self._question:
            self._is_answered = False
        elif inputs == self._inputs or (self.thread.busy and not self._is_up_to_date):
            return self.value
        self._question, self._inputs, self._is_up_to_date = question, inputs, False
        delay = min(3 * self._seconds, 2) if self._is_answered and self._is_throttled() else 0
        self.thread.start(partial(self._compute, compute, delay))
        return self.value

    def clear(self) -> None:
        self.thread.cancel()
        self.value = self._question = None

    def _compute(self, compute: Callable[[threading.Event], T], delay: float, work: BackgroundTask) -> None:
        if not work.cancel.wait(delay):
            began = time.monotonic()
            value = compute(work.cancel)
            work.post(Topic.FOUND, partial(self._take, value, time.monotonic() - began))

    def _take(self, value: T, seconds: float) -> None:
        self.value, self._seconds = value, seconds
        self._is_answered = self._is_up_to_date = True
