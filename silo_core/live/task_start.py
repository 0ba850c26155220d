"""What the start of the task on screen changes in the base world. Finding out takes a worker, for `prepare_task`."""

from functools import partial
from typing import NamedTuple

from silo_core.errors import Problem, SiloError
from silo_core.live.background import BackgroundTask, Inbox, LatestOnlyThread, Topic
from silo_core.live.environment import LiveEnvironment
from silo_core.runner.starts import start_of
from silo_core.views.outline import Line, start_outline
from silo_core.workers.pool import Pool

_PAUSE_SECONDS = 0.05  # Cancelling a job costs a worker, so none is started for a task that the cursor only passes.


class TaskStart(NamedTuple):
    lines: list[Line]
    problem: Problem | None = None


class LiveTaskStart:
    def __init__(self, inbox: Inbox) -> None:
        self.thread = LatestOnlyThread(inbox)
        self._wanted: tuple[LiveEnvironment, str, int] | None = None
        self._found: TaskStart | None = None

    def get(self, environment: LiveEnvironment, task_id: str) -> TaskStart | None:
        """Return a task's start, or None while it is being made. After a save, the last one stands in meanwhile."""
        if (wanted := (environment, task_id, environment.saves)) != self._wanted and not environment.loading:
            self._found = self._found_for(environment, task_id)
            self._wanted = wanted
            self.thread.start(partial(self._make, environment, environment.pool, task_id))
        return self._found_for(environment, task_id)

    def _found_for(self, environment: LiveEnvironment, task_id: str) -> TaskStart | None:
        return self._found if self._wanted and self._wanted[:2] == (environment, task_id) else None

    def _make(self, environment: LiveEnvironment, pool: Pool, task_id: str, work: BackgroundTask) -> None:
        work.cancel.wait(_PAUSE_SECONDS)
        try:
            found = TaskStart(start_outline(start_of(pool.until(work.cancel), task_id), environment.bookkeeping))
        except SiloError as error:
            found = TaskStart([], error.problem)
        work.post(Topic.TASK_START, partial(self._take, found))

    def _take(self, found: TaskStart) -> None:
        self._found = found
