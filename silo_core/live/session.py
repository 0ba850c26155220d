"""Everything that the workbench shows, kept up to date in the background.

A Session belongs to one thread. Other threads only post to its inbox, which that thread drains.
"""

import contextlib
import threading
from functools import partial
from pathlib import Path

from msgspec import UNSET, UnsetType

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.patterns import Paths
from silo_core.live.auditing import LiveAudit
from silo_core.live.draft import Draft
from silo_core.live.environment import LiveEnvironment
from silo_core.live.focus import Focus
from silo_core.live.runs import LiveRuns
from silo_core.live.sweeping import LiveSweep
from silo_core.live.watching import watch_folder
from silo_core.live.work import Inbox, Lane, Topic, Work
from silo_core.project.fingerprints import stamp_of
from silo_core.project.layout import Project
from silo_core.project.models import ModelOptions, is_model
from silo_core.project.scripts import Script
from silo_core.record import formats
from silo_core.record.claims import is_claimed
from silo_core.record.events import Config
from silo_core.record.recording import Recording
from silo_core.record.run import Run
from silo_core.runs.attempts import attempt
from silo_core.runs.index import RunSummary, is_listed, newest_run
from silo_core.runs.replaying import first_divergence
from silo_core.runs.rollouts import run_task
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost

# Backups and logs. Reloading for a log that the environment itself writes would never end.
_NOISE = ("~", ".log", ".tmp", ".bak", ".swp")


