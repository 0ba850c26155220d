"""Questions about many runs: a query's runs, their causes, a sweep's figures, and a comparison of two sets."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from silo_core.evaluation.plan import Plan, read_plans
from silo_core.evaluation.report import EvalReport
from silo_core.finding.causes import RightWrites, TaskKey, find_causes, passing_writes
from silo_core.finding.completion import Completion, complete, why_none
from silo_core.finding.failures import Failures
from silo_core.finding.finder import Finder
from silo_core.finding.query import Query, QueryError, parse_query
from silo_core.finding.summary import sweep_reports
from silo_core.finding.versus import NamedSweep, Versus, name_sweeps, set_against
from silo_core.live.background import Inbox, Topic
from silo_core.live.derived import Derived
from silo_core.live.environment import LiveEnvironment
from silo_core.live.runs import LiveRuns, Snapshot
from silo_core.project.layout import Project
from silo_core.store.index import RunSummary, without_replaced


@dataclass(frozen=True, eq=False)
class Matches:
    runs: list[RunSummary]
    why_none: str = ""


class LiveFinding:
    """Each getter returns its latest result at once, or None, and starts computing a new one if that is outdated."""

    def __init__(
        self, project: Project, inbox: Inbox, runs: LiveRuns, environments: Mapping[str, LiveEnvironment]
    ) -> None:
        self.text = ""
        """The query that narrows the runs and their causes."""
        self.compared: tuple[str, str] | None = None
        """The queries of the runs before and after a change."""
        self.compared_labels = "", ""
        """The labels of the sweeps that those queries name."""
        self._runs, self._environments, self._finder = runs, environments, Finder(project)
        self._inbox, self._query, self._typed = inbox, Query(), ""
        self._refusal: Matches | None = None
        self._matches = Derived[Matches](inbox, lambda: runs.regrading)
        self._failures = Derived[Failures](inbox, lambda: runs.regrading)
        self._reports = Derived[tuple[EvalReport, EvalReport]](inbox, lambda: runs.regrading)
        self._versus = Derived[Versus](inbox, lambda: runs.regrading)
        self._offers = Derived[list[Completion]](inbox, lambda: runs.regrading)
        self._answers = (self._matches, self._failures, self._reports, self._versus, self._offers)
        self.threads = [answer.thread for answer in self._answers]

    @property
    def is_searching(self) -> bool:
        """Whether the matches are still those of an earlier query."""
        return self._matches.is_pending

    @property
    def is_pending(self) -> bool:
        """Whether any new question lacks its answer."""
        return any(answer.is_pending for answer in self._answers)

    @property
    def is_completing(self) -> bool:
        return self._offers.is_pending

    def search(self, text: str, *, typing: bool = False) -> None:
        """Set the query. One that cannot be read matches nothing or, while it is being typed, what it did before."""
        self.text, self._refusal = text, None
        if not typing:
            self._offers.clear()
        try:
            self._query, self._typed = parse_query(text, typing=typing), text if typing else ""
        except QueryError as error:
            self._refusal = None if typing else Matches([], error.problem.message)
        self._inbox.post(Topic.FOUND)

    def compare(self, before: str, after: str, labels: tuple[str, str] = ("", "")) -> None:
        """Choose the two sets. Raise QueryError if a query cannot be read."""
        parse_query(before), parse_query(after)
        self.compared, self.compared_labels = (before, after), labels
        self._versus.clear()

    def matches(self) -> Matches | None:
        """Return the query's runs. None also stands for all of them, when there is no query."""
        if self._refusal or not self._query.words:
            self._matches.clear()
            return self._refusal
        now = self._runs.snapshot()
        return self._matches.get((self._query, self._typed), now, partial(self._match, self._query, self._typed, now))

    def offers(self, text: str, cursor: int) -> list[Completion]:
        """Return the ways to finish the word before the cursor, or none until they are known."""
        now = self._runs.snapshot()

        def compute(cancel: threading.Event) -> list[Completion]:
            return complete(self._finder.until(cancel), text, now.runs, now.latest_grades, cursor)

        found = self._offers.get((text, cursor), now, compute)
        return found if found and not self._offers.is_pending else []

    def failures(self) -> Failures | None:
        """Return the failures among the query's runs, grouped as `silo runs summary` groups them."""
        matches, now, cases = self.matches(), self._runs.snapshot(), self._case_writes()

        def compute(cancel: threading.Event) -> Failures:
            return _failures_of(matches.runs if matches else now.runs, now, _right_writes(now, cases))

        if self.is_searching:
            return self._failures.value
        return self._failures.get(self._query, (matches, now, cases), compute)

    def reports(self, plan: Plan) -> tuple[EvalReport, EvalReport] | None:
        """Return a sweep's report by today's grades, and by the recorded ones."""
        now = self._runs.snapshot()
        found = self._reports.get(plan, now, lambda _: sweep_reports(plan, now.runs, now.latest_grades))
        return None if self._reports.is_pending or (found and found[0].eval_id != plan.eval_id) else found

    async def sweeps(self) -> list[NamedSweep]:
        """Return the sweeps, newest first, with their figures."""
        now, project = self._runs.snapshot(), self._finder.project
        return await asyncio.to_thread(lambda: name_sweeps(read_plans(project), now.runs, now.latest_grades))

    def versus(self) -> Versus | None:
        if (queries := self.compared) is None:
            return None
        now, cases = self._runs.snapshot(), self._case_writes()

        def compute(cancel: threading.Event) -> Versus:
            select, right = self._finder.until(cancel).select, _right_writes(now, cases)
            sets = (select(parse_query(text), now.runs, now.latest_grades) for text in queries)
            before, after = (_failures_of(runs, now, right) for runs in sets)
            return set_against(before, after, now.latest_grades)

        return self._versus.get(queries, (now, cases), compute)

    def _match(self, query: Query, typed: str, now: Snapshot, cancel: threading.Event) -> Matches:
        finder, grades = self._finder.until(cancel), now.latest_grades
        found = finder.select(query, now.runs, grades)
        if not found and typed and (last := query.words[-1]).end == len(typed):
            # A word that is on its way to one that exists, such as `task:TA`, must not empty the list.
            offers = [offer.text for offer in complete(finder, typed, now.runs, grades)]
            if offers and typed[last.start + last.negated :] not in offers:
                query = Query(query.words[:-1])
                found = finder.select(query, now.runs, grades)
        return Matches(found, "" if found else why_none(finder, query, now.runs, grades))

    def _case_writes(self) -> RightWrites:
        cases: dict[TaskKey, list[bytes]] = defaultdict(list)
        for environment in self._environments.values():
            for result in environment.cases.values():
                if result.case and result.writes:
                    cases[environment.name, result.case.task_id].append(result.writes)
        return cases


def _failures_of(runs: list[RunSummary], now: Snapshot, right: RightWrites) -> Failures:
    runs = without_replaced(runs)
    return Failures(runs, now.today, find_causes(runs, now.today, right))


def _right_writes(now: Snapshot, cases: RightWrites) -> RightWrites:
    return {**cases, **passing_writes(now.runs, now.today)}
