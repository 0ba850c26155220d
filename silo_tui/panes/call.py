"""The Call tab: one call's arguments and result, or at step 0, the task."""

from silo_core.jsondata.values import as_text
from silo_core.live.background import Topic
from silo_core.live.open_attempt import OpenAttempt
from silo_core.runner.replaying import Replay, same_effect
from silo_core.runner.wording import EARLY_ENDS, NonCallEvent, describe_event, early_end
from silo_core.store.events import Log, ToolReturn
from silo_core.store.recording import Step
from silo_tui.panes.comparison import effect_differences
from silo_tui.panes.pane import Pane, add_problem
from silo_tui.text import duration, joined, line, value
from silo_tui.widgets.rows import Row, Rows, wrap


def _add_value(rows: Rows, label: str, json: object, style: str = "bold") -> None:
    """Add a labelled JSON value, on the label's line if it fits."""
    short = line((f"{label:<10} ", style), value(json))
    if short.cell_len <= rows.width:
        rows.add(Row(short, copy=as_text(json)))
    else:
        rows.add(Row(line((label, style)), copy=as_text(json)))
        if value(json).cell_len + 2 <= rows.width:
            rows.add(Row(line("  ", value(json)), copy=as_text(json)))
        else:
            rows.json(json)


class CallPane(Pane):
    TOPICS = Topic.TRACE | Topic.STEP
    SHOW_CURSOR_UNFOCUSED = False
    FILTERS = False

    def build(self, rows: Rows) -> int | None:
        if (attempt := self.attempt) is None:
            self.add_no_run(rows)
            return None
        if attempt.step:
            self._add_step(rows, attempt.recording.steps[attempt.step - 1], attempt.replay)
        else:
            self._add_start(rows, attempt)
        self._add_messages(rows, attempt)
        if attempt.step == attempt.last:
            self._add_ending(rows, attempt)
        return None

    def _add_start(self, rows: Rows, attempt: OpenAttempt) -> None:
        rows.heading(attempt.task.id, f"  {attempt.task.title}")
        rows.prose(attempt.task.instruction)
        if run := attempt.run:
            rows.gap()
            config = run.info.config
            limits = f"{config.max_tool_calls} calls, {duration(config.timeout_ms)}" if config.timeout_ms else "none"
            facts = {"Agent": config.agent_path, "Limits": limits, "Started": run.info.started_at, "Run": run.id}
            for label, fact in facts.items():
                for number, words in enumerate(wrap(fact, rows.width - 11)):
                    rows.add(Row(line((f"{'' if number else label:<10} ", "bold"), words), copy=fact))

    def _add_step(self, rows: Rows, step: Step, replay: Replay | None) -> None:
        outcome = ("✗ failed", "bad") if step.is_error else ("✓ ok", "good")
        rows.add(Row(joined([(step.tool, "name"), outcome, (duration(step.duration_ms), "muted")])))
        for flag in step.flags:
            rows.prose(f"⚑ {flag.message}", "warn")
        _add_value(rows, "Arguments", step.input)
        if replay and not same_effect(step, today := replay.current.steps[step.number - 1]):
            rows.add(Row(line(("≠ Today this call goes differently", "warn"), ("  R shows all", "muted"))))
            for recorded, current in effect_differences(step, today):
                rows.add(Row(line(("  recorded  ", "muted"), recorded)))
                rows.add(Row(line(("  today     ", "muted"), current)))
        _add_value(rows, "Result", step.output)
        if step.problem:
            rows.heading("Error", line(("  not shown to the agent", "muted")))
            add_problem(rows, step.problem)

    def _add_messages(self, rows: Rows, attempt: OpenAttempt) -> None:
        """Add the messages and printed output between the end of this call and the end of the next."""
        printing = False
        for event in attempt.recording.events_after(attempt.step):
            if isinstance(event, ToolReturn):
                return
            if isinstance(event, NonCallEvent):
                speaker, text = describe_event(event)
                if not (printing and isinstance(event, Log)):
                    rows.heading("Printed next" if isinstance(event, Log) else speaker.capitalize())
                printing = isinstance(event, Log)
                if text:
                    rows.prose(text, indent=2)

    def _add_ending(self, rows: Rows, attempt: OpenAttempt) -> None:
        recording = attempt.recording
        if call := recording.pending:
            rows.heading("Unfinished call", line("  ", (call.tool, "name")))
            _add_value(rows, "Arguments", call.input)
        if recording.output is not None:
            rows.heading("Answer")
            if isinstance(recording.output, str):
                rows.prose(recording.output, indent=2)
            else:
                rows.json(recording.output)
        if recording.end and (ended := early_end(recording.end.termination_reason)):
            rows.heading("Ended early", f"  {ended}: {EARLY_ENDS.get(ended, '')}")
            if recording.end.problem:
                add_problem(rows, recording.end.problem)
            elif recording.end.error:
                rows.prose(recording.end.error, "bad", 2)
