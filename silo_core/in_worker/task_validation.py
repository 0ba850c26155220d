"""Handlers of the validation jobs that start each task and try its verifier."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from hashlib import blake2b
from typing import Any

from msgspec.structs import replace

from silo_core.authoring.invariants import Invariant
from silo_core.authoring.verifiers import Verifier, takes_context
from silo_core.episode.grading import Ending, first_grade
from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.starting import Start, start_task
from silo_core.episode.tracebacks import source_of
from silo_core.errors import Problem, SiloError
from silo_core.in_worker.context import WorkerContext, advance_clock, handles
from silo_core.in_worker.invariant_validation import base_problems, invariant_problems
from silo_core.in_worker.starts import track_base_world
from silo_core.in_worker.user_validation import user_problems
from silo_core.jsondata.misreadings import Readings, leaves
from silo_core.jsondata.patch import Change
from silo_core.jsondata.values import ABSENT, encode, identity, pointer, split
from silo_core.project.tasks import Task
from silo_core.scoring.grade import NOT_JUDGED
from silo_core.store.events import Config, RunStart
from silo_core.store.recording import Recording
from silo_core.workers.jobs import GRADING, STARTING, PlanTries, RepeatStarts, TaskTry, TryPlan, TryResult, TryTasks
from silo_core.world.sharing import repeated_part, shared_parts

# Past this many changes, a start is hashed by top-level field, so that the host keeps little for each task.
_PATHS_HASHED = 10
_NAMING_THE_TASK = ("task_start_invalid", "task_tool_unknown", "prepare_task_failed")


@handles(PlanTries)
def plan_tries(job: PlanTries, context: WorkerContext) -> TryPlan:
    environment = context.environment
    tasks, tries = environment.tasks.tasks.values(), []
    if not track_base_world(environment).initial_losses:
        named = {task.verifier_id for task in tasks}
        tries = [TaskTry(task.id, task.verifier_id if environment.has_verifier_for(task) else None) for task in tasks]
        # With a context, a verifier may need a real task's params.
        unused = (one for one in environment.verifiers if one.id not in named and not takes_context(one))
        tries += [TaskTry(None, verifier.id) for verifier in unused]
    verifiers = {verifier.id: source_of(verifier) for verifier in environment.verifiers}
    return TryPlan(tries, source_of(environment.prepare_task), verifiers)


@handles(TryTasks)
def try_tasks(job: TryTasks, context: WorkerContext) -> Iterator[TryResult]:
    environment, starter = context.environment, _Starter(context)
    verifiers = {verifier.id: verifier for verifier in reversed(environment.verifiers)}
    for one in job.tries:
        if one.task_id is None:
            verifier = verifiers[one.verifier_id or ""]
            task = Task(verifier.task or verifier.id, verifier.name, verifier.name, verifier.id)
            start, result = Start(None, {}, track_base_world(environment), []), TryResult([])
        else:
            task = environment.tasks.tasks[one.task_id]
            try:
                start = starter.start(task)
            except SiloError as error:
                yield TryResult([_start_problem(task, error.problem)])
                continue
            result = _inspect_start(starter, task, start, job.repeat)
            result.problems.extend(user_problems(environment.tasks, task, start.tools if starter.has_tools else None))
            result.problems.extend(starter.broken_invariants(task) if start.changes else ())
        if one.verifier_id is not None:
            context.set_deadline(timeout_reason=GRADING)
            result.problems.extend(_verifier_problems(environment, verifiers[one.verifier_id], task, start))
        yield result


@handles(RepeatStarts)
def repeat_starts(job: RepeatStarts, context: WorkerContext) -> Iterator[TryResult]:
    if job.later:
        advance_clock()
    starter = _Starter(context)
    for one in job.tries:
        yield starter.repeat(context.environment.tasks.tasks[one.task_id or ""])[1]


class _Starter:
    """Starts tasks. Tools that cannot be bound are reported elsewhere, so it then starts them without any."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self.environment = context.environment
        self.has_tools = True
        try:
            self.environment.usable_tools(self.environment.create_state())
        except SiloError:
            self.has_tools, self.environment = False, copy(self.environment)
            self.environment.usable_tools = lambda state: {}  # type: ignore[method-assign]

    def start(self, task: Task) -> Start:
        self._context.set_deadline(timeout_reason=STARTING)
        return start_task(self.environment, task if self.has_tools else replace(task, allowed_tools=None))

    @cached_property
    def _sound_invariants(self) -> list[Invariant[Any]]:
        """Those that hold in the base world. The others are reported once, and not for each task."""
        broken = base_problems(self.environment)
        return [one for one in self.environment.invariants if one not in broken]

    def broken_invariants(self, task: Task) -> list[Problem]:
        found = invariant_problems(self._sound_invariants, lambda: self.start(task).tracker, f"the start of {task.id}")
        return [problem for _, problem in found]

    def repeat(self, task: Task) -> tuple[Start | None, TryResult]:
        try:
            start = self.start(task)
        except SiloError as error:
            return None, TryResult([error.problem])
        return start, TryResult([], _hashes(start.changes))


