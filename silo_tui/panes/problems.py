"""The Problems tab: errors and warnings from the environments and the open run."""

from collections import Counter
from collections.abc import Hashable

from silo_core.errors import Problem
from silo_core.live.background import Topic
from silo_core.live.problems import all_problems
from silo_core.views.source import source_line
from silo_tui.panes.pane import Pane, place_of, short_place, short_traceback
from silo_tui.text import LEVEL_SIGNS, line
from silo_tui.widgets.rows import Row, Rows


class ProblemsPane(Pane):
    TOPICS = Topic.ENVIRONMENTS | Topic.TRACE | Topic.GRADE
    SHOW_CURSOR_UNFOCUSED = False

    def build(self, rows: Rows) -> int | None:
        groups = all_problems(self.session)
        if not groups and any(environment.validating for environment in self.session.environments.values()):
            rows.hint("No problems so far. The last save is still being validated.")
        elif not groups:
            rows.hint("No problems. Each save is validated, and what is wrong with it appears here.")
        seen = Counter[Hashable]()
        for heading, problems in groups.items():
            if len(groups) > 1 or len(self.session.environments) > 1:
                rows.unselectable((heading, "bold"))
            for problem in problems:
                # The line is no part of the key, because an edit above a problem changes it.
                seen[alike := (heading, problem.code, problem.file, problem.message)] += 1
                if self.matches(problem.code, str(problem)):
                    self._add(rows, problem, (alike, seen[alike]))
        return None

    def _add(self, rows: Rows, problem: Problem, key: Hashable) -> None:
        where, room = short_place(problem) or problem.code, rows.width - len(problem.code) - 4
        if problem.file and len(where) > room > 8:
            where = "…" + where[1 - room :]  # The file's name and the line are at the end.
        head = line(LEVEL_SIGNS[problem.level], (where, "name"))
        copy = f"{problem}\n{problem.traceback or ''}".rstrip()
        code = line((problem.code, "muted")) if problem.file else None
        rows.add(Row(head, code, key=key, place=place_of(problem), copy=copy))
        rows.prose(problem.message, indent=2, selectable=False)
        if problem.traceback:
            rows.prose(short_traceback(problem.traceback), "muted", 4, selectable=False)
        elif (problem.line or 0) > 1 and (code_line := source_line(problem.file, problem.line)):
            rows.prose(code_line[:300], "muted", 4, selectable=False)
