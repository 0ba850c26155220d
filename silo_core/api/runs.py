"""A project's stored runs, from Python."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.project.layout import Project
from silo_core.project.tasks import read_tasks
from silo_core.runner.flips import RegradeReport, find_flips
from silo_core.runner.replaying import Replay, replay, store_replay
from silo_core.store.index import RunSummary, find_run, list_runs
from silo_core.store.pruning import delete_runs, prunable
from silo_core.store.run import Run
from silo_core.transcripts.exporting import ExportFormat, export_runs
from silo_core.transcripts.importing import import_transcripts
from silo_core.views.comparison import Comparison, compare
from silo_core.workers.pool import Pool


class Runs:
    def __init__(self, project: Project) -> None:
        self._project = project

    def get(self, run: str) -> Run:
        """By id, by a part of the id that only one run has, or `latest`."""
        return find_run(self._project, run)

    def list(self, *, environment: str | None = None, task: str | None = None) -> list[RunSummary]:
        """Newest first."""
        self._project.require()
        runs = list_runs(self._project)
        return [run for run in runs if environment in (None, run.environment) and task in (None, run.task_id)]

    def regrade(self, *, environment: str | None = None, task: str | None = None) -> RegradeReport:
        """Give stored worlds to today's verifiers. What was recorded is never rewritten."""
        runs = self.list(environment=environment, task=task)
        if not runs:
            self._require_known(environment, task)
        return find_flips(self._project, runs)

    def replay(self, run: Run | str, *, environment: str | None = None, save: bool = False) -> Replay:
        """Give a run's calls to today's tools, in its own environment unless another is named."""
        run = self._run(run)
        recorded, task_id = run.recording, run.info.task_id
        with Pool(self._project.environment(environment or run.info.environment)) as pool:
            replayed = replay(pool, task_id, recorded)
            return replace(replayed, saved=store_replay(pool, task_id, recorded, run)) if save else replayed

    def compare(self, left: Run | str, right: Run | str) -> Comparison:
        """Two runs as they were recorded. No environment is needed."""
        left, right = self._run(left), self._run(right)
        return compare(left.recording, right.recording, left.grade, right.grade)

    def prune(self, keep: int, *, dry_run: bool = False) -> Sequence[str]:
        """Delete all but the newest `keep` runs, and give their ids. Running, unreadable and TypeScript runs stay."""
        self._project.require()
        run_ids = prunable(self._project, keep)
        if not dry_run:
            delete_runs(self._project, run_ids)
        return run_ids

    def import_file(
        self, file: str | os.PathLike[str], *, environment: str | None = None, task: str | None = None
    ) -> Sequence[Run]:
        """Replay OpenAI or Anthropic conversations, and store them as runs. `task` is for those that name none."""
        return import_transcripts(self._project.environment(environment), self._project.root / file, task)

    def export(
        self,
        *runs: Run | str,
        environment: str | None = None,
        task: str | None = None,
        format: ExportFormat = "openai",
        on_damaged: Callable[[Problem], object] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """These runs as conversations with their rewards, or else all that count in pass rates, oldest first.

        A damaged run raises, unless there is `on_damaged` to hear why it is left out.
        """
        if format not in get_args(ExportFormat):
            raise SiloError("usage", f'There is no format "{format}".{did_you_mean(format, get_args(ExportFormat))}')
        if not runs and not (listed := self.list(environment=environment, task=task)):
            self._require_known(environment, task)
        chosen = runs or [summary.run_id for summary in reversed(listed) if summary.counts]
        return export_runs(self._project, map(self._run, chosen), format, on_damaged)

    def _run(self, run: Run | str) -> Run:
        return run if isinstance(run, Run) else self.get(run)

    def _require_known(self, environment: str | None, task: str | None) -> None:
        """A mistyped name must not look like a project without flips."""
        names = [environment] if environment else self._project.environment_names()
        known = [task_id for name in names for task_id in read_tasks(self._project.environment(name)).tasks]
        if task is not None and task not in known:
            raise SiloError("task_not_found", f'There is no task "{task}".{did_you_mean(task, known)}')
