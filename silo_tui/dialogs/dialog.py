"""The base class of dialogs, and their frame."""

from collections.abc import Callable
from typing import ClassVar, Self, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from silo_tui.text import line

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A modal screen. Its result is None if it is closed with Esc or a click outside."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave"), Binding("f1", "help")]
    _help: Callable[[], object] | None = None

    def with_help(self, label: str, show: Callable[[], object]) -> Self:
        """Have F1 call `show`, which may open another dialog over this one. Return this dialog."""
        self._help, self._help_label = show, label
        return self

    def on_mount(self) -> None:
        if self._help:
            box = self.query_one(".dialog")
            box.border_subtitle = Content(f"F1 {self._help_label} · {box.border_subtitle}")

    def action_help(self) -> None:
        if self._help:
            self._help()

    def action_leave(self) -> None:
        self.answer(None)

    def answer(self, result: T | None) -> None:
        if self.is_current:  # Two quick keys may both ask to close it.
            self.dismiss(result)

    def on_click(self, event: events.Click) -> None:
        if not self.query_one(".dialog").region.contains_point(event.screen_offset):
            self.action_leave()


def frame(title: str, keys: str) -> Vertical:
    box = Vertical(classes="dialog")
    box.border_title, box.border_subtitle = Content(line(title).plain), Content(keys)
    return box


def about(text: str) -> Static:
    return Static(Content(line(" ".join(text.split())).plain), classes="about")
