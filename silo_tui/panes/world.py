"""The whole world at a step. Any field opens to show its history."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from silo_core.errors import SiloError
from silo_core.jsondata.values import ABSENT, Json, KeyPath, as_text, children, compact, lookup, pointer, same
from silo_core.live.background import Topic
from silo_core.live.open_attempt import OpenAttempt
from silo_core.live.session import Session
from silo_core.views.outline import row_title
from silo_core.views.write_history import Write, change_between
from silo_tui.panes.diff import change_text, step_label
from silo_tui.panes.pane import Pane
from silo_tui.targets import ToStep
from silo_tui.text import Part, line, value
from silo_tui.widgets.rows import Row, Rows

_SMALL_WORLD_ROWS = 20  # With more rows than this, only what has changed starts open.
_HISTORY_SHOWN = 200


class _Node(NamedTuple):
    key_path: KeyPath
    value: Json
    initial: Json
    is_open: bool


class _HistoryLine(NamedTuple):
    """One line of a field's history. With no `write`, it shows the initial value."""

    key_path: KeyPath
    write: Write | None
    initial: Json


class WorldPane(Pane):
    TOPICS = Topic.TRACE | Topic.STEP
    SHOW_CURSOR_UNFOCUSED = False

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(session, id=id)
        self._toggled: dict[KeyPath, bool] = {}

    def caption(self) -> str:
        return f"after step {self.attempt.step} · Enter opens" if self.attempt else ""

    def build(self, rows: Rows) -> int | None:
        if (attempt := self.attempt) is None:
            self.add_no_run(rows)
            return None
        try:
            world, initial = attempt.recording.world(attempt.step), attempt.recording.world(0)
        except SiloError as error:
            rows.hint(error.message)
            return None
        entries = list(self._walk(attempt, (), world, initial, filtering=bool(self.filter)))
        if not entries and not self.filter:
            rows.hint("The world is empty. Give State some fields in state.py.")
        rows.lazily(entries, lambda one: self._node_row(one) if isinstance(one, _Node) else self._history_row(one))
        was = self.current.key if self.current else None
        return next(
            (at for at, entry in enumerate(entries) if isinstance(entry, _Node) and entry.key_path == was), None
        )

    def action_choose(self) -> None:
        if self.current and isinstance(node := self.current.target, _Node):
            self._toggled[node.key_path] = not node.is_open
            self.rebuild()
        else:
            super().action_choose()

    def _walk(
        self, attempt: OpenAttempt, at: KeyPath, parent: Json, began: Json, *, filtering: bool
    ) -> Iterator[_Node | _HistoryLine]:
        members = list(children(parent))
        if len(at) == 1 and isinstance(parent, dict) and len(members) > _SMALL_WORLD_ROWS and parent is not began:
            members.sort(key=lambda member: member[1] is lookup(began, member[:1]))  # The rows that changed go first.
        is_small = (
            not at and sum(len(child) for _, child in members if isinstance(child, dict | list)) <= _SMALL_WORLD_ROWS
        )
        for key, child in members:
            key_path, initial = (*at, key), lookup(began, (key,))
            if filtering and not self.matches(*key_path, compact(child)):
                continue
            branches = isinstance(child, dict | list) and bool(child)
            searching = filtering and branches and not at and not self.matches(key)
            if searching or not branches:
                by_default = searching
            else:
                by_default = is_small or not (same(initial, child) or self.session.bookkeeping.cover(key_path))
            is_open = self._toggled.get(key_path, by_default)
            yield _Node(key_path, child, initial, is_open)
            if is_open and branches:
                yield from self._walk(attempt, key_path, child, initial, filtering=searching)
            elif is_open:
                writes = list(islice(attempt.write_history.writes(key_path, attempt.step), _HISTORY_SHOWN))[::-1]
                if (first := writes[0].before if writes else child) is not ABSENT and len(writes) < _HISTORY_SHOWN:
                    yield _HistoryLine(key_path, None, first)
                yield from (_HistoryLine(key_path, write, ABSENT) for write in writes)

    def _node_row(self, node: _Node) -> Row:
        changed: Part = (
            "" if same(node.initial, node.value) else ("+", "good") if node.initial is ABSENT else ("~", "warn")
        )
        indent, key = "  " * (len(node.key_path) - 1), node.key_path[-1]
        if isinstance(node.value, dict | list) and node.value:
            size = f"{{{len(node.value):,}}}" if isinstance(node.value, dict) else f"[{len(node.value):,}]"
            note = (row_title(node.value) if len(node.key_path) > 1 else "") or size
            style = "name" if len(node.key_path) > 1 else "bold"
            text = line(indent, ("▾ " if node.is_open else "▸ ", "muted"), (key, style), "  ", (note, "muted"))
        else:
            text = line(indent, "  ", key, "  ", value(node.value))
        return Row(text, line(changed), node, node.key_path, copy=lambda: as_text(node.value))

    def _history_row(self, entry: _HistoryLine) -> Row:
        indent = line("  " * len(entry.key_path), ("  ↳ ", "muted"))
        if (write := entry.write) is None:
            return Row(line(indent, value(entry.initial)), line(("initial", "muted")), ToStep(0))
        change = change_between("", write.before, write.after)
        text = line(indent, f"{pointer(write.within)} " if write.within else "", change_text(change))
        return Row(text, step_label(write.step, self.rows.width - text.cell_len), ToStep(write.step.number))