def _start_problem(task: Task, problem: Problem) -> Problem:
    if problem.code in _NAMING_THE_TASK:
        return problem
    return replace(problem, message=f"{task.id} cannot start: {problem.message}")


def _inspect_start(starter: _Starter, task: Task, start: Start, repeat: bool) -> TryResult:
    environment, problems, misread = starter.environment, [], []
    loaded = [
        leaf
        for change in (start.changes if task.initial_changes else ())
        if change.value is not ABSENT
        for leaf in leaves(change.value, split(change.path))
    ]
    readings, given = Readings(loaded), set()
    for index, operation in enumerate(task.initial_changes):
        if operation["op"] in ("add", "replace"):
            at = split(operation["path"])
            written = list(leaves(operation["value"], at))
            given |= {value for _, value in written}
            for found in readings.misread(written) if readings else ():
                misread.append((found, ("initialChanges", str(index), "value", *found.key_path[len(at) :])))
    # A patch alone can vary only through a value that State fills in, such as a default made from the clock.
    may_vary = environment.prepare_task or any(value not in given for _, value in loaded)
    if not (repeat and may_vary):
        return TryResult([], misread=misread)
    second, again = starter.repeat(task)
    for key_path, kind in shared_parts(start.state, second.state)[:1] if second and environment.prepare_task else ():
        message = (
            f"prepare_task gives every world of {task.id} the same {kind} at {pointer(key_path)}, "
            "so a run would change the next one's world. Create it in prepare_task, or deep-copy it."
        )
        problems.append(Problem("task_start_shared", message, *source_of(environment.prepare_task)))
    if environment.prepare_task and not problems and (places := repeated_part(start.state)):
        message = (
            "The start of {} has one object at both {} and {}, so a write to one changes the other, "
            "though not in an expected world. Give each place a deep copy."
        ).format(task.id, *map(pointer, places))
        problems.append(Problem("task_start_shared", message, *source_of(environment.prepare_task), level="warning"))
    return TryResult(problems, _hashes(start.changes), again, misread)


def _hashes(changes: list[Change]) -> bytes:
    """Return a JSON object that holds a hash for each changed path. The order of rows and keys does not affect it."""
    parts: dict[str, list[object]] = {}
    for change in sorted(changes, key=lambda change: change.path):
        path = change.path if len(changes) <= _PATHS_HASHED else pointer(split(change.path)[:1])
        parts.setdefault(path, []).append([change.op, change.path, None if change.value is ABSENT else change.value])
    return encode({path: blake2b(identity(part), digest_size=8).hexdigest() for path, part in parts.items()})


def _verifier_problems(
    environment: LoadedEnvironment, verifier: Verifier[object], task: Task, start: Start
) -> Iterator[Problem]:
    recording = Recording(start.tracker.initial)
    sequence, at = recording.stamp()
    recording.add(RunStart(sequence, at, "", environment.name, task, Config(), list(start.tools), "", start.changes))
    grade = first_grade(environment, task, recording, Ending(None, "completed"))
    judge = environment.judgements.judge if grade.uses_judge or any(one.judged for one in grade.checks) else None
    if isinstance(judge, Problem):
        message = f"{verifier.id} has a judged check, so no answer can pass it. {judge.message}"
        yield Problem("judge_missing", message, *source_of(verifier), level="warning")
    if grade.is_unjudged:
        message = (
            f"{verifier.id} lacks a judgement for the untouched world of {task.id}. Validation never asks for one."
        )
        yield Problem(NOT_JUDGED, message, *source_of(verifier), level="info")
    elif problem := grade.problem:
        if problem.code == "verifier_no_required_check" and verifier.task:
            yield problem
        else:
            message = f"{verifier.id} fails on the untouched world of {task.id}: {problem.message}"
            yield replace(problem, message=message)
    if any(check.label.startswith("TODO") for check in grade.checks):
        message = f"The verifier {verifier.id} is still a stub. Replace its TODO check with real ones."
        yield Problem("verifier_unimplemented", message, *source_of(verifier), level="warning")
