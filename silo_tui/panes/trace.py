"""What the agent did and said, and the user's part in it, in order."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from rich.text import Text

from silo_core.jsondata.patch import Change
from silo_core.jsondata.values import as_text, compact, split
from silo_core.live.background import Topic
from silo_core.live.open_attempt import OpenAttempt
from silo_core.live.session import Session
from silo_core.runner.wording import EARLY_ENDS, brief_arguments, early_end
from silo_core.store.recording import Step
from silo_core.views.trace import Entry, Remark, Trace, step_of
from silo_tui.keys import key_for
from silo_tui.panes.messages import NOTES, USER_STYLE, margin, page_of, speaker_style
from silo_tui.panes.pane import Pane, add_problem, short_place
from silo_tui.targets import END, ToStep
from silo_tui.text import Part, duration, joined, line
from silo_tui.widgets.rows import FileLine, Row, Rows
from silo_tui.wrapping import preview

_PRINTS_SHOWN = 4  # In a row. The Call tab has them all.
_ANSWER_LINES = 6
_CAUSE_LINES = 3
_SPEAKER_WIDTH = 5


class _Line(NamedTuple):
    """One line on screen, of the trace's entry with this index."""

    entry: int
    words: str = ""
    is_first: bool = True
    is_cut: bool = False


class _MessageKey(NamedTuple):
    attempt: int
    step: int
    entry: int


class _Layout:
    """The lines of a trace at one width, extended as the trace grows. A message gets at most `limit` lines."""

    def __init__(self, trace: Trace, width: int, limit: int) -> None:
        self.shape = trace, trace.is_conversation, width
        self.lines: list[_Line] = []
        self.first_line: list[int] = []
        """For each entry, the index of its first line."""
        self._trace, self._width, self._limit = trace, width, limit
        self._revisions_seen = len(trace.revised)

    def catch_up(self) -> None:
        entries, revised = self._trace.entries, self._trace.revised
        if (stale := min(revised[self._revisions_seen :], default=len(entries))) < len(self.first_line):
            del self.lines[self.first_line[stale] :], self.first_line[stale:]
        self._revisions_seen = len(revised)
        for index in range(len(self.first_line), len(entries)):
            self.first_line.append(len(self.lines))
            self.lines += self._lines_of(index, entries[index])

    def _lines_of(self, index: int, entry: Entry) -> list[_Line]:
        if isinstance(entry, Step):
            return [_Line(index)]
        if entry.kind == "print":
            before = self._trace.entries[max(0, index - _PRINTS_SHOWN) : index]
            printed = sum(isinstance(one, Remark) and one.kind == "print" for one in before)
            return [_Line(index)] if printed < _PRINTS_SHOWN else []
        if entry.kind == "repeated":
            return []
        if not (self._trace.is_conversation and _is_speech(entry)):
            return [_Line(index)]
        if entry.kind == "aside" and not (entry.text.strip() or entry.warning):
            return []
        notes = "".join(f"({note}) " for note in (NOTES.get(entry.kind), entry.warning) if note)
        lines, is_cut = preview(notes + entry.text, self._width, self._limit)
        return [_Line(index, words, at == 0, is_cut and at == len(lines) - 1) for at, words in enumerate(lines)]


def _is_speech(entry: Entry) -> bool:
    return isinstance(entry, Remark) and entry.kind in ("message", "aside", "repeated", "unheard")


