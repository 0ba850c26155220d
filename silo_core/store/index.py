"""Listing and finding runs. The run folders are the source of truth, and the SQLite file is only a cache."""

import os
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from silo_core.errors import SiloError, did_you_mean
from silo_core.jsondata.values import encode
from silo_core.project.fingerprints import Fingerprints
from silo_core.project.layout import Project
from silo_core.project.renames import renames_stamp
from silo_core.scoring.grade import NOT_JUDGED, Verdict, has_failed
from silo_core.store import formats
from silo_core.store.cache import WRITE_BATCH_SIZE, Cache, Row
from silo_core.store.crashes import ToolFault
from silo_core.store.events import SweepTrial
from silo_core.store.formats import ReplayOf
from silo_core.store.run import Run, Status
from silo_core.store.run_locks import is_locked

# Increase the number whenever RunSummary's fields change.
_CACHE = "runs-9"
_REPEATED_FIELDS = ("environment", "task_id", "agent", "termination_reason", "fingerprints", "failed_checks")
_repeated_values = attrgetter(*_REPEATED_FIELDS)

AUDIT_PREFIX = "audit_"
"""Audit runs can be opened by id, but are left out of lists and pass rates."""


class Today(Struct, frozen=True, gc=False):
    """A run's grade from today's verifier. Both are None if it cannot be re-graded."""

    verdict: Verdict | None
    reward: float | None


class RunSummary(Struct, frozen=True, rename="camel", gc=False):
    run_id: str
    status: Status
    environment: str = ""
    task_id: str = ""
    agent: str = ""
    started_at: str = ""
    verdict: Verdict | None = None
    passed: bool = False
    reward: float = 0.0
    termination_reason: str | None = None
    tool_calls: int = 0
    fingerprints: Fingerprints | None = None
    failed_checks: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    sweep: SweepTrial | None = None
    error: str | None = None
    """Why the run's files cannot be read."""
    crashed_after_writing: tuple[int, ...] = ()
    tool_faults: tuple[ToolFault, ...] = ()
    first_crash: tuple[int, str] | None = None
    replay_of: ReplayOf | None = None
    replaced_by: str | None = None
    """The saved replay that has taken this run's place in figures. Only a list of all runs can tell."""
    user_input_tokens: int = 0
    user_output_tokens: int = 0
    user: str = ""
    """Who played the user, unless it was the task's script."""
    not_judged: bool = False
    """Whether the verdict is "error" only because a judgement was missing."""
    imported_verdict: Verdict | UnsetType = UNSET
    """The verdict that the source of an imported run gave it."""
    today: Today | UnsetType = UNSET
    """Set only by a query that needed today's grades."""

    @classmethod
    def of(cls, run: Run) -> "RunSummary":
        info = run.info
        return cls(
            run_id=run.id,
            status=run.status,
            environment=info.environment,
            task_id=info.task_id,
            agent=info.config.agent_path,
            started_at=info.started_at,
            verdict=run.verdict,
            passed=run.passed,
            reward=run.reward,
            termination_reason=run.termination_reason,
            tool_calls=info.tool_call_count,
            fingerprints=info.fingerprints,
            failed_checks=tuple(one.label for one in run.result.checks if has_failed(one)) if run.result else (),
            input_tokens=info.input_tokens or 0,
            output_tokens=info.output_tokens or 0,
            user_input_tokens=info.user_input_tokens or 0,
            user_output_tokens=info.user_output_tokens or 0,
            user=info.config.user or "",
            sweep=info.config.sweep or None,
            error=str(run.problems[0]) if run.problems else None,
            crashed_after_writing=run.crashed_after_writing,
            replay_of=info.replay_of or None,
            tool_faults=tuple(run.tool_faults),
            first_crash=run.first_crash,
            not_judged=run.result is not None and run.result.error_code == NOT_JUDGED,
            imported_verdict=(info.imported.verdict if info.imported else None) or UNSET,
        )

    @property
    def original_id(self) -> str:
        """The id of the run that the agent made: this one's, unless it is a saved replay."""
        return self.replay_of.run_id if self.replay_of else self.run_id

    @property
    def counts(self) -> bool:
        """True if the run's recorded verdict counts in a pass rate."""
        return self.ended_fairly and not self.not_judged

    @property
    def ended_fairly(self) -> bool:
        """True if the run was graded, is not replaced, and met no outage or interruption, which are not its fault."""
        return self.verdict is not None and not (self.replaced_by or self.was_cut_short)

    @property
    def was_cut_short(self) -> bool:
        """True if an outage, a failed user or an interruption ended the run, so that its verdict says nothing."""
        return self.termination_reason in ("provider_error", "user_error", "interrupted")


_decode_summary = msgspec.json.Decoder(RunSummary).decode


def is_listed(name: str) -> bool:
    return not name.startswith((".", AUDIT_PREFIX))


def run_ids(project: Project) -> list[str]:
    """Return the ids of the listed runs, newest first."""
    try:
        with os.scandir(project.runs) as found:
            return sorted((entry.name for entry in found if entry.is_dir() and is_listed(entry.name)), reverse=True)
    except (FileNotFoundError, NotADirectoryError):
        return []


