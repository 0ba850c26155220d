"""What the agent did, call by call."""

from collections import Counter
from typing import TypeAlias

from rich.text import Text

from silo_core.jsondata.patch import Change
from silo_core.jsondata.values import as_text, compact, split
from silo_core.live.background import Topic
from silo_core.live.open_attempt import OpenAttempt
from silo_core.live.session import Session
from silo_core.runner.wording import EARLY_ENDS, NonCallEvent, brief_arguments, describe_event, early_end
from silo_core.store.events import Log, MessageEvent, ModelStep, ResultMismatch, ToolReturn
from silo_core.store.recording import Step
from silo_tui.panes.pane import Pane, add_problem
from silo_tui.targets import ToStep
from silo_tui.text import Part, duration, joined, line
from silo_tui.widgets.rows import FileLine, Row, Rows, wrap

Entry: TypeAlias = Step | NonCallEvent

_PRINTS_SHOWN = 4  # After each call. The Call tab has them all.
_ANSWER_LINES = 6


class _Entries:
    """A run's calls and the messages between them, extended as the run grows."""

    def __init__(self, attempt: OpenAttempt) -> None:
        self.attempt = attempt
        self.all: list[Entry] = []
        self.row_of_step = [0]
        self._events_read = 0

    def catch_up(self) -> None:
        events, steps = self.attempt.recording.events, self.attempt.recording.steps
        while self._events_read < len(events):
            event = events[self._events_read]
            if isinstance(event, ToolReturn):
                if len(self.row_of_step) > self.attempt.last:
                    return
                self.all.append(steps[len(self.row_of_step) - 1])
                self.row_of_step.append(len(self.all))
            elif isinstance(event, NonCallEvent) and (
                not isinstance(event, Log) or len(self.all) - self.row_of_step[-1] < _PRINTS_SHOWN
            ):
                self.all.append(event)
            self._events_read += 1


class TracePane(Pane):
    TOPICS = Topic.TRACE | Topic.STEP
    GUTTER = "▶"

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(session, id=id)
        self._entries: _Entries | None = None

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
        if self._entries is None or self._entries.attempt is not attempt:
            self._entries = _Entries(attempt)
        self._entries.catch_up()
        if self.filter:
            found = [entry for entry in self._entries.all if isinstance(entry, Step) and self._step_matches(entry)]
            rows.lazily(found, self._row)
            return next((index for index, step in enumerate(found) if step.number >= attempt.step), None)
        origin = f" · from {parent.run_id}, step {parent.step}" if (parent := attempt.parent) else ""
        start = line((self._number(0), "muted"), (f"start{origin}", "muted"))
        changed = joined(self._change_counts(attempt.recording.initial_changes), " ")
        rows.add(Row(start, changed, ToStep(0, "call"), (id(attempt), 0)))
        rows.lazily(self._entries.all, self._row)
        self._add_ending(rows, attempt)
        return self._entries.row_of_step[attempt.step]

    def moved(self) -> None:
        if self.current and isinstance(target := self.current.target, ToStep):
            self.post_message(self.Chosen(ToStep(target.number)))

    def clicked(self, times: int) -> None:
        if times == 2:
            self.action_choose()

    def _step_matches(self, step: Step) -> bool:
        return self.matches(step.tool, compact(step.input), compact(step.output), "error" if step.is_error else "")

    def _number(self, number: int | str) -> str:
        return f"{number:>{len(str(self.attempt.last if self.attempt else 0)) + 1}}  "

    def _note_row(self, *parts: Part) -> Row:
        return Row(line(self._number(""), *parts), selectable=False)

    def _change_counts(self, changes: list[Change]) -> list[Part]:
        counts = Counter[str](change.op for change in changes if not self.session.bookkeeping.cover(split(change.path)))
        signs = (("add", "+", "good"), ("replace", "~", "warn"), ("remove", "-", "bad"))
        return [(f"{sign}{counts[op]}", style) for op, sign, style in signs if counts[op]]

    def _row(self, entry: Entry) -> Row:
        if not isinstance(entry, Step):
            speaker, words = describe_event(entry)
            is_answer = self.attempt and words == self.attempt.recording.output
            said = "" if is_answer and not isinstance(entry, MessageEvent) else words
            style = "warn" if isinstance(entry, ResultMismatch) else "muted"
            return self._note_row(
                (f"{speaker}: " if said else speaker, style),
                (said, "italic" if isinstance(entry, MessageEvent | ModelStep) else "muted"),
            )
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
        text = line((self._number(entry.number), "muted"), (entry.tool, "name"), " ", brief_arguments(entry.input))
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
            rows.add(self._note_row(("p calls a tool, u undoes, w finishes", "muted")))
        if call := recording.pending:
            state = "running" if attempt.running else "never returned"
            rows.add(self._note_row((call.tool, "name"), " ", brief_arguments(call.input), (f" … {state}", "warn")))
        if answer := as_text(recording.output):
            lines = wrap(f"“{answer[:4000]}”", rows.width - len(self._number("")))
            lines[_ANSWER_LINES:] = ["…"] if lines[_ANSWER_LINES:] else []
            rows.lazily(lines, lambda words: self._note_row((words, "italic")))
        if ended := early_end(attempt.run.termination_reason if attempt.run else None):
            cause = (recording.end.error if recording.end else None) or EARLY_ENDS.get(ended, "")
            rows.add(self._note_row((f"■ {ended}: ", "warn"), cause))
        if attempt.run and attempt.run.problems:
            rows.add(self._note_row(("! The run's files are damaged: see Problems.", "warn")))
