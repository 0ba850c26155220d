"""One environment, reloaded and validated after each save."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from silo_core.audit.settings import read_settings
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import Json
from silo_core.live.background import BackgroundTask, Inbox, LatestOnlyThread, Topic, problem_of
from silo_core.live.watching import file_stamp
from silo_core.project.cases import case_files
from silo_core.project.datasets import dataset_files, read_dataset
from silo_core.project.fingerprints import Fingerprints, fingerprints_of
from silo_core.project.manifest import require_python
from silo_core.project.tasks import TaskFiles, read_tasks
from silo_core.runner.cases import CaseResult, try_cases
from silo_core.views.task_list import TaskList
from silo_core.workers.jobs import ListTools, ListVerifiers, ToolInfo, VerifierInfo
from silo_core.workers.pool import Pool

ValidationPhase = Literal["structure", "determinism", "types", "tasks"]

# After a save the runs are graded first, then the environment is loaded and validated, and mypy comes last.
# These limit how long each waits for the work before it.
_LOAD_WAIT_SECONDS = 0.2
_VALIDATION_WAIT_SECONDS = 1.0
_TASK_GONE = 'Restore it, or list it under "renamed" in the manifest.'


class Dataset(NamedTuple):
    file: Path
    stamp: object
    value: Json = None
    problem: Problem | None = None


class LiveEnvironment:
    """An environment's tasks, data, tools and problems. A broken save keeps the last tools and verifiers."""

    def __init__(self, path: Path, inbox: Inbox, on_loaded: Callable[["LiveEnvironment"], None]) -> None:
        self._on_loaded = on_loaded
        self.path = path
        self.name = path.name
        self.pool = Pool(path)
        self.tasks = TaskFiles()
        self.task_list = TaskList(self.tasks)
        self._old: dict[tuple[str, Fingerprints], bool] = {}
        self.datasets: dict[str, Dataset] = {}
        self.tools: list[ToolInfo] = []
        self.verifiers: list[VerifierInfo] = []
        self.cases: dict[str, CaseResult] = {}
        self.reviews: dict[str, CaseResult] = {}
        """The cases that were made by reviewing a run, by its id."""
        self.bookkeeping = Paths(())
        """The paths that `audit.json` marks as logs and counters."""
        self.fingerprints: Fingerprints | None = None
        self.load_problem: Problem | None = None
        self.file_problems: list[Problem] = []
        self.is_typescript = False
        self.loading = self.trying_cases = True
        self.reload_ms: float | None = None
        self.saves = 0
        self.judgement_changes = 0
        """How often `judgements.jsonl` has changed. That is no save."""
        self._last_full_save = 0
        self._validated_tasks: TaskList | None = None
        """The tasks with which today's code and data last validated without a finding. They need no second try."""
        self._last_save_of_task: dict[str, int] = {}
        self.findings: dict[ValidationPhase, list[Problem]] = {}
        self.validating: set[ValidationPhase] = set()
        self.thread, self._mypy_thread = LatestOnlyThread(inbox), LatestOnlyThread(inbox)
        self._cases_thread = LatestOnlyThread(inbox)

    @property
    def broken(self) -> Problem | None:
        """The first problem that keeps the last save from taking effect, if any."""
        return self.load_problem or next(iter(self.file_problems), None)

    @property
    def can_run(self) -> bool:
        """False if the environment is TypeScript, or its code failed to load."""
        return not (self.load_problem or self.is_typescript)

    @property
    def problems(self) -> list[Problem]:
        """All problems, errors first. While the environment is broken, findings about an earlier save are left out."""
        phases = [phase for phase in self.findings if not (self.broken and phase in self.validating)]
        found = [self.load_problem, *self.file_problems, *(one for phase in phases for one in self.findings[phase])]
        distinct: dict[object, Problem] = {}
        at_fault = self.load_problem.where if self.load_problem else None
        for one in filter(None, found):
            if one.code == "typecheck" and one.where == at_fault:
                continue  # mypy only repeats the load error on this line.
            distinct.setdefault((one.file, one.line, one.message), one)
        return sorted(distinct.values(), key=lambda one: one.level != "error")

    @property
    def failing_cases(self) -> list[CaseResult]:
        return [case for case in self.cases.values() if not case.ok]

    def obstacle(self, task_id: str | None = None) -> Problem | None:
        """Return what keeps the environment's code from running now, or from running this task."""
        if self.load_problem:
            return Problem("environment_broken", f"{self.name} does not load. Fix that first: see Problems.")
        if task_id and self.reload_ms is not None and task_id not in self.tasks.tasks:
            remedy = "Fix the task files first: see Problems." if self.tasks.problems else _TASK_GONE
            return Problem("task_not_found", f'{self.name} has no task "{task_id}" now. {remedy}')
        return None

    def is_newer_than(self, made_with: Fingerprints | None, task_id: str) -> bool:
        """Return True if the tools, the data or the task's start have changed since `made_with` was recorded."""
        if not (self.fingerprints and made_with):
            return False
        if (key := (task_id, made_with)) not in self._old:
            self._old[key] = made_with.is_older_than(self.fingerprints, self.tasks.tasks.get(task_id))
        return self._old[key]

    def last_save_for(self, task_id: str) -> int:
        """Return the number of the last save that may have changed how this task's runs are graded."""
        return max(self._last_full_save, self._last_save_of_task.get(task_id, 0))

    def replace_workers(self, *, only_tasks: bool) -> None:
        """Count a save, and make a new pool, so that work started from now on runs the saved code.

        `only_tasks` says that only tasks or cases were saved, which spares mypy and the runs of the other tasks.
        """
        threading.Thread(target=self.pool.close).start()  # Killing its workers takes as long as loading a new one.
        self.pool, self.loading, self.trying_cases = Pool(self.path), True, True
        self.saves += 1
        self._cases_thread.cancel()
        if not only_tasks:
            self._last_full_save, self._validated_tasks = self.saves, None

    def reload(self, open_run: Sequence[LatestOnlyThread], regrading: LatestOnlyThread) -> None:
        """Load and validate the environment in the background, giving way to the work on the given threads."""
        self.validating |= set(get_args(ValidationPhase)) - {"types"}
        self.thread.start(partial(self._reload, self.pool, open_run, regrading))
        if self._last_full_save == self.saves:
            self.check_types()

    def retry_cases(self) -> None:
        """Try the cases again in the background, and check `judgements.jsonl`, which has changed."""
        self.trying_cases = True
        self._cases_thread.start(partial(self._retry_cases, self.pool))

    def take_case(self, result: CaseResult) -> None:
        """Show a case that was just written, without waiting until all have been tried again."""
        self._set_cases(self.cases | {result.name: result})

    def check_types(self) -> None:
        """Run mypy in the background."""
        self.validating.add("types")
        self._mypy_thread.start(self._check_types)

    def close(self) -> list[LatestOnlyThread]:
        self.pool.close()
        threads = [self.thread, self._mypy_thread, self._cases_thread]
        for thread in threads:
            thread.cancel()
        return threads

    def _reload(
        self, pool: Pool, open_run: Sequence[LatestOnlyThread], regrading: LatestOnlyThread, work: BackgroundTask
    ) -> None:
        if self.saves > 1:  # The first screen needs the first load.
            work.wait_for([*open_run, regrading], _LOAD_WAIT_SECONDS)
        pool = pool.until(work.cancel)
        load_problem, validated_tasks = self._load(pool, work), self._validated_tasks
        self._try_cases(pool, work)
        work.wait_for([*open_run, regrading], _VALIDATION_WAIT_SECONDS)
        from silo_core.validation.validate import check_determinism, check_environment, check_starts

        found = self._validate(work, "structure", lambda: check_environment(pool).findings)
        determinism = partial(check_determinism, self.path, work.cancel)
        skips_determinism = load_problem or validated_tasks is not None
        found = found + self._validate(work, "determinism", lambda: [] if skips_determinism else determinism())
        tasks = TaskList(read_tasks(self.path))
        edited = None if validated_tasks is None else set(tasks.edited_since(validated_tasks))
        with Pool(self.path) as own:  # This can take minutes, so it leaves the loaded workers to the user.
            found += self._validate(work, "tasks", partial(check_starts, own.until(work.cancel), found, only=edited))
        if not (found or load_problem):
            work.post(Topic.NOTHING, partial(self._take_validated_tasks, tasks))

    def _try_cases(self, pool: Pool, work: BackgroundTask) -> None:
        cases = self.cases
        with suppress(SiloError):  # While the environment does not load, the last results stay on screen as stale.
            cases = {result.name: result for result in try_cases(pool)} if case_files(self.path) else {}
        work.post(Topic.ENVIRONMENTS, partial(self._take_cases, cases))

    def _retry_cases(self, pool: Pool, work: BackgroundTask) -> None:
        from silo_core.validation.files import check_judge

        # A burst of judgements cancels this task while it waits, which costs no worker.
        work.cancel.wait(_LOAD_WAIT_SECONDS)
        work.wait_for([self.thread], _VALIDATION_WAIT_SECONDS)
        self._try_cases(pool.until(work.cancel), work)
        work.post(Topic.ENVIRONMENTS, partial(self._take_judge_findings, check_judge(self.path)))

    def _take_judge_findings(self, found: list[Problem]) -> None:
        kept = [one for one in self.findings.get("structure", []) if one.code != "judgement_invalid"]
        self.findings["structure"] = list(dict.fromkeys([*kept, *found]))

    def _load(self, pool: Pool, work: BackgroundTask) -> Problem | None:
        """Read the environment's files and import its code. Return the problem that kept it from loading, if any."""
        began = time.perf_counter()
        tasks, bookkeeping = read_tasks(self.path), self.bookkeeping
        task_list = self.task_list if tasks is self.tasks else TaskList(tasks)
        edited = task_list.edited_since(self.task_list) if self.saves > 1 else []
        with suppress(SiloError):  # The audit reports an invalid audit.json.
            bookkeeping = Paths(read_settings(self.path).bookkeeping)
        work.post(Topic.ENVIRONMENTS | Topic.TRACE, partial(self._take_tasks, task_list, edited, bookkeeping))
        datasets = {file.stem: _read(file, self.datasets.get(file.stem)) for file in dataset_files(self.path / "data")}
        work.post(Topic.ENVIRONMENTS, partial(self._take_datasets, datasets))
        pool.on_slow = lambda problem: work.post(Topic.ENVIRONMENTS, partial(self._take_load_problem, problem))
        verifiers, tools, fingerprints, problem = self.verifiers, self.tools, self.fingerprints, None
        try:
            with pool.lease() as worker:
                verifiers = worker.run(ListVerifiers(), "Loading the environment")
                tools = worker.run(ListTools(), "create_state")
            fingerprints = fingerprints_of(self.path)
        except (SiloError, OSError) as error:
            problem = problem_of(error)
        pool.on_slow, elapsed_ms = None, (time.perf_counter() - began) * 1000
        is_typescript = problem is not None and problem.code == "environment_typescript"
        load_problem = None if is_typescript else problem

        def take() -> None:
            self.verifiers, self.tools, self.fingerprints = verifiers, tools, fingerprints
            self._old = {}
            self.load_problem, self.is_typescript = load_problem, is_typescript
            self.loading, self.reload_ms = False, elapsed_ms
            self._on_loaded(self)

        work.post(Topic.ENVIRONMENTS | Topic.TRACE, take)
        return load_problem

    def _take_tasks(self, task_list: TaskList, edited: list[str], bookkeeping: Paths) -> None:
        self._last_save_of_task |= dict.fromkeys(edited, self.saves)
        self.tasks, self.task_list, self.bookkeeping, self._old = task_list.files, task_list, bookkeeping, {}

    def _take_validated_tasks(self, tasks: TaskList) -> None:
        self._validated_tasks = tasks

    def _take_datasets(self, datasets: dict[str, Dataset]) -> None:
        self.datasets = datasets
        self.file_problems = [*self.tasks.problems, *(one.problem for one in datasets.values() if one.problem)]

    def _take_load_problem(self, problem: Problem) -> None:
        self.load_problem = problem

    def _take_cases(self, cases: dict[str, CaseResult]) -> None:
        self._set_cases(cases)
        self.trying_cases = False

    def _set_cases(self, cases: dict[str, CaseResult]) -> None:
        self.cases = cases
        self.reviews = {one.case.reviewed_run: one for one in cases.values() if one.case and one.case.reviewed_run}

    def _check_types(self, work: BackgroundTask) -> None:
        work.wait_for([self.thread], _VALIDATION_WAIT_SECONDS)
        from silo_core.validation.typecheck import typecheck

        self._validate(work, "types", lambda: typecheck(self.path, work.cancel))

    def _validate(
        self, work: BackgroundTask, phase: ValidationPhase, check: Callable[[], list[Problem]]
    ) -> list[Problem]:
        try:
            require_python(self.path)
            findings = check()
        except (SiloError, OSError):
            findings = []  # Loading hits the same error, and reports it.

        def take() -> None:
            self.findings[phase] = findings
            self.validating.discard(phase)

        work.post(Topic.ENVIRONMENTS, take)
        return findings


def _read(file: Path, known: Dataset | None) -> Dataset:
    try:
        stamp = (file, file_stamp(file))
        return known if known and known.stamp == stamp else Dataset(file, stamp, read_dataset(file))
    except (SiloError, OSError) as error:
        return Dataset(file, None, problem=problem_of(error))
