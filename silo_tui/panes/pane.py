"""The base class of panes, and helpers for showing problems."""

import re
from typing import ClassVar

from rich.text import Text
from textual.content import Content

from silo_core.errors import Problem
from silo_core.live.background import Topic
from silo_core.live.environment import LiveEnvironment
from silo_core.live.open_attempt import OpenAttempt
from silo_core.live.session import Session
from silo_core.views.filtering import has_words
from silo_core.views.source import source_line
from silo_tui.keys import key_for
from silo_tui.text import line
from silo_tui.widgets.row_list import RowList
from silo_tui.widgets.rows import FileLine, Rows
from silo_tui.widgets.titled import Titled


class Pane(RowList, Titled):
    TOPICS: ClassVar[Topic]
    """The pane is rebuilt when one of these changes."""
    FILTERS: ClassVar[bool] = True

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(id=id)
        self.session = session
        self._filter = ""
        self._built_for = -1

    @property
    def filter(self) -> str:
        return self._filter

    @property
    def attempt(self) -> OpenAttempt | None:
        return self.session.selection.attempt

    def build(self, rows: Rows) -> int | None:
        """Add the pane's rows. Return the row to put the cursor on, or None to leave it."""
        raise NotImplementedError

    def title(self) -> Text | None:
        return None

    def caption(self) -> str:
        """Return the text for the bottom border, while there is no filter."""
        return ""

    def offer_to_run(self, environment: LiveEnvironment | None = None) -> str:
        """Return a hint on how to run an agent, unless the environment, or by default every one, fails to load."""
        candidates = [environment] if environment else self.session.environments.values()
        return "" if all(one.obstacle() for one in candidates) else f" Press {key_for('run')} to run an agent."

    def add_no_run(self, rows: Rows) -> None:
        rows.hint("No run is open." + self.offer_to_run())

    def matches(self, *texts: str) -> bool:
        return has_words(self.filter, *texts)

    def set_filter(self, words: str, *, typing: bool = False) -> None:
        self._filter = words
        self.rebuild()
        self.forget_lost_row()
        self.reveal_cursor()

    def update(self, changed: Topic) -> None:
        if changed & self.TOPICS or (changed & Topic.ENVIRONMENTS and self.attempt is None):
            self.rebuild()

    def rebuild(self) -> None:
        if not self.display:
            self._built_for = -1
            return
        rows, before = Rows(self.text_width), self.current
        self._built_for = self.text_width
        cursor = self.build(rows)
        if self.filter and not len(rows):
            rows.hint(f"Nothing matches. {key_for('back')} clears the filter.")
        moved = cursor is not None and cursor < len(rows) and (before is None or before.key != rows[cursor].key)
        self.show(rows, cursor, reveal=moved)
        title, caption = self.title(), line(f"/{self.filter}" if self.filter else self.caption()).plain
        self.set_titles(Content.from_rich_text(title, self.app.console) if title else None, caption)

    def on_resize(self) -> None:
        if self.text_width != self._built_for:
            self.rebuild()


class QueryPane(Pane):
    """A pane whose filter is the session's query of runs."""

    @property
    def filter(self) -> str:
        return self.session.finding.text

    def set_filter(self, words: str, *, typing: bool = False) -> None:
        self.session.finding.search(words, typing=typing)
        super().set_filter(words)


def place_of(problem: Problem) -> FileLine | None:
    return FileLine(problem.file, problem.line) if problem.file else None


def short_place(problem: Problem) -> str:
    """Return the problem's file and line, relative to its environment."""
    where = problem.where
    return where.split("/", 3)[-1] if where.startswith(".silo/environments/") else where


def add_problem(rows: Rows, problem: Problem, indent: int = 2, style: str = "bad") -> None:
    """Add rows for a problem's message, location, source line and traceback."""
    place = place_of(problem)
    rows.prose(problem.message, style, indent, place=place)
    if problem.file:
        rows.prose(f"{short_place(problem)}  {source_line(problem.file, problem.line)}", "", indent, place=place)
    if problem.traceback:
        rows.prose(short_traceback(problem.traceback), "muted", indent, place=place)


def short_traceback(traceback: str) -> str:
    """Make the paths in a traceback relative to their environment."""
    return re.sub(r'File "[^"]*/\.silo/environments/[^/"]+/', 'File "', traceback.rstrip())
