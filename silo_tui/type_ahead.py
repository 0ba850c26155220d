"""Keys that arrive faster than they are handled."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.widgets import Input

_LONGEST_WAIT_SECONDS = 2.0  # After this, slow work no longer holds the keys back.
_PASSES = 3  # For the key, the message that its action posts, and a message that results from that.


class TypeAhead:
    """Hands the user's input to the app one event at a time, each once the one before has had its effect.

    Textual gives every widget its own queue, and runs a key's binding only after the key has passed through all of
    them. In a burst, a letter would overtake Backspace, and keys meant for a dialog would reach the screen below it.
    """

    def __init__(
        self,
        app: App[Any],
        deliver: Callable[[events.Event], Awaitable[None]],
        must_wait: Callable[[events.Event], bool],
    ) -> None:
        """`must_wait` says whether background work, such as preparing a dialog, should finish before an event."""
        self._app, self._deliver, self._must_wait = app, deliver, must_wait
        self.waiting: deque[events.Event] = deque()
        self._held_since: float | None = None

    def add(self, event: events.Event) -> None:
        self.waiting.append(event)
        if len(self.waiting) == 1:
            self._app.run_worker(self._deliver_all())

    async def _deliver_all(self) -> None:
        while self.waiting:
            while self._is_held(self.waiting[0]):
                await asyncio.sleep(0.005)
                await self._settle()
            self._merge_text()
            self._app.call_later(self._deliver, self.waiting[0])
            await _flush(self._app)
            await self._settle()
            self.waiting.popleft()

    def _merge_text(self) -> None:
        """Turn the next characters for an input into one paste, so that it reacts and is drawn once."""
        if self._app.screen_stack and isinstance(self._app.focused, Input):
            characters = list(takewhile(bool, map(_character, self.waiting)))
            if len(characters) > 1:
                for _ in characters:
                    self.waiting.popleft()
                self.waiting.appendleft(events.Paste("".join(characters)))

    def _is_held(self, event: events.Event) -> bool:
        if not self._must_wait(event):
            self._held_since = None
            return False
        self._held_since = self._held_since or time.monotonic()
        return time.monotonic() - self._held_since < _LONGEST_WAIT_SECONDS

    async def _settle(self) -> None:
        """Wait until the focus stays put, and the messages on their way from it to the app have been handled."""
        passes, last = 0, None
        while passes < _PASSES and self._app.screen_stack:
            focus = self._app.screen.focused or self._app.screen
            passes, last = passes + 1 if focus is last else 1, focus
            for node in focus.ancestors_with_self:
                await _flush(node)
            if self._app.screen_stack and (self._app.screen.focused or self._app.screen) is not focus:
                passes = 0


def _character(event: events.Event) -> str:
    return (event.character or "") if isinstance(event, events.Key) and event.is_printable else ""


async def _flush(node: DOMNode) -> None:
    """Wait until a node has handled the messages that are in its queue now, or has been removed."""
    handled = asyncio.get_running_loop().create_future()
    if node.call_later(lambda: handled.set_result(None)):  # Textual is slow to inspect a built-in callback.
        while node.is_attached and not handled.done():
            await asyncio.wait([handled], timeout=0.02)
