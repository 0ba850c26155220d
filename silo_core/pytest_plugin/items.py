"""An environment's validation, cases and audits as pytest items."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from silo_core.api.environment import Environment
from silo_core.errors import Problem, SiloError
from silo_core.project.cases import case_files
from silo_core.project.layout import MANIFEST, entries
from silo_core.project.tasks import read_tasks
from silo_core.runner.cases import try_case
from silo_core.scoring.grade import label_with_role
from silo_core.store.crashes import crash_note
from silo_core.text import one_line, visible
from silo_core.workers.pool import Pool

WARNING_PROPERTY = "silo_warning"


class ItemResult(NamedTuple):
    ok: bool
    lines: list[str]
    warning: str = ""
    """Shown in pytest's summary even if the test passes."""


class EnvironmentTests:
    """The tests of one environment, which share a worker pool."""

    def __init__(self, folder: Path, strict: bool) -> None:
        self._environment = Environment(folder)
        self._strict = strict
        self._resources = ExitStack()

    @cached_property
    def tests(self) -> dict[Path, tuple[str, Callable[[], ItemResult]]]:
        """The name and body of each test, by the file it is collected from. Listing them runs no user code."""
        folder, name = self._environment.path, self._environment.name
        tests: dict[Path, tuple[str, Callable[[], ItemResult]]] = {}
        tests[folder / MANIFEST] = f"validate[{name}]", self._validate
        for file in case_files(folder):
            tests[file] = f"case[{name}-{one_line(file.stem)}]", partial(self._run_case, file)
        tasks = read_tasks(folder)
        ids = {file: task_id for task_id, file in tasks.files.items()}
        problems = {problem.file: problem for problem in tasks.problems}
        for file in entries(folder / "tasks", ".json"):
            problem, task_id = problems.get(str(file)), ids.get(file, file.stem)
            body = partial(ItemResult, False, _problem_lines(problem)) if problem else partial(self._audit, task_id)
            tests[file] = f"audit[{name}-{one_line(task_id)}]", body
        return tests

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def _pool(self) -> Pool:
        return self._resources.enter_context(Pool(self._environment.path))

    def _validate(self) -> ItemResult:
        report = self._environment.validate()
        return ItemResult(report.ok, [line for finding in report.findings for line in _problem_lines(finding)])

    def _run_case(self, file: Path) -> ItemResult:
        result = try_case(self._pool, file)
        lines = _problem_lines(result.problem) if result.problem else [f"{result.name}: {result.message}"]
        if result.case and result.case.note:
            lines.append(f"Note: {result.case.note}")
        if result.status == "broken" and result.grade:
            lines += [
                f"  {'✓' if one.passed else '✗'} {label_with_role(one)}  {one.detail}" for one in result.grade.checks
            ]
        if result.diff:
            lines += ["Against the baseline:", *(f"  {line}" for line in result.diff)]
        if result.status == "changed":
            lines.append(f"If the change is intended, run: silo test --env {self._environment.name} --update")
        return ItemResult(result.ok, lines, crash_note(result.crashed_after_writing))

    def _audit(self, task_id: str) -> ItemResult:
        report, lines = self._environment.audit(task_id, strict=self._strict), []
        for finding in report.findings:
            lines.append(f"{finding.level} {finding.kind}: {finding.message}")
            if finding.run_id:
                lines.append(f"  See it with: silo-tui --run {finding.run_id}")
        return ItemResult(report.ok, [*lines, *(f"note: {note}" for task in report.tasks for note in task.skipped)])


def _problem_lines(problem: Problem) -> list[str]:
    return [f"{problem.level} {problem.code}: {problem}", *(problem.traceback or "").splitlines()]


class SiloFile(pytest.File):
    def __init__(self, *, suite: EnvironmentTests, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suite = suite

    def collect(self) -> Iterator[pytest.Item]:
        name, body = self._suite.tests[self.path]
        yield SiloTest.from_parent(self, name=name, body=body)


class SiloTest(pytest.Item):
    def __init__(self, *, body: Callable[[], ItemResult], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._body = body

    def runtest(self) -> None:
        try:
            outcome = self._body()
        except SiloError as error:
            outcome = ItemResult(False, _problem_lines(error.problem))
        text = visible("\n".join(outcome.lines))
        if outcome.warning:  # Not a Python warning, which `-W error` would turn into a failure.
            self.user_properties.append((WARNING_PROPERTY, outcome.warning))
        if not outcome.ok:
            pytest.fail(text, pytrace=False)
        self.add_report_section("call", "silo", text)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