class Session:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.inbox = Inbox()
        self.environments: dict[str, LiveEnvironment] = {}
        self.runs = LiveRuns(project, self.inbox, self._on_runs_changed)
        self.audit = LiveAudit(self.inbox)
        self.sweep = LiveSweep(project, self.inbox)
        self.focus: Focus | None = None
        self.focus_problem: Problem | None = None
        """Why the run that was asked for cannot be opened."""
        self.wanted: str | None = None
        """The id of the run that is open, or about to be."""
        self.game: Draft | None = None
        """The game being played by hand. It waits while other runs are looked at."""
        self.launching = False
        self.surveyed = False
        self._stamps: dict[str, object] = {}
        self._stop_launch = threading.Event()
        self._draft: Draft | None = None
        self._watcher, self._reader, self._grader, self._replayer, self._launcher = (Lane(self.inbox) for _ in range(5))

    def start(self, run: Path | None = None) -> None:
        """Begin watching, and open the given run or the newest."""
        newest = None if run else newest_run(self.project)
        if folder := run or (newest and self.project.runs / newest):
            self.open(folder)
        self._watcher.start(self._watch)
        self.runs.start()

    def close(self) -> None:
        self._stop_launch.set()
        self.sweep.stop(wait=True)
        self._launcher.join()  # So that the run in hand is stored as interrupted.
        lanes = [self._watcher, self._reader, self._grader, self._replayer, self.audit.lane, *self.runs.close()]
        for lane in lanes:
            lane.cancel()
        for environment in self.environments.values():
            lanes += environment.close()
        for lane in lanes:
            lane.join()

    @property
    def environment(self) -> LiveEnvironment | None:
        """The environment of what is on screen."""
        return self.environments.get(self.focus.environment) if self.focus else None

    @property
    def bookkeeping(self) -> Paths:
        return environment.bookkeeping if (environment := self.environment) else Paths(())

    @property
    def settled(self) -> bool:
        """Whether all that is shown reflects the last save."""
        loading = any(environment.trying_cases for environment in self.environments.values())
        working = (
            any(lane.busy for lane in (self._reader, self._grader, self._replayer, self.audit.lane))
            or self.launching
            or self.sweep.running
            or self.runs.regrading
        )
        return self.surveyed and self.runs.listed and not (loading or working)

    def open(self, folder: Path) -> None:
        self.wanted, self._draft = folder.name, None
        self._reader.start(partial(self._read, folder))

    def open_draft(self, draft: Draft) -> None:
        """Follow its script in today's environment, and show that. Call it again after changing the script."""
        if environment := self.environments.get(draft.environment.name):
            self.wanted, self._draft = None, draft
            self.game = draft if draft.playing else self.game
            self._reader.start(partial(self._follow, draft, draft.script, environment.pool))

    def end_game(self, stored: Run | None = None) -> None:
        game, self.game = self.game, None
        parent = self.project.runs / game.parent.run_id if game and game.parent else None
        if folder := stored.path if stored else parent:
            self.open(folder)
        else:
            self._open_newest()

    def go_to(self, step: int) -> None:
        if self.focus:
            self.focus.step = max(0, min(step, self.focus.last))
            self.inbox.post(Topic.STEP)

    def launch(self, environment: LiveEnvironment, task_id: str, agent: str) -> None:
        """Run an agent, and open its run as soon as it starts."""
        if self.launching:
            raise SiloError("busy", "A run is in progress. Wait for it, or stop it with x.")
        self.launching, self._stop_launch = True, threading.Event()
        self._launcher.start(partial(self._launch, environment.path, task_id, agent, self._stop_launch))
        self.inbox.post(Topic.RUNS)

    def stop_launch(self) -> None:
        self._stop_launch.set()

    def show(self, focus: Focus | None, problem: Problem | None = None) -> None:
        self.focus, self.focus_problem = focus, problem
        self._grade_focus()
        self._replay_focus()
        self.inbox.post(Topic.TRACE | Topic.STEP | Topic.GRADE)

    def _launch(self, environment: Path, task_id: str, agent: str, stop: threading.Event, work: Work) -> None:
        def on_start(folder: Path) -> None:
            work.post(Topic.RUNS, partial(self.open, folder))

        try:
            config = Config(agent_path=agent, model=self._model_options(agent))
            list(run_task(environment, task_id, config, cancel=stop, on_start=on_start))
        finally:
            work.assign(Topic.RUNS, self, launching=False)

    def _model_options(self, agent: str) -> ModelOptions | UnsetType:
        """As for the model's last run: without its base URL, the same name would mean another server."""
        for summary in self.runs.newest_first:
            if summary.agent == agent and is_model(agent):
                return Run(self.project.runs / summary.run_id).info.config.model
        return UNSET

    def _read(self, folder: Path, work: Work) -> None:
        while not (folder / formats.INFO).exists() and is_claimed(folder):
            if work.cancel.wait(0.01):
                return
        try:
            focus = Focus.of(run := Run(folder))
        except SiloError as error:
            if folder.exists():
                work.post(Topic.NOTHING, partial(self.show, None, error.problem))
            else:
                work.post(Topic.RUNS, self._open_newest)
            return
        with contextlib.suppress(SiloError):
            run.recording.world()  # Parsed here, so that the screen's thread need not.
        work.post(Topic.RUNS, partial(self._show_run, focus, RunSummary.of(run)))
        while focus.running and not work.cancel.wait(0.05):
            with contextlib.suppress(SiloError):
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
            self.inbox.tell(error.problem)

    def _show_draft(self, draft: Draft, recording: Recording) -> None:
        if draft.playing and draft.previous and (step := first_divergence(draft.previous, recording)):
            message = f"With today's tools and data, step {step} no longer does what it did."
            self.inbox.tell(Problem("diverged", message, level="warning"))
        focus = Focus(draft.environment.name, draft.task, draft.label, recording)
        if (shown := self.focus) and shown.draft is draft:
            focus.step, focus.today = shown.step if shown.last == focus.last else focus.last, shown.today
        focus.draft, draft.previous = draft, recording
        self.show(focus)

    def _replay_focus(self) -> None:
        focus, environment = self.focus, self.environment
        if environment and environment.loading:
            return
        self._replayer.cancel()
        if not (focus and focus.run and environment) or focus.running or environment.load_problem:
            return
        if environment.is_newer_than(focus.run.info.fingerprints):
            pool = environment.pool
            self._replayer.start(lambda work: focus.replay_in(pool.until(work.cancel), work))
        else:
            focus.replay = None

    def _show_run(self, focus: Focus, summary: RunSummary) -> None:
        self.show(focus)
        if not self.runs.listed and is_listed(summary.run_id):
            self.runs.take({summary.run_id: summary})

    def _grade_focus(self) -> None:
        self._grader.cancel()
        if (focus := self.focus) and (environment := self.environment):
            pool = environment.pool
            self._grader.start(lambda work: focus.grade_in(pool.until(work.cancel), work))

    def _open_newest(self) -> None:
        newest = next((run for run in self.runs.newest_first if (self.project.runs / run.run_id).exists()), None)
        if newest:
            self.open(self.project.runs / newest.run_id)
        else:
            self.wanted = self._draft = None
            self.show(None)

    def _on_runs_changed(self) -> None:
        if self.runs.listed:
            self.sweep.notice(self.runs.newest_first)
        shown = self.focus.run if self.focus else None
        if shown and shown.id == self.wanted and not shown.path.exists():
            self.inbox.tell(Problem("run_deleted", f"The run {shown.id} was deleted.", level="info"))
            self._open_newest()
        elif not (self.wanted or self.focus or self._draft) and self.runs.newest_first:
            self._open_newest()
        for environment in self.environments.values():
            if not (environment.load_problem or environment.is_typescript):
                self.runs.regrade(environment)

    def _watch(self, work: Work) -> None:
        work.post(Topic.ENVIRONMENTS, partial(self._take_survey, self._survey()))
        for paths in watch_folder(self.project.environments, work.cancel, recursive=True):
            if paths is None or paths:
                work.post(Topic.ENVIRONMENTS, partial(self._take_survey, self._survey()))

    def _survey(self) -> dict[str, object]:
        stamps: dict[str, object] = {}
        for name in self.project.environment_names():
            try:
                stamps[name] = [entry for entry in stamp_of(self.project.environments / name) if _counts(entry[0])]
            except OSError:
                stamps[name] = None  # A file went while it was being looked at, and that event is still to come.
        return stamps

    def _take_survey(self, stamps: dict[str, object]) -> None:
        for name in self.environments.keys() - stamps.keys():
            if self.audit.environment is self.environments[name]:
                self.audit.stop()
            self.environments.pop(name).close()
            self.runs.forget_grades(name)
            if self.focus and self.focus.environment == name:
                self.focus.today = None
        saved = [name for name, stamp in stamps.items() if name not in self.environments or stamp != self._stamps[name]]
        self.environments = {
            name: self.environments.get(name)
            or LiveEnvironment(self.project.environments / name, self.inbox, self._replay_focus)
            for name in stamps
        }
        self._stamps, self.surveyed = stamps, True
        for name in saved:
            self._reload(self.environments[name])

    def _reload(self, environment: LiveEnvironment) -> None:
        environment.reload()
        self.audit.after_save(environment)
        if self._draft and self._draft.environment == environment.path:
            self.open_draft(self._draft)
        elif environment is self.environment:
            self._grade_focus()
        self.runs.regrade(environment, self.focus.task.id if self.focus else None)


def _counts(file: Path) -> bool:
    return not file.name.endswith(_NOISE)
