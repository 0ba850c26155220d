"""Expected against actual for the attempt on screen. Finding the nearest passing attempt reads other runs."""

from collections.abc import Iterable
from functools import partial

from silo_core.live.background import BackgroundTask, Inbox, LatestOnlyThread, Topic
from silo_core.live.open_attempt import OpenAttempt
from silo_core.live.runs import LiveRuns
from silo_core.project.layout import Project
from silo_core.views.failure import Failure, explain


class LiveFailure:
    def __init__(self, project: Project, inbox: Inbox, runs: LiveRuns) -> None:
        self.thread = LatestOnlyThread(inbox)
        self._project, self._runs = project, runs
        self._attempt: OpenAttempt | None = None
        self._inputs: tuple[object, ...] = ()
        self._found: Failure | None = None

    def get(self, attempt: OpenAttempt) -> Failure | None:
        """Return the attempt's differences, or None while they are being found. Outdated ones stand in meanwhile."""
        runs = self._runs
        inputs = attempt.today, attempt.last, runs.newest_first, runs.regrading
        if attempt is not self._attempt:
            self._attempt, self._found = attempt, None
        elif all(new is old for new, old in zip(inputs, self._inputs, strict=True)):
            return self._found
        self._inputs = inputs
        self.thread.start(partial(self._find, attempt))
        return self._found

    def _find(self, attempt: OpenAttempt, work: BackgroundTask) -> None:
        task, runs = (attempt.environment, attempt.task.id), self._runs

        def passing() -> Iterable[str]:
            same_task = (run for run in runs.newest_first if (run.environment, run.task_id) == task)
            return (run.run_id for run in same_task if runs.verdict_of(run) == "pass")

        snapshot = attempt.recording.snapshot()
        found = explain(self._project, *task, snapshot, attempt.detailed_grade, passing)
        work.post(Topic.GRADE, partial(self._take, found))

    def _take(self, found: Failure) -> None:
        self._found = found
