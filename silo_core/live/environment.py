"""One environment, as of its last save."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from silo_core.audit.settings import read_settings
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import Json
from silo_core.live.background import BackgroundTask, Inbox, LatestOnlyThread, Topic
from silo_core.project.cases import case_files
from silo_core.project.datasets import dataset_files, read_dataset
from silo_core.project.fingerprints import Fingerprints, fingerprints_of
from silo_core.project.manifest import require_python
from silo_core.project.tasks import TaskFiles, read_tasks
from silo_core.runner.cases import CaseResult, try_cases
from silo_core.workers.jobs import ListTools, ListVerifiers, ToolInfo, VerifierInfo
from silo_core.workers.pool import Pool

ValidationPhase = Literal["structure", "determinism", "types"]

# Validation waits this long after a save, so that re-grading has the processor first.
_YIELD_SECONDS = 0.3
_OPEN_RUN_SECONDS = 0.08  # And the rest of a reload waits this long, for the open run.


class Dataset(NamedTuple):
    file: Path
    stamp: object
    value: Json = None
    problem: Problem | None = None


class LiveEnvironment:
    """While it is broken, what its code last offered is kept, and is stale."""

    def __init__(self, path: Path, inbox: Inbox, on_loaded: Callable[[], None]) -> None:
        self._on_loaded = on_loaded
        self.path = path
        self.name = path.name
        self.pool = Pool(path)
        self.tasks = TaskFiles()
        self.datasets: dict[str, Dataset] = {}
        self.tools: list[ToolInfo] = []
        self.verifiers: list[VerifierInfo] = []
        self.cases: dict[str, CaseResult] = {}
        self.bookkeeping = Paths(())
        """What `audit.json` says is only logs and counters."""
        self.fingerprints: Fingerprints | None = None
        self.load_problem: Problem | None = None
        self.file_problems: list[Problem] = []
        self.is_typescript = False
        self.loading = self.trying_cases = True
        self.reload_ms: float | None = None
        self.saves = 0
        self.findings: dict[ValidationPhase, list[Problem]] = {}
        self.validating: set[ValidationPhase] = set()
        self.thread, self._mypy_thread = LatestOnlyThread(inbox), LatestOnlyThread(inbox)

    @property
    def broken(self) -> Problem | None:
        """The first thing that keeps a save from taking effect."""
        return self.load_problem or next(iter(self.file_problems), None)

    @property
    def problems(self) -> list[Problem]:
        """Errors first. While the environment is broken, findings about an earlier save are left out."""
        phases = [phase for phase in self.findings if not (self.broken and phase in self.validating)]
        found = [self.load_problem, *self.file_problems, *(one for phase in phases for one in self.findings[phase])]
        distinct: dict[object, Problem] = {}
        at_fault = self.load_problem.where if self.load_problem else None
        for one in filter(None, found):
            if one.code == "typecheck" and one.where == at_fault:
                continue  # mypy's word on the line that keeps it from loading says the same again.
            distinct.setdefault((one.file, one.line, one.message), one)
        return sorted(distinct.values(), key=lambda one: one.level != "error")

    @property
    def failing_cases(self) -> list[CaseResult]:
        return [case for case in self.cases.values() if not case.ok]

    def is_newer_than(self, made_with: Fingerprints | None) -> bool:
        """Whether its tools or data have changed since."""
        now = self.fingerprints
        return bool(now and made_with and (now.tools, now.data) != (made_with.tools, made_with.data))

    def reload(self) -> None:
        threading.Thread(target=self.pool.close).start()  # Killing its workers takes as long as loading a new one.
        self.pool, self.loading, self.trying_cases = Pool(self.path), True, True
        self.saves += 1
        self.validating = set(get_args(ValidationPhase))
        self._mypy_thread.start(self._check_types)
        self.thread.start(partial(self._load, self.pool))

    def close(self) -> list[LatestOnlyThread]:
        self.pool.close()
        for thread in (self.thread, self._mypy_thread):
            thread.cancel()
        return [self.thread, self._mypy_thread]

    def _load(self, pool: Pool, work: BackgroundTask) -> None:
        if self.saves > 1 and work.cancel.wait(_OPEN_RUN_SECONDS):
            return
        began = time.perf_counter()
        tasks = read_tasks(self.path)
        work.assign(Topic.ENVIRONMENTS, self, tasks=tasks)
        with suppress(SiloError):  # The audit reports it.
            work.assign(Topic.TRACE, self, bookkeeping=Paths(read_settings(self.path).bookkeeping))
        datasets = {file.stem: _read(file, self.datasets.get(file.stem)) for file in dataset_files(self.path / "data")}
        unreadable = [dataset.problem for dataset in datasets.values() if dataset.problem]
        work.assign(Topic.ENVIRONMENTS, self, datasets=datasets, file_problems=[*tasks.problems, *unreadable])
        pool = pool.until(work.cancel)
        pool.on_slow = lambda problem: work.assign(Topic.ENVIRONMENTS, self, load_problem=problem)
        found: dict[str, object] = {"load_problem": None, "is_typescript": False}
        try:
            with pool.lease() as worker:
                found["verifiers"] = worker.run(ListVerifiers(), "Loading the environment")
                found["tools"] = worker.run(ListTools(), "create_state")
            found["fingerprints"] = fingerprints_of(self.path)
        except SiloError as error:
            if error.code == "environment_typescript":
                found["is_typescript"] = True
            else:
                found["load_problem"] = error.problem
        except OSError as error:
            found["load_problem"] = SiloError.from_os(error).problem
        found["reload_ms"] = (time.perf_counter() - began) * 1000
        work.assign(Topic.ENVIRONMENTS, self, loading=False, **found)
        work.post(Topic.TRACE, self._on_loaded)

        pool.on_slow = None
        cases = self.cases
        with suppress(SiloError):  # While it does not load, the last results stay, as stale.
            cases = {result.name: result for result in try_cases(pool)} if case_files(self.path) else {}
        work.assign(Topic.ENVIRONMENTS, self, cases=cases, trying_cases=False)
        if work.cancel.wait(_YIELD_SECONDS):
            return
        from silo_core.validation.validate import check_determinism, check_environment

        self._validate(work, "structure", lambda: check_environment(pool).findings)
        self._validate(
            work, "determinism", lambda: [] if found["load_problem"] else check_determinism(self.path, work.cancel)
        )

    def _check_types(self, work: BackgroundTask) -> None:
        if not work.cancel.wait(2 * _YIELD_SECONDS):
            from silo_core.validation.typecheck import typecheck

            self._validate(work, "types", lambda: typecheck(self.path, work.cancel))

    def _validate(self, work: BackgroundTask, phase: ValidationPhase, check: Callable[[], list[Problem]]) -> None:
        try:
            require_python(self.path)
            findings = check()
        except (SiloError, OSError):
            findings = []  # Loading meets the same regrade_error, and reports it.

        def take() -> None:
            self.findings[phase] = findings
            self.validating.discard(phase)

        work.post(Topic.ENVIRONMENTS, take)


def _read(file: Path, known: Dataset | None) -> Dataset:
    try:
        stamp = (file, (stat := file.stat()).st_ctime_ns, stat.st_size)
        return known if known and known.stamp == stamp else Dataset(file, stamp, read_dataset(file))
    except OSError as error:
        return Dataset(file, None, problem=SiloError.from_os(error).problem)
    except SiloError as error:
        return Dataset(file, None, problem=error.problem)
