"""The attempt on screen: a stored run, or one being played by hand."""

from functools import partial

from silo_core.errors import Problem, SiloError
from silo_core.live.work import Topic, Work, in_batches
from silo_core.project.tasks import Task
from silo_core.record.grade import Grade
from silo_core.record.recording import Recording
from silo_core.record.run import Run
from silo_core.runs.timeline import Ungradable, grade_steps
from silo_core.views.authorship import Authorship
from silo_core.views.checks import Key, Timeline
from silo_core.workers.pool import Pool


class Focus:
    def __init__(self, environment: str, task: Task, agent: str, recording: Recording, run: Run | None = None) -> None:
        self.environment = environment
        self.task = task
        self.agent = agent
        self.recording = recording
        self.run = run
        self.authorship = Authorship(recording)
        self.last = len(recording.steps)
        self.step = self.last
        self.today: Grade | None = None
        self.obstacle: Problem | None = None
        """Why today's verifier cannot be asked."""
        self.timeline = Timeline()

    @classmethod
    def of(cls, run: Run) -> "Focus":
        return cls(run.info.environment, run.info.task, run.info.config.agent_path, run.recording, run)

    @property
    def recorded(self) -> Grade | None:
        return self.run.grade if self.run else None

    @property
    def grade(self) -> Grade | None:
        return self.today or self.recorded

    @property
    def running(self) -> bool:
        return self.run is not None and self.run.status == "running"

    def catch_up(self) -> None:
        """Take in the steps recorded since. Someone who was at the end stays at the end."""
        following, self.last = self.step == self.last, len(self.recording.steps)
        self.step = self.last if following else self.step

    def next_notable(self, direction: int) -> int | None:
        """The nearest step that way that changed the world or failed."""
        numbers = range(self.step + 1, self.last + 1) if direction > 0 else range(self.step - 1, 0, -1)
        steps = (self.recording.steps[number - 1] for number in numbers)
        return next((step.number for step in steps if step.changes or step.is_error), None)

    def step_behind(self, key: Key) -> int:
        """The call that made a check true or broke it. For one that was never true, the best suspect."""
        marks = self.timeline.marks(key, self.last)
        if True in marks:
            return self.timeline.turning_point(key, self.last) or 0
        moved = self.timeline.last_change(key, self.last) or 0
        refused = (step.number for step in self.recording.steps[moved : self.last] if step.is_error)
        return next(refused, moved or self.last)

    def grade_in(self, pool: Pool, work: Work) -> None:
        """Grade every step with today's verifier, and go on doing so for as long as the run grows."""
        timeline, start = Timeline(), 0
        while True:
            running = self.running  # Read first: a run that ends meanwhile then gets one more look.
            snapshot = Recording(self.recording.initial, list(self.recording.events))
            try:
                for batch in in_batches(grade_steps(pool, self.task.id, snapshot, start)):
                    work.post(Topic.GRADE, partial(self._take, timeline, dict(batch), len(snapshot.steps)))
            except Ungradable as error:
                work.assign(Topic.GRADE, self, today=None, obstacle=error.problem, timeline=Timeline())
            except SiloError:
                return  # The environment does not load. It reports that itself, and the last grade stays, as stale.
            start = len(snapshot.steps)
            while running and self.running and len(self.recording.steps) == start:
                if work.cancel.wait(0.05):
                    return
            if not running:
                return

    def _take(self, timeline: Timeline, grades: dict[int, Grade], last: int) -> None:
        timeline.update(grades)
        self.timeline, self.obstacle = timeline, None
        self.today = grades.get(last, self.today)
