"""The Audit tab: the findings, and a grid of checks against attempts."""

from functools import partial

from silo_core.audit.findings import Attempt, Finding, TaskAudit
from silo_core.live.background import Topic
from silo_core.live.session import Session
from silo_core.store.crashes import CRASH_TAG
from silo_core.text import count
from silo_core.views.checks import CheckKey, keyed
from silo_tui.panes.pane import Pane, add_problem
from silo_tui.text import LEVEL_SIGNS, Part, check_tick, joined, line, tick, word
from silo_tui.widgets.rows import Row, Rows, wrap

_STYLES = {"info": "muted"}


class AuditPane(Pane):
    TOPICS = Topic.AUDIT
    SHOW_CURSOR_UNFOCUSED = False

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(session, id=id)
        self._findings: dict[object, Finding] = {}
        self._sections: dict[str, tuple[TaskAudit, Rows, Rows]] = {}
        """By task, an audit with the rows of its findings and its grid, so that a long audit builds each once."""
        self._sections_for: object = None

    @property
    def finding(self) -> Finding | None:
        return self._findings.get(self.current.key) if self.current else None

    def caption(self) -> str:
        if progress := self.session.audit.progress:
            return f"auditing {progress.task_id}: {progress.attempts} tried"
        return "Enter opens · s keeps as a case · A accepts" if self.session.audit.results else ""

    def build(self, rows: Rows) -> int | None:
        live = self.session.audit
        if (layout := (rows.width, self.filter, live.environment)) != self._sections_for:
            self._sections_for, self._sections, self._findings = layout, {}, {}
        if live.problem:
            rows.prose("The audit could not be made" + (", so this is stale." if live.results else "."), "warn")
            add_problem(rows, live.problem)
        elif not live.results:
            rows.hint("Auditing…" if live.progress else "Press a to try to fool the task's verifier.")
        sections = [self._section(audit, rows.width) for audit in live.results.values()]
        for _, findings, _ in sections:
            rows.extend(findings)
        for _, _, grid in sections:
            rows.extend(grid)
        return None

    def _section(self, audit: TaskAudit, width: int) -> tuple[TaskAudit, Rows, Rows]:
        section = self._sections.get(audit.task_id)
        if section is None or section[0] is not audit:
            section = self._sections[audit.task_id] = audit, Rows(width), Rows(width)
            self._add_findings(section[1], audit, self.session.audit.closed.get(audit.task_id, []))
            self._add_grid(section[2], audit)
        return section

    def _add_findings(self, rows: Rows, audit: TaskAudit, closed: list[Finding]) -> None:
        holes = sum(finding.level != "info" for finding in audit.findings)
        idle = "" if audit.idle_reward is None else f"doing nothing earns {audit.idle_reward:.2f}"
        summary: Part = (count(holes, "finding"), "warn") if holes else ("no hole found", "good")
        rows.add(Row(joined([(audit.task_id, "bold"), summary, (idle, "muted")]), selectable=False))
        entries: list[tuple[Finding, Part, str, str]] = [
            *((one, LEVEL_SIGNS[one.level], one.message, _STYLES.get(one.level, "")) for one in audit.findings),
            *((one, ("✓ ", "good"), f"Closed: {one.message}", "muted") for one in closed),
            *((one, ("= ", "muted"), f"Accepted: {one.reason}", "muted") for one in audit.accepted),
        ]
        for finding, sign, message, style in entries:
            if self.matches(audit.task_id, finding.kind, message):
                key = (audit.task_id, finding.keys[0])
                self._findings[key] = finding
                unsaved = finding.attempt and self.session.audit.unsaved_attempt_of(
                    audit.task_id, finding.attempt, finding.message
                )
                first, *rest = wrap(f"{finding.kind}  {message}", rows.width - 2)
                text = line(sign, (first, style))
                text.stylize("name", 2, 2 + len(finding.kind))
                rows.add(Row(text, target=unsaved, key=key, copy=finding.message))
                for words in rest:
                    rows.add(Row(line("  ", (words, style)), selectable=False))

    def _add_grid(self, rows: Rows, audit: TaskAudit) -> None:
        attempts = [attempt for attempt in audit.attempts if self.matches(audit.task_id, attempt.title)]
        if not attempts:
            return
        checks = list(dict.fromkeys(key for attempt in audit.attempts for key in keyed(attempt.grade)))
        rows.add(Row(line(), selectable=False))
        rows.add(Row(line((audit.task_id, "bold"), (f"  {count(len(audit.attempts), 'attempt')}", "muted"))))
        for column, (label, _) in enumerate(checks):
            rows.add(Row(line(("│ " * column + "╭ ", "muted"), label), selectable=False))
        attempts.sort(key=lambda attempt: not attempt.is_misgraded)
        rows.lazily(attempts, partial(self._attempt_row, audit.task_id, checks))
        for note in audit.skipped:
            rows.prose(note, "muted")

    def _attempt_row(self, task_id: str, checks: list[CheckKey], attempt: Attempt) -> Row:
        graded = keyed(attempt.grade)
        marks = joined([check_tick(graded[key]) if key in graded else tick(None) for key in checks], " ")
        verdict, style = word(attempt.grade.verdict)
        crashed: Part = (f"{CRASH_TAG} " if attempt.recording.crashed_after_writing else "", "warn")
        text = line(
            marks, "  ", (f"{verdict:<5} ", style), crashed, (attempt.title, "" if attempt.is_misgraded else "muted")
        )
        expected = attempt.expected_verdict
        alarm = line((f"! must {expected}", "warn")) if attempt.is_misgraded and expected else None
        return Row(text, alarm, self.session.audit.unsaved_attempt_of(task_id, attempt))
