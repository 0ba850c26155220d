"""A dialog that picks one item from a list, filtered by typing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from silo_core.views.names import shorten
from silo_tui.dialogs.dialog import Dialog, about, frame
from silo_tui.text import line
from silo_tui.widgets.row_list import RowList
from silo_tui.widgets.rows import Row, Rows

T = TypeVar("T")

_ROWS_SHOWN = 14
_LONGEST_LABEL = 66  # What a dialog can show at 80 columns.


@dataclass(frozen=True)
class Choice(Generic[T]):
    value: T
    label: str
    note: str = ""
    key: str = ""

    @cached_property
    def searched(self) -> str:
        return f"{self.label} {self.note}".lower()


class Choices(RowList, can_focus=False):
    """A list that never takes focus. The input above it moves its cursor."""

    SHOW_CURSOR_UNFOCUSED = False
    picked = True

    def is_highlighted(self) -> bool:
        return self.picked


def matching(choices: Sequence[Choice[T]], typed: str) -> list[Choice[T]]:
    """Return the choices that contain every typed word. Exact labels come first, then prefixes, then other labels."""
    wanted = typed.lower().strip()
    words = wanted.split()
    if not words:
        return list(choices)
    found = list(choices)
    for word in words:
        found = [one for one in found if word in one.searched]

    def rank(choice: Choice[T]) -> tuple[bool, ...]:
        label = choice.label.lower()
        return label != wanted, not label.startswith(wanted), not all(word in label for word in words)

    return sorted(found, key=rank)


def choice_rows(choices: Sequence[Choice[T]]) -> Rows:
    labels = [choice.label for choice in choices]
    width = min(28, max(map(len, labels), default=0))

    def make(at: int) -> Row:
        choice = choices[at]
        label = shorten(choice.label, _LONGEST_LABEL, labels[max(0, at - _ROWS_SHOWN) : at + _ROWS_SHOWN])
        return Row(line(label.ljust(width), "  ", (choice.note, "muted")), line((choice.key, "name")), choice)

    rows = Rows()
    rows.lazily(range(len(choices)), make)
    return rows


class Picker(Dialog[T]):
    TYPED_FIRST = False
    """Whether the choice that `otherwise` makes comes before the matches."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
    ]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice[T]],
        placeholder: str = "Type to filter",
        otherwise: Callable[[str], Choice[T]] | None = None,
        about: str = "",
    ) -> None:
        """`otherwise` turns the typed text into an extra choice."""
        super().__init__()
        self._title, self._choices, self._otherwise = title, choices, otherwise
        self._input = Input(placeholder=placeholder, compact=True)
        self._list = Choices()
        self._about = about

    def compose(self) -> ComposeResult:
        with frame(self._title, "↑↓ move · Enter choose · Esc back"):
            if self._about:
                yield about(self._about)
            yield self._input
            yield self._list

    def on_mount(self) -> None:
        self._list.styles.height = min(len(self._choices) + bool(self._otherwise), _ROWS_SHOWN) or 1
        self._filter("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._filter(event.value)

    def on_input_submitted(self) -> None:
        if (row := self._list.current) and isinstance(row.target, Choice):
            self.answer(row.target.value)

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        event.stop()
        self.on_input_submitted()

    def action_move(self, by: int) -> None:
        self._list.action_move(by)

    def _filter(self, typed: str) -> None:
        found = matching(self._choices, typed)
        if self._otherwise and typed.strip():
            found.insert(0 if self.TYPED_FIRST else len(found), self._otherwise(typed.strip()))
        rows = choice_rows(found)
        if not found:
            rows.hint("Nothing matches.")
        self._list.show(rows, 0, reveal=True)


def confirmation(question: str, verb: str) -> Picker[bool]:
    """Return a question that starts on the safe choice, so that a stray Enter destroys nothing."""
    return Picker(question, [Choice(False, "Keep"), Choice(True, verb)], placeholder="")
