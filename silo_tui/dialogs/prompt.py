"""The expression prompt."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from silo_core.workers.jobs import ExpressionResult
from silo_tui.dialogs.dialog import Dialog, frame
from silo_tui.dialogs.picker import Choices
from silo_tui.text import line
from silo_tui.widgets.rows import Row, Rows


class Prompt(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "recall(-1)"),
        Binding("down", "recall(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
    ]

    def __init__(self, title: str, evaluate: Callable[[str], ExpressionResult], history: list[str]) -> None:
        """`evaluate` runs off the screen's thread. What is typed is added to `history`."""
        super().__init__()
        self._title, self._evaluate, self._history = title, evaluate, history
        self._recalled = len(history)
        self._answers: list[tuple[str, ExpressionResult | None]] = []
        self._input = Input(placeholder="Python, such as: final == initial", compact=True)
        self._output = Choices()
        self._output.picked = False

    def compose(self) -> ComposeResult:
        with frame(self._title, "Enter evaluate · ↑↓ history · Esc back"):
            yield self._input
            yield self._output

    def on_mount(self) -> None:
        self._draw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if source := event.value.strip():
            self._history.append(source)
            self._recalled, self._input.value = len(self._history), ""
            self._answers.append((source, None))
            self.run_worker(self._answer(len(self._answers) - 1, source))
            self._draw()

    def action_recall(self, way: int) -> None:
        self._recalled = max(0, min(self._recalled + way, len(self._history)))
        self._input.value = [*self._history, ""][self._recalled]
        self._input.action_end()

    def action_page(self, way: int) -> None:
        self._output.scroll_relative(y=10 * way, animate=False)

    async def _answer(self, index: int, source: str) -> None:
        self._answers[index] = source, await asyncio.to_thread(self._evaluate, source)
        self._draw()

    def _draw(self) -> None:
        rows = Rows(self._output.text_width)
        for source, answer in reversed(self._answers):
            rows.add(Row(line(("› ", "muted"), (source, "name"))))
            rows.prose(answer.text if answer else "…", "bad" if answer and answer.is_error else "", 2)
        if not self._answers:
            rows.hint("In scope: final (the world at this step), initial, context, check, and all of state.py.")
        self._output.styles.height = max(2, min(len(rows), 30))
        self._output.show(rows, 0, reveal=True)
