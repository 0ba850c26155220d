"""The dialog in which a person takes the user's turn."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from silo_core.text import visible
from silo_tui.dialogs.dialog import frame
from silo_tui.dialogs.picker import Choice, Picker

T = TypeVar("T")
Passage = tuple[str, str]
"""A label, such as the speaker, and its text."""

_LONGEST = 20_000


class TurnPicker(Picker[T]):
    """A picker below the user's brief and the conversation. What is typed is the first choice, so Enter says it."""

    TYPED_FIRST = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "read('said', -1)"),
        Binding("pagedown", "read('said', 1)"),
        Binding("shift+up", "read('brief', -1)"),
        Binding("shift+down", "read('brief', 1)"),
    ]

    def __init__(
        self,
        title: str,
        brief: Sequence[Passage],
        said: Sequence[Passage],
        choices: Sequence[Choice[T]],
        reply: Callable[[str], Choice[T]],
    ) -> None:
        super().__init__(title, choices, "Type your reply, or choose below", reply)
        self._texts = {"brief": brief, "said": said}

    def compose(self) -> ComposeResult:
        with frame(self._title, "Enter send · PgUp PgDn conversation · Shift+↑↓ goal · Esc look"):
            for name, passages in self._texts.items():
                if passages:
                    yield VerticalScroll(*map(_passage, passages), id=name, can_focus=False)
            yield self._input
            yield self._list

    def on_mount(self) -> None:
        self.query_one("#said").anchor()

    def action_read(self, name: str, way: int) -> None:
        for box in self.query(f"#{name}"):
            box.scroll_relative(y=way * max(1, box.size.height - 1), animate=False)


def _passage(passage: Passage) -> Horizontal:
    label, text = passage
    shown = visible(text[:_LONGEST]) + ("…" if text[_LONGEST:] else "")
    return Horizontal(Static(Content(label), classes="label"), Static(Content(shown), classes="words"))
