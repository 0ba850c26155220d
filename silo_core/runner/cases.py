"""Saving attempts as cases, and trying the cases against today's environment."""

import dataclasses
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.values import copy
from silo_core.project.cases import Case, Expectation, case_files, read_as_written, read_case, update_case, write_case
from silo_core.project.renames import stored_task
from silo_core.project.scripts import Script
from silo_core.project.tasks import read_tasks
from silo_core.runner.bad_calls import bad_calls, suggest_renames
from silo_core.runner.current_grades import passing_case_writes
from silo_core.runner.outcomes import Outcome, instruction_changes, outcome_changes
from silo_core.runner.scripts import grade_of, run_script
from silo_core.runner.wording import change_line
from silo_core.scoring.grade import Check, Grade, first_failure, label_with_role, sign_of, without_differences
from silo_core.store.crashes import crash_note
from silo_core.store.failed_calls import describe_bad_call, is_bad_call
from silo_core.store.recording import Recording, Step
from silo_core.workers.pool import Pool


class Baseline(Struct, frozen=True):
    """What a case last produced. Cases from earlier releases have no `instruction` and no `outcomes`."""

    checks: list[Check] = []
    changes: list[Change] = []
    instruction: str | UnsetType = UNSET
    outcomes: list[Outcome] | UnsetType = UNSET

    @classmethod
    def of(cls, recording: Recording) -> "Baseline":
        checks, changes = without_differences(grade_of(recording).checks), diff(recording.world(0), recording.world())
        instruction = recording.start.task.instruction if recording.start else UNSET
        return cls(checks, changes, instruction, list(map(Outcome.of, recording.steps)))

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
    """`broken`: the verdict is wrong or missing, or a call no longer works. `changed`: only the baseline differs."""

    file: Path
    status: Literal["ok", "changed", "broken", "updated"]
    case: Case | None = None
    grade: Grade | None = None
    problem: Problem | None = None
    diff: list[str] = field(default_factory=list)
    crashed_after_writing: tuple[int, ...] = ()
    hint: str = ""
    """A likely reason why it is broken, or why it may fail for the wrong reason."""
    bad_call: str = ""
    """The first call that crashed, is invalid or names no tool, unless the baseline has it so."""
    remedy: str = ""
    """The `renamed` entry that may fix it."""
    needs_force: bool = False
    """Whether only such a call keeps it from being updated."""
    writes: bytes = b""
    """Its packed writes, if it must pass and does. Failing runs are compared with them."""

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def ok(self) -> bool:
        return self.status in ("ok", "updated")

    @property
    def message(self) -> str:
        note = "; ".join(filter(None, [crash_note(self.crashed_after_writing), self.hint]))
        outcome = self._outcome
        if self.bad_call and self.grade and self.case:
            is_plain = self.ok or self.grade.verdict not in (self.case.expect, "error")
            outcome = self.bad_call + (f" It {outcome}." if is_plain else "")
        return f"{outcome} ({note})" if note else outcome

    @property
    def _outcome(self) -> str:
        if (self.problem and not self.bad_call) or not (self.case and self.grade):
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


def add_case(
    pool: Pool,
    name: str,
    task_id: str,
    script: Script,
    expect: Expectation,
    note: str = "",
    made: Sequence[Step] = (),
    reviewed_run: str = "",
) -> CaseResult:
    """Write a case, with what its calls produce today as its baseline. It may be broken, to record a known hole.

    `made` holds the calls as a stored run made them. If one of them no longer works, the case is broken too.
    """
    if expect not in ("pass", "fail"):
        raise SiloError("case_invalid", f'A case expects "pass" or "fail", not "{expect}".')
    recording = run_script(pool, task_id, script)
    baseline = Baseline.of(recording)
    if any(step.problem for step in recording.steps):
        baseline = replace(baseline, outcomes=UNSET)  # Only `force` accepts a crash.
    elif made and bad_calls(recording.steps, outcomes := list(map(Outcome.of, made)), has_changed=False):
        baseline = replace(baseline, outcomes=outcomes)
    case = Case(
        task_id=task_id,
        expect=expect,
        note=note,
        reviewed_run=reviewed_run,
        calls=script.calls,
        output=script.output,
        messages=script.messages,
        termination_reason=script.termination_reason,
        recorded=copy(baseline),
    )
    return _compare(pool, write_case(pool.environment, name, case), case, recording)


