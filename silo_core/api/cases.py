"""`env.cases`: recorded attempts with an expected verdict."""

import builtins
from dataclasses import dataclass
from pathlib import Path

from silo_core.errors import Problem, SiloError
from silo_core.project.agents import agent_label
from silo_core.project.cases import Case, Expectation, case_files, free_case_name, read_case, remove_case
from silo_core.project.layout import project_of
from silo_core.runner.cases import CaseResult, add_case
from silo_core.runner.scripts import task_of
from silo_core.store.index import find_run
from silo_core.store.replays import script_of
from silo_core.store.run import Run
from silo_core.workers.pool import Pool


@dataclass(frozen=True)
class CaseFile:
    """A file in `cases/`: the parsed `case`, or the `problem` that prevented reading it."""

    name: str
    file: Path
    case: Case | None = None
    problem: Problem | None = None


class Cases:
    """Adds, lists and removes an environment's cases. Available as `env.cases`; `env.test` runs them.

    Example:
        >>> [file.name for file in env.cases.list()]
        ['counts-open-tickets', 'ignores-a-refusal', 'ignores-the-age', 'triages-the-queue']
    """

    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def add(self, run: Run | str, expect: Expectation, name: str | None = None, note: str = "") -> CaseResult:
        """Save a run's calls and answer as `cases/<name>.json`, and return the result of testing the new case.

        The case is saved even if today's verifier gives it the wrong verdict.

        Args:
            run: The run, or its id.
            expect: The verdict that the run deserves: "pass" or "fail".
            name: The case's name. By default it is made from the task, the agent and `expect`.
            note: Why the run deserves that verdict.

        Example:
            >>> env.cases.add(run, expect="pass", name="shared-out").status
            'ok'
        """
        if isinstance(run, str):
            run = find_run(project_of(self._environment), run)
        script, task_id = script_of(run.recording), task_of(self._environment, run.info.task_id, run.recording).id
        if run.status == "running":
            raise SiloError("run_in_progress", f"The run {run.id} is in progress. Wait for it to end.")
        if damage := run.unreplayable_reason:
            raise SiloError.of(damage)
        if name is None:
            name = free_case_name(self._environment, [task_id, agent_label(run.info.config.agent_path), expect])
        with Pool(self._environment) as pool:
            return add_case(pool, name, task_id, script, expect, note, run.recording.steps)

    def list(self) -> builtins.list[CaseFile]:
        """Return every case file, including unreadable ones, without running them."""
        return [_read(file) for file in case_files(self._environment)]

    def remove(self, name: str) -> Path:
        """Delete a case, and return the path of the deleted file. The run that it came from is kept.

        Args:
            name: The name of an existing case.

        Example:
            >>> env.cases.remove("ignores-the-age").exists()
            False
        """
        return remove_case(self._environment, name)


def _read(file: Path) -> CaseFile:
    try:
        return CaseFile(file.stem, file, read_case(file))
    except SiloError as error:
        return CaseFile(file.stem, file, problem=error.problem)
