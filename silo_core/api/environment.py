"""One environment, from Python."""

import os
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from silo_core.api.cases import Cases
from silo_core.api.code import Tools, Verifiers
from silo_core.api.data import Datasets
from silo_core.api.tasks import Tasks
from silo_core.jsondata.values import ABSENT
from silo_core.project.fingerprints import stamp_of
from silo_core.project.layout import project_of
from silo_core.project.models import ModelOptions, is_model
from silo_core.runner.cases import CaseReport, try_cases
from silo_core.runner.launching import run_task
from silo_core.store.events import Config
from silo_core.store.run import Run
from silo_core.workers.pool import Pool

if TYPE_CHECKING:
    from silo_core.audit.findings import AuditReport, FindingKind, Progress
    from silo_core.episode.episode import Episode
    from silo_core.episode.loading import LoadedEnvironment
    from silo_core.evaluation.report import EvalReport
    from silo_core.validation.report import Report

_DEFAULTS = Config()


class Environment:
    """Get one from `Silo.environments`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self.data = Datasets(path)
        self.tasks = Tasks(path)
        self.tools = Tools(path)
        self.verifiers = Verifiers(path)
        self.cases = Cases(path)
        self._loaded: tuple[object, LoadedEnvironment] | None = None

    def __repr__(self) -> str:
        return f"<Environment {self.name}>"

    def validate(self) -> "Report":
        """Everything that can be found wrong in one pass. Only errors make `ok` false."""
        from silo_core.validation.validate import validate_environment

        return validate_environment(self.path)

    def test(self, *, update: bool = False) -> CaseReport:
        """Try every case. `update` records baselines again, but never for a case whose verdict is wrong."""
        with Pool(self.path) as pool:
            return CaseReport(list(try_cases(pool, update=update)))

    def audit(
        self,
        *tasks: str,
        strict: bool = False,
        from_runs: bool = False,
        on_progress: "Callable[[Progress], None]" = lambda _: None,
    ) -> "AuditReport":
        """Try to fool the verifiers of these tasks, or of all. Errors make `ok` false; with `strict`, warnings too."""
        from silo_core.audit.report import audit_environment

        return audit_environment(self.path, tasks, strict=strict, from_runs=from_runs, on_progress=on_progress)

    def accept(
        self, task: str, kind: "FindingKind", reason: str, *, tool: str | None = None, argument: str | None = None
    ) -> Path:
        """Accept a kind of audit finding for a task, in `audit.json`: for one tool and argument, or for any."""
        from silo_core.audit.findings import FindingKey
        from silo_core.audit.settings import accept

        return accept(self.path, self.tasks.get(task).id, [FindingKey(kind, tool, argument)], reason)

    def run(
        self,
        task: str,
        agent: str | os.PathLike[str],
        *,
        max_tool_calls: int = _DEFAULTS.max_tool_calls,
        timeout_ms: int = _DEFAULTS.timeout_ms,
        model: ModelOptions | None = None,
    ) -> Run:
        """Run an agent in a worker, and store the run. A relative path starts at the folder that holds `.silo`."""
        (run,) = self.run_many(task, agent, 1, max_tool_calls=max_tool_calls, timeout_ms=timeout_ms, model=model)
        return run

    def run_many(
        self,
        task: str,
        agent: str | os.PathLike[str],
        runs: int,
        *,
        max_tool_calls: int = _DEFAULTS.max_tool_calls,
        timeout_ms: int = _DEFAULTS.timeout_ms,
        model: ModelOptions | None = None,
        ahead: bool = False,
    ) -> Generator[Run, None, None]:
        """Like `run`, several times over. Each run is made when it is asked for, or with `ahead`, sooner."""
        options = (model or ModelOptions()) if is_model(name := os.fspath(agent)) else ABSENT
        return run_task(self.path, task, Config(max_tool_calls, timeout_ms, name, options), runs, ahead=ahead)

    def eval(
        self,
        *agents: str | os.PathLike[str],
        tasks: Sequence[str] = (),
        runs: int = 1,
        max_tool_calls: int = _DEFAULTS.max_tool_calls,
        timeout_ms: int = _DEFAULTS.timeout_ms,
        model: ModelOptions | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "EvalReport":
        """Run each agent `runs` times on these tasks, or on all. Ctrl+C gives a report on what has finished."""
        from silo_core.evaluation.sweep import plan_sweep, run_sweep

        names = [os.fspath(agent) for agent in agents]
        plan = plan_sweep(self.path, names, tasks, runs, max_tool_calls, timeout_ms, model or ModelOptions())
        return run_sweep(project_of(self.path), plan, workers=workers, scheduler=scheduler, on_progress=on_progress)

    def episode(self, task: str) -> "Episode":
        """A fresh world in this process, with no limits. It stores nothing unless it is saved."""
        from silo_core.episode.episode import Episode
        from silo_core.episode.loading import LoadedEnvironment

        stamp = stamp_of(self.path)
        if self._loaded is None or self._loaded[0] != stamp:
            self._loaded = stamp, LoadedEnvironment(self.path)
        loaded = self._loaded[1]
        return Episode(loaded, loaded.tasks.get(task))
