"""Saving attempts as cases, and trying the cases against today's environment."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.values import copy
from silo_core.project.cases import Case, Expectation, case_files, read_case, write_baseline, write_case
from silo_core.project.scripts import Script
from silo_core.runner.scripts import grade_of, run_script
from silo_core.runner.wording import change_line
from silo_core.scoring.grade import Check, Grade, first_failure, label_with_role, sign_of, without_differences
from silo_core.store.crashes import crash_note
from silo_core.store.recording import Recording
from silo_core.workers.pool import Pool


class Baseline(Struct, frozen=True):
    checks: list[Check] = []
    changes: list[Change] = []

    @classmethod
    def of(cls, recording: Recording) -> "Baseline":
        return cls(without_differences(grade_of(recording).checks), diff(recording.world(0), recording.world()))

    def lines(self, without: Container[str] = ()) -> list[str]:
        """Return one line for each check and change. Changes are sorted, since key order is no part of a world."""
        checks = [
            f"check {sign_of(one)} {label_with_role(one)}" + (f": {one.detail}" if one.detail else "")
            for one in self.checks
            if one.label not in without
        ]
        changes = sorted(self.changes, key=lambda change: change.path)
        return [*checks, *(f"world {change_line(change, None)}" for change in changes)]


@dataclass(frozen=True)
class CaseResult:
    """`broken`: the verdict is not the expected one, or there is none. `changed`: only the baseline differs."""

    file: Path
    status: Literal["ok", "changed", "broken", "updated"]
    case: Case | None = None
    grade: Grade | None = None
    problem: Problem | None = None
    diff: list[str] = field(default_factory=list)
    crashed_after_writing: tuple[int, ...] = ()
    hint: str = ""
    """A likely reason why it is broken."""

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def ok(self) -> bool:
        return self.status in ("ok", "updated")

    @property
    def message(self) -> str:
        note = "; ".join(filter(None, [crash_note(self.crashed_after_writing), self.hint]))
        return f"{self._outcome} ({note})" if note else self._outcome

    @property
    def _outcome(self) -> str:
        if self.problem or not (self.case and self.grade):
            return str(self.problem)
        if self.status == "broken":
            failed = first_failure(self.grade)
            return f'must pass, but fails "{failed.label}"' if failed else "must fail, but passes"
        words = {"changed": "its behaviour differs from the baseline", "updated": "baseline recorded"}
        return words.get(self.status, f"{self.case.expect}{'es' if self.case.expect == 'pass' else 's'}, as it must")


@dataclass(frozen=True)
class CaseReport:
    cases: list[CaseResult]

    @property
    def ok(self) -> bool:
        return all(case.ok for case in self.cases)


def add_case(pool: Pool, name: str, task_id: str, script: Script, expect: Expectation, note: str = "") -> CaseResult:
    """Write a case, with what its calls produce today as its baseline. It may be broken, to record a known hole."""
    if expect not in ("pass", "fail"):
        raise SiloError("case_invalid", f'A case expects "pass" or "fail", not "{expect}".')
    recording = run_script(pool, task_id, script)
    case = Case(
        task_id=task_id,
        expect=expect,
        note=note,
        calls=script.calls,
        output=script.output,
        messages=script.messages,
        termination_reason=script.termination_reason,
        recorded=copy(Baseline.of(recording)),
    )
    return _compare(write_case(pool.environment, name, case), case, recording, update=False)


def try_cases(pool: Pool, *, update: bool = False) -> Iterator[CaseResult]:
    """Try every case. `update` records baselines again, but only for cases that get their expected verdict."""
    with pool.lease():
        pass  # An environment that does not load is one error, not one for each case.
    for file in case_files(pool.environment):
        yield try_case(pool, file, update=update)


def try_case(pool: Pool, file: Path, *, update: bool = False) -> CaseResult:
    case = None
    try:
        case = read_case(file)
        return _compare(file, case, run_script(pool, case.task_id, case.script), update=update)
    except SiloError as error:
        return CaseResult(file, "broken", case, problem=error.problem)


def _actor_hint(recording: Recording) -> str:
    """Name the first call in a conversation whose actor has no such tool, since "actor" is easy to leave out."""
    for step in recording.steps if recording.has_user else ():
        if step.is_error and step.output["code"] == "tool_not_found":
            return f'at step {step.number} the {step.actor} has no tool {step.tool}, so check its name and its "actor"'
    return ""


def _compare(file: Path, case: Case, recording: Recording, *, update: bool) -> CaseResult:
    grade, now = grade_of(recording), Baseline.of(recording)
    try:
        before = None if case.recorded is None else msgspec.convert(case.recorded, Baseline)
    except msgspec.ValidationError as error:
        if not update:
            message = f"The baseline cannot be read ({error}). Record it again with: silo test --update"
            raise SiloError("case_invalid", message, file, 1) from None
        before = None
    # A judgement that is missing now, or was when the baseline was recorded, is no change of behaviour.
    unjudged = {one.label for one in (*now.checks, *(before.checks if before else ())) if one.is_unjudged}
    changed = unified_diff(before.lines(unjudged), now.lines(unjudged), n=0, lineterm="") if before else ()
    lines = [f"{text[0]} {text[1:]}" for text in list(changed)[2:] if not text.startswith("@@")]
    crashed = recording.crashed_after_writing
    if grade.verdict != case.expect:
        return CaseResult(file, "broken", case, grade, grade.problem, lines, crashed, _actor_hint(recording))
    is_judged_since = unjudged and not any(one.is_unjudged for one in now.checks)
    if update and (lines or is_judged_since or before is None):
        write_baseline(file, now)
        return CaseResult(file, "updated", case, grade, diff=lines, crashed_after_writing=crashed)
    return CaseResult(file, "changed" if lines else "ok", case, grade, diff=lines, crashed_after_writing=crashed)
