"""A dialog of text to read and copy: the help, a row of data, an error."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from silo_tui.dialogs.dialog import Dialog, frame
from silo_tui.targets import ToPage
from silo_tui.widgets.row_list import RowList
from silo_tui.widgets.rows import Rows

START = "start here"
"""The key of the row that a page opens on."""


class _Page(RowList):
    def __init__(self, fill: Callable[[Rows], None], heading: Callable[[int], Text] | None) -> None:
        super().__init__()
        self._fill, self.heading = fill, heading
        self._filled_for = 0

    def on_resize(self) -> None:
        if self._filled_for != self.text_width:
            self._filled_for = self.text_width
            self._fill(rows := Rows(self.text_width))
            box = self.query_ancestor(".dialog")
            box.styles.height = len(rows) + (3 if self.heading else 2)  # With its border.
            if self.heading:
                box.query_one(Static).update(Content.from_rich_text(self.heading(rows.width), self.app.console))
            self.show(rows, rows.index_of(START))
            self.call_after_refresh(self.reveal_cursor)


class TextDialog(Dialog[object]):
    """Shows the rows that `fill` adds. Its result is the target of the chosen row."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark", "leave"), Binding("y", "copy")]

    def __init__(
        self,
        title: str,
        fill: Callable[[Rows], None],
        *,
        wide: bool = False,
        heading: Callable[[int], Text] | None = None,
    ) -> None:
        """`heading` makes, for a width, a line that stays above the rows as they scroll."""
        super().__init__(classes="wide-dialog" if wide else None)
        self._title, self._page = title, _Page(fill, heading)

    def compose(self) -> ComposeResult:
        with frame(self._title, "↑↓ scroll · y copy · Esc back"):
            if self._page.heading:
                yield Static(classes="heading")
            yield self._page

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        event.stop()
        if isinstance(page := event.target, ToPage):
            self.app.push_screen(TextDialog(page.title, page.fill))
        else:
            self.answer(event.target)

    def action_copy(self) -> None:
        rows, heading = self._page.rows, self._page.heading
        lines = [heading(rows.width)] if heading else []
        lines += (rows[index].text for index in range(len(rows)))
        self.app.copy_to_clipboard("\n".join(text.plain for text in lines))
        self.query_one(".dialog").border_subtitle = "Copied · Esc back"
