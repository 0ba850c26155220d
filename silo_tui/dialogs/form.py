"""A dialog of text fields. It stays open and keeps its values when they are rejected."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Button, Input, Static

from silo_core.errors import SiloError
from silo_core.live.background import problem_of
from silo_core.text import visible
from silo_tui.dialogs.dialog import Dialog, about, frame
from silo_tui.dialogs.picker import Choice, Choices, choice_rows, matching
from silo_tui.text import line
from silo_tui.widgets.row_list import RowList

T = TypeVar("T")
Values = dict[str, str]

_OPTIONS_SHOWN = 5


@dataclass(frozen=True)
class Field:
    name: str
    hint: str = ""
    value: str = ""
    required: bool = False
    options: Sequence[Choice[str]] = ()


class Form(Dialog[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "option(-1)", priority=True),
        Binding("down", "option(1)", priority=True),
    ]
    AUTO_FOCUS = "Input, Button"

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        submit: Callable[[Values], T],
        *,
        about: str = "",
        verb: str = "Create",
        preview: Callable[[Values], Text] | None = None,
    ) -> None:
        """`submit` runs in a thread. If it or `preview` raises SiloError, the form shows the error and stays open."""
        super().__init__()
        self._title, self._about, self._verb, self._submit, self._preview = title, about, verb, submit, preview
        self._fields = {Input(field.value, placeholder=line(field.hint).plain, compact=True): field for field in fields}
        self._options = Choices()
        self._options_label = Static()
        self._status = Static(classes="status")
        self._busy = False

    @property
    def values(self) -> Values:
        return {field.name: box.value for box, field in self._fields.items()}

    def compose(self) -> ComposeResult:
        width = max((len(field.name) for field in self._fields.values()), default=0) + 3
        with frame(self._title, f"Tab next · ↑↓ choices · Enter {self._verb.lower()} · Esc back"):
            if self._about:
                yield about(self._about)
            with VerticalScroll(classes="fields", can_focus=False):
                for box, field in self._fields.items():
                    label = Static(Content(line(field.name, " *" if field.required else "").plain))
                    label.styles.width = min(width, 30)
                    yield Horizontal(label, box, classes="field")
            yield Horizontal(self._options_label, self._options, classes="options")
            yield Horizontal(self._status, Button(self._verb, variant="primary", compact=True), classes="ending")

    def on_mount(self) -> None:
        self.query_one(".options").display = any(field.options for field in self._fields.values())
        self._options.styles.height = min(
            _OPTIONS_SHOWN, max((len(f.options) for f in self._fields.values()), default=0)
        )
        self._show_preview()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._show_options(filtered=False)

    def on_input_changed(self, event: Input.Changed) -> None:
        row = self._options.current
        if event.input.has_focus and not (row and isinstance(row.target, Choice) and row.target.value == event.value):
            self._show_options(filtered=True)
        self._show_preview()

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        event.stop()
        self._take_option()

    def action_option(self, way: int) -> None:
        if not len(self._options.rows):
            self.focus_next() if way > 0 else self.focus_previous()
            return
        if self._options.picked:
            self._options.action_move(way)
        self._take_option()

    async def on_input_submitted(self) -> None:
        if missing := [box for box, field in self._fields.items() if field.required and not box.value]:
            self.set_focus(missing[0])
            self._show_error(SiloError("required", f"Fill in {self._fields[missing[0]].name}, which is required."))
        else:
            await self.on_button_pressed()

    async def on_button_pressed(self) -> None:
        if self._busy:
            return
        self._busy = True
        try:
            self.answer(await asyncio.to_thread(self._submit, self.values))
        except (SiloError, OSError) as error:
            self._show_error(error)
        self._busy = False

    def _show_options(self, *, filtered: bool) -> None:
        box = self.focused if isinstance(self.focused, Input) else None
        options = self._fields[box].options if box else ()
        found = matching(options, box.value) if box and filtered else options
        exact = next((at for at, choice in enumerate(found) if box and choice.value == box.value), None)
        label = f"Choices for {self._fields[box].name}:" if box and found else ""
        self._options_label.update(Content(line(label).plain))
        self._options.picked = exact is not None
        self._options.show(choice_rows(found), exact or 0, reveal=True)

    def _take_option(self) -> None:
        if isinstance(box := self.focused, Input) and (row := self._options.current) and isinstance(row.target, Choice):
            self._options.picked = True
            self._options.refresh()
            box.value = row.target.value
            box.action_end()

    def _show_preview(self) -> None:
        try:
            self._status.update(
                Content.from_rich_text(self._preview(self.values), self.app.console) if self._preview else ""
            )
        except SiloError as error:
            self._show_error(error)

    def _show_error(self, error: SiloError | OSError) -> None:
        self._status.update(Content.styled(visible(problem_of(error).message), "$text-error"))
