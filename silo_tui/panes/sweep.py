"""A sweep, as a grid of tasks and agents."""

from collections.abc import Hashable, Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from silo_core.evaluation.plan import Plan
from silo_core.evaluation.report import AgentReport, Cell, EvalReport
from silo_core.evaluation.wording import TOOL_FAULTS_NOTE, agent_summary, describe_fault, format_cell
from silo_core.live.background import Topic
from silo_core.live.session import Session
from silo_core.store.crashes import ToolFault
from silo_core.text import count
from silo_core.views.names import agent_names
from silo_tui.keys import key_for
from silo_tui.panes.figures import fit_width, staleness
from silo_tui.panes.pane import Pane
from silo_tui.targets import ToCell, ToRun
from silo_tui.text import line
from silo_tui.widgets.rows import FileLine, Row, Rows, position

_NARROWEST, _WIDEST = 14, 34
_GRADED_FIGURES = ("Pass rate", "Mean reward", "pass^k", "pass@k")
_TOTAL = ("total",)  # The key of the last row, which no task's id can equal.


class SweepPane(Pane):
    TOPICS = Topic.RUNS | Topic.ENVIRONMENTS | Topic.FOUND
    SHOW_CURSOR_UNFOCUSED = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("left,h", "column(-1)"), Binding("right,l", "column(1)")]

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(session, id=id)
        self._column = 0
        self._first_shown = 0
        self._first_task_row = 1
        self._widths = (0, 1)
        self._caption = ""

    def caption(self) -> str:
        return self._caption

    def action_column(self, way: int) -> None:
        self._column += way
        self.rebuild()

    def moved(self) -> None:
        self.rebuild()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        label, cell = self._widths
        self._column = self._first_shown + max(0, event.x - 1 - label) // cell

    def build(self, rows: Rows) -> int | None:
        if (plan := self.session.sweep.plan) is None:
            rows.hint("No sweep yet. Choose New sweep in the palette, or run: silo eval --agent AGENT")
            return None
        if (reports := self.session.finding.reports(plan)) is None:
            rows.hint("Counting…")
            return None
        report, recorded = reports
        agents = report.agents
        _add_faults(rows, report.tool_faults)
        total = len(agents) * len(plan.tasks) * plan.runs
        done = total - sum(min(was.remaining, now.remaining) for was, now in zip(recorded.agents, agents, strict=True))
        hint = staleness(self.session) or "Enter opens the cell's runs"
        self._caption = f"{plan.label + ' · ' if plan.label else ''}{done:,} of {total:,} · {hint}"
        self._column = max(0, min(self._column, len(agents) - 1))
        label = min(max(24, rows.width // 3), max(map(len, [*plan.tasks, "All"]))) + 2
        width = max(_NARROWEST, min(_WIDEST, (rows.width - label) // len(agents)))
        self._widths = label, width
        self._first_shown = max(0, self._column + 1 - max(1, (rows.width - label) // width))
        shown = agents[self._first_shown :]
        pairs = list(zip(recorded.agents[self._first_shown :], shown, strict=True))

        short = agent_names(frozenset(plan.agents)).short
        names = (fit_width(line((short(agent.agent, width - 1), "bold")), width) for agent in shown)
        rows.unselectable(" " * label, *names)
        self._add_rates(rows, plan, report, recorded)
        indexes, self._first_task_row = self._matching(plan), len(rows)

        def task_row(at: int) -> Row:
            cells = [(was.tasks[indexes[at]], now.tasks[indexes[at]]) for was, now in pairs]
            return self._line(plan, plan.tasks[indexes[at]], cells, plan.runs, self._first_task_row + at)

        def find(key: Hashable) -> int | None:
            index = position(plan.tasks, key)
            return None if index is None else position(indexes, index)

        rows.lazily(range(len(indexes)), task_row, find)
        totals = [(_total(was), _total(now)) for was, now in pairs]
        rows.add(self._line(plan, None, totals, plan.runs * len(plan.tasks), len(rows)))
        name = f"{plan.label} · {plan.eval_id}" if plan.label else plan.eval_id
        rows.heading(agents[self._column].agent, line((f"  {name}", "muted")))
        _add_summary(rows, agents[self._column], recorded.agents[self._column])
        return None

    def _add_rates(self, rows: Rows, plan: Plan, today: EvalReport, recorded: EvalReport) -> None:
        """Add each agent's pass rate, after the recorded one if that differs."""
        label, width = self._widths
        pairs = [(_rate(was), _rate(now)) for was, now in zip(recorded.agents, today.agents, strict=True)]
        text = fit_width(line(("Rate" if label < 11 else "Pass rate", "muted")), label)
        for index, (was, now) in enumerate(pairs[self._first_shown :], self._first_shown):
            cell = line((f"{was} → " if was != now else "", "warn"), (now, "bold"))
            text = line(text, fit_width(cell, width) if index < len(pairs) - 1 else cell)
        environment = self.session.environments.get(plan.environment)
        note = "after this save" if environment and environment.saves > 1 else "by today's verifier"
        note = note if any(was != now for was, now in pairs) else ""
        fits = text.cell_len + len(note) < rows.width
        rows.unselectable(text, (f" {note}" if fits else "", "warn"))
        if note and not fits:
            rows.unselectable(" " * label, (f"recorded → {note}", "warn"))
        if lost := sum(one.rollouts for one in recorded.agents) - sum(one.rollouts for one in today.agents):
            rows.prose(f"Left out: {count(lost, 'run')} that cannot be re-graded.", "warn", selectable=False)

    def _matching(self, plan: Plan) -> Sequence[int]:
        """Return the positions of the plan's tasks that match the filter, by id, title or tag."""
        if not self.filter:
            return range(len(plan.tasks))
        environment = self.session.environments.get(plan.environment)
        notes = environment.task_list.notes if environment else {}
        return [index for index, task in enumerate(plan.tasks) if self.matches(task, notes.get(task, ""))]

    def _line(self, plan: Plan, task: str | None, cells: list[tuple[Cell, Cell]], planned: int, index: int) -> Row:
        """Return a row of the grid. Each cell is given as it was recorded, and as it is today."""
        label, width = self._widths
        text = fit_width(line((task or "All", "name" if task else "bold")), label)
        for column, (was, cell) in enumerate(cells, self._first_shown):
            is_picked = column == self._column and index == max(self.cursor, self._first_task_row)
            alarm = "!" if cell.errors or cell.outages or cell.user_errors or cell.not_judged else ""
            words = format_cell(cell) if width >= 30 else f"{cell.passed}/{cell.counted}{alarm}"
            figures = line((words, "reverse" if is_picked else ""))
            if (was.passed, was.counted) != (cell.passed, cell.counted):
                before = f"{was.passed}/{was.counted} → " if width >= 30 else f"{was.passed}→"
                figures = line((before, "warn"), figures)
            room = width - 9 if width >= 30 else min(width - 9, width - 2 - figures.cell_len)
            text = line(text, fit_width(line(_bar(cell, planned, max(0, min(12, room))), " ", figures), width))
        target = ToCell(plan.eval_id, plan.agents[min(self._column, len(plan.agents) - 1)], task)
        return Row(text, target=target, key=task or _TOTAL)


def _add_faults(rows: Rows, faults: list[ToolFault]) -> None:
    if not faults:
        return
    rows.unselectable(("Tool faults", "bold"), (f"  Enter opens a run · {key_for('edit')} edits the line", "muted"))
    for fault in faults:
        title, cause = describe_fault(fault)
        place = FileLine(fault.file, fault.line or 1) if fault.file else None
        key = (fault.tool, fault.file, fault.line)
        rows.add(Row(line((f"✗ {title}", "bad")), target=ToRun(fault.run_id), key=key, place=place, copy=cause))
        rows.prose(cause, "", 2, place=place)
    rows.prose(TOOL_FAULTS_NOTE, "muted")
    rows.unselectable()


def _rate(agent: AgentReport) -> str:
    return "none" if agent.pass_rate is None else f"{agent.pass_rate:.2f}"


def _total(agent: AgentReport) -> Cell:
    return Cell("", agent.passed, agent.failed, agent.errors, agent.outages, agent.user_errors, agent.not_judged)


def _add_summary(rows: Rows, today: AgentReport, recorded: AgentReport) -> None:
    was = dict(agent_summary(recorded))
    for name, fact in agent_summary(today):
        rows.add(Row(line((f"{name:<13}", "muted"), fact), copy=fact))
        if name in _GRADED_FIGURES and was.get(name, fact) != fact:
            rows.add(Row(line((f"{'  recorded':<13}{was[name]}", "warn")), copy=was[name]))


def _bar(cell: Cell, planned: int, width: int) -> Text:
    """Draw a cell's outcomes as a bar. Each outcome has its own fill, so that the bar reads without colour."""
    bar, so_far, uncounted = line(), 0, cell.outages + cell.user_errors + cell.not_judged
    parts = [(cell.passed, "█", "good"), (cell.failed, "▒", "bad"), (cell.errors + uncounted, "!", "warn")]
    for number, fill, style in [*parts, (planned - cell.counted - uncounted, "·", "muted")]:
        so_far += number
        bar.append(fill * (round(width * so_far / planned) - len(bar)), style)
    return bar
