"""The Call tab: one call's arguments and result, or at step 0, the task."""

from silo_core.jsondata.values import as_text
from silo_core.live.background import Topic
from silo_core.live.open_attempt import OpenAttempt
from silo_core.runner.replaying import Replay
from silo_core.runner.wording import early_end, why_ended
from silo_core.store.recording import Step
from silo_core.store.replays import same_effect
from silo_core.text import count
from silo_core.views.trace import Remark
from silo_tui.keys import key_for
from silo_tui.panes.comparison import effect_differences
from silo_tui.panes.messages import USER_STYLE, add_remarks, speaker_style
from silo_tui.panes.pane import Pane, add_problem
from silo_tui.targets import ToPage
from silo_tui.text import duration, joined, line, value
from silo_tui.widgets.rows import Row, Rows

_MESSAGES_SHOWN = 6  # After each call, so that a step costs the same however long the conversation.
_LABEL_WIDTH = 10


def _tokens(read: int, written: int) -> str:
    return f"{read:,} in, {written:,} out" if read or written else ""


def _add_value(rows: Rows, label: str, json: object, style: str = "bold") -> None:
    """Add a labelled JSON value, on the label's line if it fits."""
    short = line((f"{label:<{_LABEL_WIDTH}} ", style), value(json))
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
            recording, user = attempt.recording, attempt.task.simulated_user
            facts = {
                "Agent": config.agent_path,
                "User": config.user or ("script" if user and user.script is not None else ""),
                "Limits": f"{limits}, {count(user.max_turns, 'turn')}" if user and config.timeout_ms else limits,
                "Tokens": _tokens(recording.input_tokens, recording.output_tokens),
                "User's tokens": _tokens(recording.user_input_tokens, recording.user_output_tokens),
                "Started": run.info.started_at,
                "Run": run.id,
            }
            rows.facts(facts, 1 + max([_LABEL_WIDTH, *(len(label) for label, fact in facts.items() if fact)]))

    def _add_step(self, rows: Rows, step: Step, replay: Replay | None) -> None:
        outcome = ("✗ failed", "bad") if step.is_error else ("✓ ok", "good")
        caller = ("the user's call" if step.actor == "user" else "", USER_STYLE)
        rows.add(
            Row(
                joined([(step.tool, speaker_style(step.actor)), caller, outcome, (duration(step.duration_ms), "muted")])
            )
        )
        for flag in step.flags:
            rows.prose(f"⚑ {flag.message}", "warn")
        _add_value(rows, "Arguments", step.input)
        if replay and not same_effect(step, today := replay.current.steps[step.number - 1]):
            rows.add(
                Row(line(("≠ Today this call goes differently", "warn"), (f"  {key_for('replay')} shows all", "muted")))
            )
            for recorded, current in effect_differences(step, today):
                rows.add(Row(line(("  recorded  ", "muted"), recorded)))
                rows.add(Row(line(("  today     ", "muted"), current)))
        _add_value(rows, "Result", step.output)
        if step.problem:
            rows.heading("Error", line((f"  not shown to the {step.actor}", "muted")))
            add_problem(rows, step.problem)

    def _add_messages(self, rows: Rows, attempt: OpenAttempt) -> None:
        """Add the messages and printed output between the end of this call and the end of the next."""
        trace, step = attempt.trace, attempt.step
        remarks, messages = trace.remarks_after(step), 0
        if not step and attempt.recording.opening:
            next(remarks, None)  # The instruction is above.
        shown: list[Remark] = []
        for remark in remarks:
            messages += remark.kind != "print"
            if messages > _MESSAGES_SHOWN:
                break
            shown.append(remark)
        add_remarks(rows, shown)
        if messages > _MESSAGES_SHOWN:
            whole = ToPage(f"After step {step}", lambda page: add_remarks(page, trace.remarks_after(step)))
            rows.gap()
            rows.add(Row(line(("… Enter reads all that follows this step", "name")), target=whole))

    def _add_ending(self, rows: Rows, attempt: OpenAttempt) -> None:
        recording = attempt.recording
        if call := recording.pending:
            rows.heading(
                "Unfinished call", line(" of the user" if call.actor == "user" else "", "  ", (call.tool, "name"))
            )
            _add_value(rows, "Arguments", call.input)
        if attempt.trace.is_conversation and recording.output and recording.output == attempt.trace.last_agent_text:
            rows.heading("Answer", line(("  the agent's last message", "muted")))
        elif recording.output is not None:
            rows.heading("Answer")
            if isinstance(recording.output, str):
                rows.prose(recording.output, indent=2)
            else:
                rows.json(recording.output)
        if recording.end and (ended := early_end(recording.end.termination_reason)):
            rows.heading("Ended early", f"  {ended}: {why_ended(ended, len(recording.refused_answers))}")
            if recording.end.problem:
                add_problem(rows, recording.end.problem)
            elif recording.end.error:
                rows.prose(recording.end.error, "bad", 2)
