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
from silo_core.project.layout import MANIFEST
from silo_core.project.task_format import is_json_lines
from silo_core.project.tasks import read_tasks
from silo_core.runner.cases import try_case
from silo_core.scoring.grade import label_with_role, sign_of
from silo_core.store.crashes import crash_note
from silo_core.text import one_line, visible
from silo_core.workers.pool import Pool

WARNING_PROPERTY = "silo_warning"


class ItemResult(NamedTuple):
    ok: bool
    lines: list[str]
    warning: str = ""
    """Shown in pytest's summary even if the test passes."""


class Test(NamedTuple):
    name: str
    body: Callable[[], ItemResult]
    line: int = 1


class EnvironmentTests:
    """The tests of one environment, which share a worker pool."""

    def __init__(self, folder: Path, strict: bool) -> None:
        self._environment = Environment(folder)
        self._strict = strict
        self._resources = ExitStack()

    @cached_property
    def tests(self) -> dict[Path, list[Test]]:
        """The tests, by the file that they are collected from. Listing them runs no user code."""
        folder, name = self._environment.path, self._environment.name
        tests = {folder / MANIFEST: [Test(f"validate[{name}]", self._validate)]}
        for file in case_files(folder):
            tests[file] = [Test(f"case[{name}-{one_line(file.stem)}]", partial(self._run_case, file))]
        tasks = read_tasks(folder)
        for task_id, entry in tasks.entries.items():
            test = Test(f"audit[{name}-{_name_of(task_id)}]", partial(self._audit, task_id), entry.line)
            tests.setdefault(tasks.files[task_id], []).append(test)
        for one in tasks.invalid:
            file, line = Path(one.problem.file or ""), one.problem.line or 1
            label = f"{file.name}:{line}" if is_json_lines(file.name) else file.stem
            body = partial(ItemResult, False, _problem_lines(one.problem))
            tests.setdefault(file, []).append(Test(f"audit[{name}-{one_line(label)}]", body, line))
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
        lines = [f"{result.name}: {result.message}"] if result.bad_call or not result.problem else []
        lines += _problem_lines(result.problem) if result.problem else []
        lines += [result.remedy] if result.remedy else []
        if result.case and result.case.note:
            lines.append(f"Note: {result.case.note}")
        if result.status == "broken" and result.grade:
            lines += [f"  {sign_of(one)} {label_with_role(one)}  {one.detail}" for one in result.grade.checks]
        if result.diff:
            lines += ["Against the baseline:", *(f"  {line}" for line in result.diff)]
        if result.status == "changed":
            lines.append(f"If the change is intended, run: silo test --env {self._environment.name} --update")
        return ItemResult(result.ok, lines, crash_note(result.crashed_after_writing))

    def _audit(self, task_id: str) -> ItemResult:
        report, lines = self._environment.audit(task_id, strict=self._strict), []
        for finding in report.findings:
            lines.append(f"{finding.level} {finding.kind}: {finding.message}")
            if finding.fix:
                lines.append(f"  fix: {finding.fix}")
            if finding.run_id:
                lines.append(f"  See it with: silo-tui --run {finding.run_id}")
        return ItemResult(report.ok, [*lines, *(f"note: {note}" for task in report.tasks for note in task.skipped)])


def _name_of(task_id: str) -> str:
    """Return the id whole, with escapes for what cannot be printed, so that no two tasks share a test's name."""
    return task_id if task_id.isprintable() else task_id.encode("unicode_escape").decode()


def _problem_lines(problem: Problem) -> list[str]:
    return [f"{problem.level} {problem.code}: {problem}", *(problem.traceback or "").splitlines()]


class SiloFile(pytest.File):
    def __init__(self, *, suite: EnvironmentTests, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suite = suite

    def collect(self) -> Iterator[pytest.Item]:
        for test in self._suite.tests[self.path]:
            yield SiloTest.from_parent(self, name=test.name, body=test.body, line=test.line)


class SiloTest(pytest.Item):
    def __init__(self, *, body: Callable[[], ItemResult], line: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._body, self._line = body, line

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
        return self.path, self._line - 1, self.name
