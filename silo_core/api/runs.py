"""`silo.runs`: a project's stored runs."""

import builtins
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from msgspec import to_builtins

from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.project.layout import Project
from silo_core.project.tasks import read_tasks
from silo_core.runner.bulk_replay import ReplayReport, replay_many
from silo_core.runner.current_grades import forget_grades
from silo_core.runner.flips import RegradeReport, find_flips
from silo_core.runner.replaying import Replay, replay, store_replay
from silo_core.store.index import RunSummary, find_run, list_runs, without_replaced
from silo_core.store.pruning import delete_runs, prunable
from silo_core.store.run import Run
from silo_core.transcripts.exporting import ExportFormat, export_runs
from silo_core.views.comparison import Comparison, compare
from silo_core.workers.pool import Pool

if TYPE_CHECKING:
    from silo_core.finding.summary import RunsReport


class Runs:
    """Finds, re-grades, replays, imports and exports stored runs. Available as `silo.runs`.

    Example:
        >>> [summary.verdict for summary in silo.runs.list()]
        ['pass']
    """

    def __init__(self, project: Project) -> None:
        self._project = project

    def get(self, run: str) -> Run:
        """Open a stored run.

        Args:
            run: The run's id, a unique part of it, or "latest".

        Example:
            >>> silo.runs.get("latest").id == run.id
            True
        """
        return find_run(self._project, run)

    def list(
        self, *, environment: str | None = None, task: str | None = None, where: str | None = None
    ) -> builtins.list[RunSummary]:
        """Return a summary of each stored run, newest first.

        Args:
            environment: Only runs of this environment.
            task: Only runs of this task.
            where: Only runs that match this query, such as "verdict:fail called:refund". If it needs today's grades,
                each summary has `today`, with `verdict` and `reward`. Its other fields stay as recorded.

        Example:
            >>> [(summary.agent, summary.reward) for summary in silo.runs.list(task="TASK-001")]
            [('triage', 1.0)]
        """
        self._project.require()
        runs = list_runs(self._project)
        runs = [run for run in runs if environment in (None, run.environment) and task in (None, run.task_id)]
        if where is None:
            return runs
        from silo_core.finding.finder import find_runs

        return find_runs(self._project, where, runs)

    def summary(self, *, where: str | None = None, against: str | None = None) -> "RunsReport":
        """Return a sweep's figures for any runs, by today's grades, and their failures grouped by cause.

        Args:
            where: Only runs that match this query.
            against: A second query. Its runs are compared task by task, which sets `against`, `difference` and `moved`.

        Example:
            >>> _ = env.run("TASK-001", agent="idle")
            >>> summary = silo.runs.summary(where="agent:idle", against="agent:triage")
            >>> summary.causes[0].count, summary.difference.pass_rate
            (1, -1.0)
        """
        from silo_core.finding.summary import summarise_runs

        return summarise_runs(self._project, without_replaced(self.list()), "" if where is None else where, against)

    def regrade(self, *, environment: str | None = None, task: str | None = None) -> RegradeReport:
        """Grade stored worlds with today's verifiers, and report the verdicts that flip. No run is rewritten.

        A run whose place a saved replay has taken is left out.

        Args:
            environment: Only runs of this environment.
            task: Only runs of this task.

        Example:
            >>> report = silo.runs.regrade()
            >>> report.graded, report.flipped
            (1, [])
        """
        runs = self.list(environment=environment, task=task)
        if not runs:
            self._require_known(environment, task)
        return find_flips(self._project, without_replaced(runs))

    def replay(self, run: Run | str, *, environment: str | None = None, save: bool = False) -> Replay:
        """Repeat a run's calls with today's tools, and report the first step that differs.

        Args:
            run: The run, or its id.
            environment: The environment to replay in. By default, the run's own.
            save: Store the replay as a new run, available as the result's `saved`. It takes the run's place in figures.

        Example:
            >>> silo.runs.replay(run).diverged
            False
        """
        run = self._run(run)
        recorded, task_id = run.recording, run.info.task_id
        with Pool(self._project.environment(environment or run.info.environment)) as pool:
            replayed = replay(pool, task_id, recorded, run)
            return replace(replayed, saved=store_replay(pool, task_id, recorded, run)) if save else replayed

    def replay_many(
        self,
        *,
        where: str = "",
        environment: str | None = None,
        save: bool = False,
        on_progress: Callable[[int, int], object] = lambda done, total: None,
    ) -> ReplayReport:
        """Replay many runs on every core. Ctrl+C keeps what has finished, and sets the report's `interrupted`.

        The report also has `runs`, `unreplayable` and `up_to_date`.

        Args:
            where: Only runs that match this query. By default, all whose place no replay has taken.
            environment: The environment to replay in. By default, each run's own.
            save: Store each replay as a run, which takes its parent's place in figures. A run that has one on
                today's environment already is skipped.
            on_progress: Called with the number of runs replayed so far, and the total.

        Example:
            >>> [(one.first_divergence, one.now) for one in silo.runs.replay_many(save=True).runs]
            [(None, 'pass')]
            >>> silo.runs.replay_many(save=True).up_to_date
            1
        """
        from silo_core.finding.finder import find_runs

        runs = find_runs(self._project, where, without_replaced(self.list()))
        return replay_many(self._project, runs, environment=environment, save=save, on_progress=on_progress)

    def compare(self, left: Run | str, right: Run | str) -> Comparison:
        """Compare two runs' calls, final worlds and checks, as recorded. Their environment is not needed.

        Args:
            left: A run, or its id.
            right: The run to compare it with, or its id.

        Example:
            >>> other = env.run("TASK-001", agent="round_robin")
            >>> [change.path for change in silo.runs.compare(run, other).changes]
            ['/tickets/TKT-004/assigneeId']
        """
        left, right = self._run(left), self._run(right)
        return compare(left.recording, right.recording, left.grade, right.grade)

    def prune(self, keep: int, *, dry_run: bool = False) -> Sequence[str]:
        """Delete all but the newest runs, and return the deleted ids. Running, unreadable and TypeScript runs are kept.

        Args:
            keep: How many runs to keep. A run and its saved replays count as one, of the run's age.
            dry_run: Return the ids, but delete nothing.

        Example:
            >>> silo.runs.prune(keep=0, dry_run=True) == [run.id]
            True
        """
        self._project.require()
        run_ids = prunable(self._project, keep)
        if not dry_run:
            delete_runs(self._project, run_ids)
        if run_ids and not dry_run:
            from silo_core.finding.activity import forget_activity

            forget_activity(self._project, run_ids)
            forget_grades(self._project, run_ids)
        return run_ids

    def import_file(
        self,
        file: str | os.PathLike[str],
        *,
        environment: str | None = None,
        task: str | None = None,
        agent: str | None = None,
        on_progress: Callable[[int, int], object] = lambda done, total: None,
    ) -> Sequence[Run]:
        """Replay conversations that happened elsewhere, store them as graded runs, and return the runs.

        Args:
            file: OpenAI, Anthropic, TRL or OpenTelemetry messages, an Inspect log, tau-bench or tau2 results, or an
                ATIF trajectory. The form is detected. A relative path starts at the folder that holds `.silo`.
            environment: The environment to replay in. Optional if the project has only one.
            task: The task of the conversations that name none of this environment's.
            agent: The name to store the runs under, so that they count as one agent's.
            on_progress: Called with the number of conversations stored, and the number read so far.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("chat.json").write_text('[{"role": "assistant", "content": "There is 1."}]')
            >>> [run.verdict for run in silo.runs.import_file("chat.json", task="TASK-002")]
            ['pass']
        """
        from silo_core.transcripts.importing import import_transcripts  # Its readers are slow to import.

        home = self._project.environment(environment)
        return import_transcripts(home, self._project.root / file, task, agent, on_progress)

    def export(
        self,
        *runs: Run | str,
        environment: str | None = None,
        task: str | None = None,
        where: str | None = None,
        format: ExportFormat = "openai",
        on_damaged: Callable[[Problem], object] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Yield runs as conversations, each with its tools, reward and verdict.

        A run whose verifier failed, or that has an unjudged check, comes with a RuntimeWarning.

        Args:
            *runs: The runs, or their ids. By default, all that count in pass rates, oldest first.
            environment: If no runs are given, only those of this environment.
            task: If no runs are given, only those of this task.
            where: Only runs that match this query. If it needs today's grades, each conversation has `today`.
            format: The message format: "openai", "anthropic", or "trl" (OpenAI's, with arguments as objects).
            on_damaged: Called with the Problem of each damaged run, which is then skipped.
                Without it, a damaged run raises SiloError.

        Example:
            >>> (conversation,) = silo.runs.export(run)
            >>> conversation["reward"], conversation["messages"][-1]["content"]
            (1.0, 'Assigned 2 tickets.')
        """
        if format not in get_args(ExportFormat):
            raise SiloError("usage", f'There is no format "{format}".{did_you_mean(format, get_args(ExportFormat))}')
        if runs and where is None:
            return export_runs(self._project, map(self._run, runs), format, on_damaged)
        from silo_core.finding.finder import find_exportable, find_runs

        listed = [RunSummary.of(self._run(run)) for run in runs] or self.list(environment=environment, task=task)[::-1]
        if not listed:
            self._require_known(environment, task)
        found = (find_runs if runs else find_exportable)(self._project, where or "", listed)
        today = {summary.run_id: {"today": to_builtins(summary.today)} for summary in found if summary.today}
        conversations = export_runs(self._project, (self.get(one.run_id) for one in found), format, on_damaged)
        return (conversation | today.get(conversation["runId"], {}) for conversation in conversations)

    def _run(self, run: Run | str) -> Run:
        return run if isinstance(run, Run) else self.get(run)

    def _require_known(self, environment: str | None, task: str | None) -> None:
        """Raise for an unknown environment or task, so that a typo does not look like an empty result."""
        names = [environment] if environment else self._project.environment_names()
        known = [task_id for name in names for task_id in read_tasks(self._project.environment(name)).tasks]
        if task is not None and task not in known:
            raise SiloError("task_not_found", f'There is no task "{task}".{did_you_mean(task, known)}')
