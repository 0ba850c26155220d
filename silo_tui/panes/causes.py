"""The failing runs, grouped by cause."""

from collections import Counter

from silo_core.finding.failures import CauseRuns, Failures
from silo_core.live.background import Topic
from silo_core.live.session import Session
from silo_core.text import count
from silo_tui.panes.figures import share_bar, staleness
from silo_tui.panes.pane import QueryPane
from silo_tui.targets import ToFailures
from silo_tui.text import Part, joined, line
from silo_tui.widgets.rows import Row, Rows, position
from silo_tui.wrapping import wrap

_NAMES_SHOWN = 12
_CHECKS_SHOWN = 4
_WRAPPED = 100  # Further causes get one line each, which is built only when it is on screen.


class CausesPane(QueryPane):
    TOPICS = Topic.RUNS | Topic.ENVIRONMENTS | Topic.FOUND

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(session, id=id)
        self._top = 0
        """The row of the largest cause."""

    def caption(self) -> str:
        return staleness(self.session) or "Enter opens its runs where they go wrong"

    def moved(self) -> None:
        self.rebuild()

    def build(self, rows: Rows) -> int | None:
        if (failures := self.session.finding.failures()) is None or not self.session.runs.listed:
            rows.hint("Grouping the failures…")
            return None
        self._add_totals(rows, failures)
        if not failures.by_cause:
            return None
        causes, summaries = list(failures.by_cause.values()), list(failures.by_cause)
        # Until a cause is chosen, the cursor stays on the largest, however the grades come in.
        chosen = failures.find(str(self.current.key)) if self.current and self.cursor > self._top else None
        largest, self._top, cursor = causes[0].cause.count, len(rows), None
        digits, bar = len(f"{largest:,}"), max(4, min(24, rows.width // 9))
        tasks_width = len(count(max(one.cause.tasks for one in causes), "task")) + 3 if rows.width >= 60 else 0

        def row(found: CauseRuns, words: str) -> Row:
            cause = found.cause
            lead = line((f"{cause.count:>{digits},} ", "bold"), share_bar(cause.count / largest, bar, "bad"), " ")
            tasks = line((count(cause.tasks, "task"), "muted")) if tasks_width else None
            return Row(line(lead, words), tasks, ToFailures(cause.summary), cause.summary, copy=cause.summary)

        indent, chosen = digits + bar + 2, chosen or causes[0]
        for found in causes[:_WRAPPED]:
            first, *more = wrap(found.cause.summary, rows.width - indent - tasks_width)
            cursor = len(rows) if found is chosen else cursor
            rows.add(row(found, first))
            for words in more:
                rows.unselectable(" " * indent, words)
            if found is chosen:
                self._add_common(rows, found, indent if rows.width >= 60 else digits + 1)
        rest = summaries[_WRAPPED:]
        rows.lazily(causes[_WRAPPED:], lambda found: row(found, found.cause.summary), lambda key: position(rest, key))
        return cursor

    def _add_totals(self, rows: Rows, failures: Failures) -> None:
        if not failures.runs:
            matches = self.session.finding.matches()
            rows.hint(matches.why_none if matches else "No runs yet." + self.offer_to_run())
            return
        failing = line((f"{failures.failing:,} of {count(failures.counted, 'run')}", "bold"), " fail")
        failing = failing if failures.counted else line(("No run counts", "bold"))
        parts: list[Part] = [failing, count(len(failures.by_cause), "cause") if failures.failing else ""]
        runs, waiting = self.session.runs, len(failures.runs) - failures.graded
        if waiting and (runs.regrading or failures.grades_known < len(runs.today)):
            progress = f"Grading: {failures.graded:,} of {count(len(failures.runs), 'run')} done"
            parts = [(progress, "warn"), f"{failures.failing:,} fail so far"]
        elif waiting:
            parts.append((f"{waiting:,} more with no grade from today", "warn"))
        rows.unselectable(joined(parts))
        if failures.uncounted:
            rows.hint("Not counted: " + ", ".join(count(times, why) for why, times in failures.uncounted.items()))
        if self.content_size.height > 8:
            rows.gap()

    def _add_common(self, rows: Rows, found: CauseRuns, indent: int) -> None:
        """Add what the runs of the chosen cause have in common."""
        names, room = self.session.runs.agent_names, rows.width - indent - 9
        agents = Counter({names.label(agent): times for agent, times in found.agents.items()})
        checks = [f"{times:,}× {label}" for label, times in found.checks.most_common(_CHECKS_SHOWN)]
        facts = {"agents": [_most_common(agents, room)], "tasks": [_most_common(found.tasks, room)], "failed": checks}
        for name, texts in facts.items():
            for index, text in enumerate(texts):
                label = f"│ {'' if index else name:<7}"
                rows.unselectable(" " * indent, (label + text, "muted"))


def _most_common(names: Counter[str], room: int) -> str:
    """Return as many names as fit, each with its count, and how many are left out."""
    shown = [f"{times:,}× {name}" for name, times in names.most_common(_NAMES_SHOWN)]
    while True:
        text = ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else "")
        if len(text) <= room or len(shown) == 1:
            return text
        shown.pop()