class TracePane(Pane):
    TOPICS = Topic.TRACE | Topic.STEP
    GUTTER = "▶"

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(session, id=id)
        self.selected_entry: int | None = END
        """The message that the cursor is on, as in `ToStep.entry`. It counts only while its step is selected."""
        self._shown: OpenAttempt | None = None
        self._layout: _Layout | None = None
        self._label_width = 0

    def title(self) -> Text:
        attempt = self.attempt
        if attempt is None:
            return line("Trace")
        note: Part = ("running", "name") if attempt.running else ("by hand", "name") if attempt.playing else ""
        if attempt.replay:
            at = attempt.replay.first_divergence
            note = (f"replay differs at {at}", "warn") if at else ("replays the same", "muted")
        return joined(["Trace", f"step {attempt.step}/{attempt.last}", note])

    def build(self, rows: Rows) -> int | None:
        attempt = self.attempt
        if attempt is None:
            if problem := self.session.selection.problem:
                add_problem(rows, problem, indent=0)
            elif self.session.selection.run_id is None:
                self.add_no_run(rows)
            return None
        if attempt is not self._shown:
            self._shown, self.selected_entry = attempt, END if attempt.opened_at is None else None
        trace = attempt.trace
        self._label_width = len(str(attempt.last)) + (_SPEAKER_WIDTH if trace.is_conversation else 1)
        layout, make = self._laid_out(trace, rows.width - self._label_width - 2), partial(self._row, attempt)
        if self.filter:
            found = [one for one in layout.lines if self._matches(trace.entries[one.entry])]
            rows.lazily(found, make)
            wanted = self._entry_at_cursor(attempt, layout)
            return next((index for index, one in enumerate(found) if one.entry >= wanted), None)
        origin = f" · from {parent.run_id}, step {parent.step}" if (parent := attempt.parent) else ""
        start = line(self._label(0), (f"start{origin} · ", "muted"), (attempt.task.title, "muted"))
        changed = joined(self._change_counts(attempt.recording.initial_changes), " ")
        rows.add(Row(start, changed, ToStep(0, "call"), (id(attempt), 0), copy=attempt.task.instruction))
        rows.lazily(layout.lines, make)
        self._add_ending(rows, attempt)
        entry = self._entry_at_cursor(attempt, layout)
        return layout.first_line[entry] + 1 if entry >= 0 else 0

    def rebuild(self) -> None:
        cursor, length = self.cursor, len(self.rows)
        super().rebuild()
        # Wrapping anew moves the cursor's line, and a run's last lines may come after its last message.
        if self.cursor != cursor or (len(self.rows) != length and self.selected_entry == END):
            # A call in a conversation is read with what was said before and after it.
            is_conversation = self.attempt and self.attempt.trace.is_conversation
            self.reveal_cursor(self.content_size.height // 3 if is_conversation else 0)

    def moved(self) -> None:
        if not ((attempt := self.attempt) and self._layout and (row := self.current)):
            return
        if isinstance(row.key, _MessageKey):
            follows = attempt.running and row.key.entry == self._last_entry(attempt, self._layout)
            self.post_message(self.Chosen(ToStep(row.key.step, entry=END if follows else row.key.entry)))
        elif isinstance(row.target, ToStep):
            self.post_message(self.Chosen(ToStep(row.target.number)))

    def clicked(self, times: int) -> None:
        if times == 2:
            self.action_choose()

    def _laid_out(self, trace: Trace, width: int) -> _Layout:
        if self._layout is None or self._layout.shape != (trace, trace.is_conversation, width):
            self._layout = _Layout(trace, width, max(3, self.content_size.height // 3))
        self._layout.catch_up()
        return self._layout

    def _entry_at_cursor(self, attempt: OpenAttempt, layout: _Layout) -> int:
        """Return the index of the entry that the cursor belongs on, or -1 for the start."""
        trace, selected = attempt.trace, self.selected_entry
        if selected is not None and selected != END:
            if selected < len(trace.entries) and step_of(trace.entries[selected]) == attempt.step:
                return selected
            selected = self.selected_entry = END  # A running attempt has gone on to its next step.
        if selected == END and attempt.step == attempt.last and trace.is_conversation:
            return self._last_entry(attempt, layout)
        return trace.index_of_step[attempt.step]

    def _last_entry(self, attempt: OpenAttempt, layout: _Layout) -> int:
        """Return the index of the last call or message that has a line, or -1 if there is none."""
        entries, indexes = attempt.trace.entries, (one.entry for one in reversed(layout.lines))
        return next((at for at in indexes if isinstance(entries[at], Step) or _is_speech(entries[at])), -1)

    def _matches(self, entry: Entry) -> bool:
        if isinstance(entry, Remark):
            return _is_speech(entry) and self.matches(entry.speaker, entry.text)
        notes = ["error" if entry.is_error else "", "user" if entry.actor == "user" else ""]
        return self.matches(entry.tool, compact(entry.input), compact(entry.output), *notes)

    def _label(self, number: int | str, actor: str = "agent") -> Text:
        """Return the start of a row: a step's number, after "user" if the call is the user's."""
        who = "user " if actor == "user" else ""
        return line((who, USER_STYLE), (f"{number:>{max(1, self._label_width - len(who))}}  ", "muted"))

    def _note_row(self, *parts: Part) -> Row:
        return Row(line(self._label(""), *parts), selectable=False)

    def _row(self, attempt: OpenAttempt, one: _Line) -> Row:
        trace = attempt.trace
        if isinstance(entry := trace.entries[one.entry], Step):
            return self._call_row(attempt.recording.steps[entry.number - 1])  # It may have gained late changes.
        if entry.kind == "left":
            return Row(line(" " * self._label_width, ("╹ ", USER_STYLE), (entry.speaker, "italic")), selectable=False)
        if trace.is_conversation and _is_speech(entry):
            row = self._speech_row(entry, one)
        else:
            said = "" if entry.model and entry.text == attempt.recording.output else entry.text
            speaker, style = entry.facts or entry.speaker, "warn" if entry.kind in ("mismatch", "refused") else "muted"
            words = (said, "italic" if _is_speech(entry) else "muted")
            row = self._note_row((f"{speaker}: " if said else speaker, style), words)
            row.selectable = bool(said) and _is_speech(entry)
        if row.selectable:
            row.key, row.copy = _MessageKey(id(attempt), entry.step, one.entry), entry.text
            row.target = page_of(f"After step {entry.step}" if entry.step else "Before any call", [entry])
        return row

    def _speech_row(self, remark: Remark, one: _Line) -> Row:
        speaker = remark.speaker[: self._label_width] if one.is_first else ""
        label = line((speaker.ljust(self._label_width), speaker_style(remark.speaker)))
        label.stylize("bold")
        text = line(label, margin(remark), (one.words, "" if remark.kind == "message" else "muted"))
        return Row(text, line(("… Enter", "muted")) if one.is_cut else None, selectable=one.is_first)

    def _change_counts(self, changes: list[Change]) -> list[Part]:
        counts = Counter[str](change.op for change in changes if not self.session.bookkeeping.cover(split(change.path)))
        signs = (("add", "+", "good"), ("replace", "~", "warn"), ("remove", "-", "bad"))
        return [(f"{sign}{counts[op]}", style) for op, sign, style in signs if counts[op]]

    def _call_row(self, entry: Step) -> Row:
        outcome: list[Part] = []
        if entry.is_error:
            code = entry.output.get("code", "") if isinstance(entry.output, dict) else ""
            outcome.append((f"✗ {code}", "bad"))
        if self.attempt and self.attempt.replay and self.attempt.replay.first_divergence == entry.number:
            outcome.append(("≠", "warn"))
        if entry.flags:
            outcome.append(("⚑", "warn"))
        outcome += self._change_counts(entry.changes)
        if self.rows.width >= 54:
            outcome.append((f"{duration(entry.duration_ms):>7}", "muted"))
        name = entry.tool, speaker_style(entry.actor)
        text = line(self._label(entry.number, entry.actor), name, " ", brief_arguments(entry.input))
        environment = self.session.selection.environment
        tool = next((tool for tool in environment.tools if tool.name == entry.tool), None) if environment else None
        source = entry.problem if entry.problem and entry.problem.file else tool
        return Row(
            text,
            joined(outcome, " "),
            ToStep(entry.number, "call"),
            (id(self.attempt), entry.number),
            FileLine(source.file, source.line) if source and source.file else None,
            compact({"tool": entry.tool, "input": entry.input}),
        )

    def _add_ending(self, rows: Rows, attempt: OpenAttempt) -> None:
        recording = attempt.recording
        if attempt.playing and not self.session.selection.obstacle:
            move = "calls or speaks" if recording.has_user and not recording.user_has_left else "calls a tool"
            rows.add(
                self._note_row(
                    (f"{key_for('play')} {move}, {key_for('undo')} undoes, {key_for('finish')} finishes", "muted")
                )
            )
        if call := recording.pending:
            state = "running" if attempt.running else "never returned"
            name = call.tool, speaker_style(call.actor)
            text = line(self._label("", call.actor), name, " ", brief_arguments(call.input), (f" … {state}", "warn"))
            rows.unselectable(text)
        trace, width = attempt.trace, rows.width - self._label_width - 2
        if (answer := as_text(recording.output)) and not (trace.is_conversation and answer == trace.last_agent_text):
            label = "answer " if trace.is_conversation else ""
            self._add_note(rows, f"{label}“{answer}”", "italic", width, _ANSWER_LINES)
        if ended := early_end(attempt.run.termination_reason if attempt.run else None):
            end = recording.end
            cause = (end.error if end else None) or EARLY_ENDS.get(ended, "")
            self._add_note(rows, f"■ {ended}: {cause}", "warn", width, _CAUSE_LINES)
            if end and end.error and end.problem and end.problem.file:
                rows.add(self._note_row((short_place(end.problem), "muted")))
        if attempt.run and attempt.run.problems:
            rows.add(self._note_row(("! The run's files are damaged: see Problems.", "warn")))

    def _add_note(self, rows: Rows, text: str, style: str, width: int, limit: int) -> None:
        lines, is_cut = preview(text, width, limit)
        rows.lazily([*lines, "…"] if is_cut else lines, lambda words: self._note_row((words, style)))