def try_cases(pool: Pool, *, update: bool = False, force: bool = False) -> Iterator[CaseResult]:
    """Try every case.

    `update` records baselines again, for the cases that get their expected verdict and whose calls still work.
    `force` waives the second condition.
    """
    with pool.lease():
        pass  # An environment that does not load is one error, not one for each case.
    for file in case_files(pool.environment):
        yield try_case(pool, file, update=update, force=force)


def try_case(pool: Pool, file: Path, *, update: bool = False, force: bool = False) -> CaseResult:
    case = None
    try:
        case = read_case(file)
        try:
            recording = run_script(pool, case.task_id, case.script)
        except SiloError as error:
            if error.code == "task_not_found":
                stored_task(read_tasks(pool.environment), case.task_id, case.instruction)  # This explains it better.
            raise
        result = _compare(pool, file, case, recording, update=update, force=update and force)
        writes = passing_case_writes(pool, recording) if case.expect == "pass" else b""
        return dataclasses.replace(result, writes=writes)
    except SiloError as error:
        return CaseResult(file, "broken", case, problem=error.problem)


def _actor_hint(recording: Recording) -> str:
    """Name the first call in a conversation whose actor has no such tool, since "actor" is easy to leave out."""
    for step in recording.steps if recording.has_user else ():
        if step.is_error and step.output["code"] == "tool_not_found":
            return f'at step {step.number} the {step.actor} has no tool {step.tool}, so check its name and its "actor"'
    return ""


def _read_baseline(file: Path, case: Case, *, update: bool) -> Baseline | None:
    try:
        return None if case.recorded is None else msgspec.convert(case.recorded, Baseline)
    except msgspec.ValidationError as error:
        if update:
            return None
        message = f"The baseline cannot be read ({error}). Record it again with: silo test --update"
        raise SiloError("case_invalid", message, file, 1) from None


def _differences(before: Baseline, now: Baseline, steps: list[Step], unjudged: Container[str]) -> list[str]:
    lines = instruction_changes(before.instruction, now.instruction) if before.instruction and now.instruction else []
    lines += outcome_changes(before.outcomes, steps) if before.outcomes is not UNSET else []
    changed = list(unified_diff(before.lines(unjudged), now.lines(unjudged), n=0, lineterm=""))
    return lines + [f"{text[0]} {text[1:]}" for text in changed[2:] if not text.startswith("@@")]


def _compare(
    pool: Pool, file: Path, case: Case, recording: Recording, *, update: bool = False, force: bool = False
) -> CaseResult:
    grade, now, before = grade_of(recording), Baseline.of(recording), _read_baseline(file, case, update=update)
    # A judgement that is missing now, or was when the baseline was recorded, is no change of behaviour.
    unjudged = {one.label for one in (*now.checks, *(before.checks if before else ())) if one.is_unjudged}
    lines = _differences(before, now, recording.steps, unjudged) if before else []
    outcomes = (before.outcomes or None) if before else None
    is_wrong = grade.verdict != case.expect
    bad = bad_calls(recording.steps, outcomes, has_changed=bool(lines) or is_wrong)
    crash = next((step.problem for step in bad if step.problem), None)
    result = partial(CaseResult, file, case=case, grade=grade, diff=lines)
    result = partial(result, crashed_after_writing=recording.crashed_after_writing)
    if bad and (is_wrong or not force):
        remedy = suggest_renames(pool, recording, bad)
        result = partial(result, bad_call=describe_bad_call(bad[0]), remedy=remedy, needs_force=not is_wrong)
        if not (is_wrong or crash or lines):
            return result("ok")  # With no outcomes recorded, the call may always have been refused.
    if is_wrong or (bad and not force):
        return result("broken", problem=crash or grade.problem, hint=_actor_hint(recording))
    refusal = _first_refusal(recording) if case.expect == "fail" and not (outcomes or bad) else ""
    is_judged_since = unjudged and not any(one.is_unjudged for one in now.checks)
    is_incomplete = before is None or before.outcomes is UNSET or before.instruction is UNSET
    if update and (lines or is_judged_since or is_incomplete or case != read_as_written(file)):
        update_case(file, replace(case, recorded=now))
        return result("updated", hint=refusal)
    return result("changed" if lines else "ok", hint=refusal or _accepted_crash(recording))


def _first_refusal(recording: Recording) -> str:
    step = next(filter(is_bad_call, recording.steps), None)
    return describe_bad_call(step).removesuffix(".") if step else ""


def _accepted_crash(recording: Recording) -> str:
    step = next((step for step in recording.steps if step.problem and not step.changes), None)
    return f"{step.tool} crashes at step {step.number}, as recorded" if step else ""
