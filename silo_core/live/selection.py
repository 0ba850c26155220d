"""Which attempt is on screen, and the background work that reads, grades and replays it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from silo_core.errors import Problem, SiloError
from silo_core.live.background import Inbox, Lane, Topic, Work
from silo_core.live.environment import LiveEnvironment
from silo_core.live.open_attempt import Focus
from silo_core.live.runs import LiveRuns
from silo_core.live.unsaved_attempt import Draft
from silo_core.project.layout import Project
from silo_core.project.scripts import Script
from silo_core.runner.replaying import first_divergence
from silo_core.runner.scripts import attempt
from silo_core.store import formats
from silo_core.store.index import RunSummary, is_listed
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.store.run_locks import is_claimed
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost


class Stage:
    def __init__(
        self, project: Project, inbox: Inbox, environments: Mapping[str, LiveEnvironment], runs: LiveRuns
    ) -> None:
        self.focus: Focus | None = None
        self.problem: Problem | None = None
        self.game: Draft | None = None
        self.lanes = self._reader, self._grader, self._replayer = Lane(inbox), Lane(inbox), Lane(inbox)
        self._project, self._inbox, self._environments, self._runs = project, inbox, environments, runs
        self._folder: Path | None = None
        self._draft: Draft | None = None
        self._listed_as: RunSummary | None = None

    @property
    def wanted(self) -> str | None:
        return self._folder.name if self._folder else None

    @property
    def environment(self) -> LiveEnvironment | None:
        return self._environments.get(self.focus.environment) if self.focus else None

    def open(self, folder: Path) -> None:
        self._folder, self._draft, self._listed_as = folder, None, self._runs.by_id.get(folder.name)
        self._reader.start(partial(self._read, folder))

    def open_draft(self, draft: Draft) -> None:
        if environment := self._environments.get(draft.environment.name):
            self._folder, self._draft = None, draft
            self.game = draft if draft.playing else self.game
            self._reader.start(partial(self._follow, draft, draft.script, environment.pool))

    def end_game(self, stored: Run | None = None) -> None:
        game, self.game = self.game, None
        parent = self._project.runs / game.parent.run_id if game and game.parent else None
        if folder := stored.path if stored else parent:
            self.open(folder)
        else:
            self._open_newest()

    def go_to(self, step: int) -> None:
        if self.focus:
            self.focus.step = max(0, min(step, self.focus.last))
            self._inbox.post(Topic.STEP)

    def show(self, focus: Focus | None, problem: Problem | None = None) -> None:
        self.focus, self.problem = focus, problem
        self._grade_focus()
        self.replay_focus()
        self._inbox.post(Topic.TRACE | Topic.STEP | Topic.GRADE)

    def after_save(self, environment: LiveEnvironment) -> None:
        if self._draft and self._draft.environment == environment.path:
            self.open_draft(self._draft)
        elif environment is self.environment:
            self._grade_focus()

    def after_removal(self, environment: str) -> None:
        if self.focus and self.focus.environment == environment:
            self._grader.cancel()
            self._replayer.cancel()
            self.focus.forget_today()
            self._inbox.post(Topic.TRACE | Topic.GRADE)

    def after_runs_changed(self) -> None:
        if self._folder is None:
            if not (self.focus or self._draft) and self._runs.newest_first:
                self._open_newest()
        elif not self._folder.exists():
            # A run that could not start was never shown, and the reason for that must stay on screen.
            if self.focus and self.focus.run and self.focus.run.id == self.wanted:
                self._inbox.tell(Problem("run_deleted", f"The run {self.wanted} was deleted.", level="info"))
            self._open_newest()
        elif (was := self._listed_as) != (now := self._runs.by_id.get(self._folder.name)):
            self._listed_as = now
            if was and was.error:  # It was mended, or was still being copied in.
                self.open(self._folder)

    def _read(self, folder: Path, work: Work) -> None:
        while not (folder / formats.INFO).exists() and is_claimed(folder):
            if work.cancel.wait(0.01):
                return
        try:
            summary = RunSummary.of(run := Run(folder))
            focus = Focus.of(run)
        except SiloError as error:
            if folder.exists():
                work.post(Topic.NOTHING, partial(self.show, None, error.problem))
            else:
                work.post(Topic.RUNS, self._open_newest)
            return
        run.examine()  # This also parses the world, so that the screen's thread need not.
        work.post(Topic.RUNS, partial(self._show_run, focus, summary))
        while focus.running and not work.cancel.wait(0.05):
            with suppress(SiloError):
                if run.refresh():
                    work.post(Topic.TRACE | Topic.STEP | Topic.GRADE, focus.catch_up)
            if not folder.exists():
                return

    def _follow(self, draft: Draft, script: Script, pool: Pool, work: Work) -> None:
        try:
            recording = attempt(pool.until(work.cancel), draft.task.id, script, finish=not draft.playing)
        except SiloError as error:
            work.post(Topic.NOTHING, partial(self._on_draft_failed, draft, error))
        else:
            work.post(Topic.RUNS, partial(self._show_draft, draft, recording))

    def _on_draft_failed(self, draft: Draft, error: SiloError) -> None:
        is_new_call = draft.previous is not None and len(draft.script.calls) > len(draft.previous.steps)
        if isinstance(error, WorkerLost) and draft.playing and is_new_call:
            draft.undo()  # Or every later call would wait on it too.
        if is_new_call or not (self.focus and self.focus.draft is draft):  # Of a broken save, the banner tells.
            self._inbox.tell(error.problem)

    def _show_draft(self, draft: Draft, recording: Recording) -> None:
        if draft.playing and draft.previous and (step := first_divergence(draft.previous, recording)):
            message = f"With today's tools and data, step {step} no longer does what it did."
            self._inbox.tell(Problem("diverged", message, level="warning"))
        focus = Focus(draft.environment.name, draft.task, draft.label, recording)
        if (shown := self.focus) and shown.draft is draft:
            focus.step, focus.today = shown.step if shown.last == focus.last else focus.last, shown.today
        focus.draft, draft.previous = draft, recording
        self.show(focus)

    def replay_focus(self) -> None:
        focus, environment = self.focus, self.environment
        if environment and environment.loading:
            return
        self._replayer.cancel()
        if not (focus and focus.run and environment) or focus.running or focus.gap or environment.load_problem:
            return
        if environment.is_newer_than(focus.run.info.fingerprints):
            pool = environment.pool
            self._replayer.start(lambda work: focus.replay_in(pool.until(work.cancel), work))
        else:
            focus.replay = None

    def _show_run(self, focus: Focus, summary: RunSummary) -> None:
        self.show(focus)
        if not self._runs.listed and is_listed(summary.run_id):
            self._runs.take({summary.run_id: summary})

    def _grade_focus(self) -> None:
        self._grader.cancel()
        if (focus := self.focus) and (environment := self.environment):
            pool = environment.pool
            self._grader.start(lambda work: focus.grade_in(pool.until(work.cancel), work))

    def _open_newest(self) -> None:
        newest = next((run for run in self._runs.newest_first if (self._project.runs / run.run_id).exists()), None)
        if newest:
            self.open(self._project.runs / newest.run_id)
        else:
            self._folder = self._draft = None
            self.show(None)