def find_run(project: Project, name: str) -> Run:
    """Open a run by its id, a unique part of its id, its folder's path, or `latest`."""
    project.require()
    for folder in (project.runs / name, project.root / name) if name else ():
        if (folder / formats.INFO).exists():
            return Run(folder.resolve())
    if name == "latest" and (newest := newest_run(project)):
        return Run(project.runs / newest)
    known = run_ids(project)
    matches = [run_id for run_id in known if name and name in run_id]
    if len(matches) == 1:
        return Run(project.runs / matches[0])
    if matches:
        raise SiloError("run_ambiguous", f'"{name}" is part of {len(matches)} run ids. Give more of the id.')
    hint = did_you_mean(name, known[:500]) if name.startswith("run_") else ""
    raise SiloError("run_not_found", f'There is no run "{name}".{hint} To see them all: silo runs list')


def summarise(project: Project, run_id: str) -> RunSummary | None:
    """Read a run's summary. Return None if its folder is gone or the run is still starting."""
    folder = project.runs / run_id
    starting = not (folder / formats.INFO).exists() and (is_locked(folder) or not _has_begun(folder))
    try:
        return None if starting else RunSummary.of(Run(folder))
    except SiloError as error:
        return RunSummary(run_id, "unreadable", error=error.message) if folder.exists() else None


def _has_begun(folder: Path) -> bool:
    """Return False for a folder that is empty, or whose process died while setting it up, before the agent started."""
    try:
        names = os.listdir(folder)
        if formats.INFO in names or formats.RESULT in names or formats.TRACE not in names:
            return bool(names)
        with (folder / formats.TRACE).open("rb") as trace:
            return bool(trace.readline() and trace.readline())
    except OSError:
        return False


def newest_run(project: Project) -> str | None:
    """Return the newest run's id, or None. Usually faster than `run_ids`, which checks and sorts every entry."""
    with suppress(OSError, ValueError):
        newest = max(os.listdir(project.runs))
        if is_listed(newest) and _has_begun(project.runs / newest):
            return newest
    return next((run_id for run_id in run_ids(project) if _has_begun(project.runs / run_id)), None)


def list_runs(project: Project) -> list[RunSummary]:
    """Return a summary of each run, newest first, and update the cache."""
    cache, folder, renames = Cache(project, _CACHE), str(project.runs), renames_stamp(project)
    cached = {run_id: (stamp, row) for run_id, stamp, row in cache.rows()}
    summaries, fresh = [], list[Row]()
    shared: dict[object, dict[str, Any]] = {}
    for run_id in run_ids(project):
        stamp = _stamp(f"{folder}/{run_id}", renames)
        known_stamp, row = cached.pop(run_id, ("", b""))
        summary = _from_row(row) if stamp and stamp == known_stamp else None
        if summary is None and (summary := summarise(project, run_id)) and _is_cacheable(summary):
            fresh.append((run_id, stamp, encode(summary)))
        if summary:
            # Many runs have equal values in these fields. Sharing them saves a third of the list's memory.
            values = _repeated_values(summary)
            if (repeated := shared.get(values)) is None:
                repeated = shared[values] = dict(zip(_REPEATED_FIELDS, values, strict=True))
            summaries.append(msgspec.structs.replace(summary, **repeated))
        if len(fresh) == WRITE_BATCH_SIZE:
            cache.write(fresh)
            fresh.clear()
    if fresh or cached:
        cache.write(fresh, gone=cached)
    return with_replacements(summaries)


def with_replacements(runs: list[RunSummary]) -> list[RunSummary]:
    """Set `replaced_by` in a list of all runs. Of a run and its replays in one environment, only the newest counts."""
    newest: dict[tuple[str, str], str] = {}
    for run in runs:
        if run.replay_of and not run.error:
            key = (run.original_id, run.environment)
            newest[key] = max(newest.get(key, ""), run.run_id)

    def marked(run: RunSummary) -> RunSummary:
        latest = newest.get((run.original_id, run.environment))
        replaced_by = None if latest == run.run_id or run.error else latest
        return run if replaced_by == run.replaced_by else msgspec.structs.replace(run, replaced_by=replaced_by)

    return list(map(marked, runs)) if newest or any(run.replaced_by for run in runs) else runs


def without_replaced(runs: Iterable[RunSummary]) -> list[RunSummary]:
    return [run for run in runs if not run.replaced_by]


def _is_cacheable(summary: RunSummary) -> bool:
    # Runs of the TypeScript Silo have no fingerprints, and nothing is written into its projects.
    return summary.status == "finished" and summary.fingerprints is not None


def _stamp(folder: str, renames: str) -> str:
    """Return a string that changes with run.json, result.json or `renames`, or "" if a file is missing."""
    try:
        info, result = os.stat(f"{folder}/{formats.INFO}"), os.stat(f"{folder}/{formats.RESULT}")
    except OSError:
        return ""
    return f"{info.st_mtime_ns} {info.st_size} {result.st_mtime_ns} {result.st_size}{renames}"


def _from_row(row: bytes) -> RunSummary | None:
    try:
        return _decode_summary(row)
    except (ValueError, TypeError):
        return None
