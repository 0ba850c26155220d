"""Starting every task, trying its verifier on that start, and checking that the start is repeatable."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import chain

from msgspec.structs import replace

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.misreadings import Misreading
from silo_core.jsondata.values import KeyPath, decode, pointer
from silo_core.project.tasks import TaskFiles, read_tasks
from silo_core.text import count
from silo_core.validation.grouping import TaskFindings, with_others, with_sentence
from silo_core.workers.fork_server import HASH_SEEDS
from silo_core.workers.fresh import fresh_worker
from silo_core.workers.jobs import GRADING, Job, PlanTries, RepeatStarts, TaskTry, TryPlan, TryResult, TryTasks
from silo_core.workers.pool import Pool
from silo_core.workers.worker import Worker, WorkerLost

OnProgress = Callable[[int, int], object]

# Each is a new process: its hash seed, whether the tasks go in reverse, whether the clock is moved on, and its name.
_REPEATS = (
    (HASH_SEEDS[0], False, False, "in another process"),
    (HASH_SEEDS[1], True, False, "in another process, with the tasks in another order"),
    (HASH_SEEDS[2], False, True, "in another process, with the clock moved on"),
)
_ROUNDS = 1 + len(_REPEATS)
_REMEDY = (
    "Make it depend only on the state and the task: use the world's date instead of the clock, "
    "random.Random(task.id), sorted() on sets, and keep nothing between calls."
)
# How often one function may hang or kill a worker before it is no longer tried. Every hang is a long wait.
_MOST_LOSSES = {"stalled": 5, "crashed": 25}
_FIELDS_REPORTED = 20
_BATCHED_FROM = 100


def check_starts(
    pool: Pool,
    earlier: Sequence[Problem] = (),
    on_progress: OnProgress | None = None,
    only: Container[str] | None = None,
) -> list[Problem]:
    """Try every task. `earlier` holds the other stages' findings, so that no task is blamed for the base world.

    An environment that makes no world gives no second finding here. With `only`, just those tasks are tried.
    """
    codes = {problem.code for problem in earlier}
    if codes & _MOST_LOSSES.keys():
        return []
    try:
        plan = pool.run(PlanTries(), "create_state")
    except SiloError as error:
        return [] if any(problem.level == "error" for problem in earlier) else [error.problem]
    if only is not None:
        plan = replace(plan, tries=[one for one in plan.tries if one.task_id is None or one.task_id in only])
    return _Check(pool, plan, on_progress).run(repeat=not codes & {"state_shared", "state_nondeterministic"})


class _Check:
    def __init__(self, pool: Pool, plan: TryPlan, on_progress: OnProgress | None) -> None:
        self._pool, self._plan, self._on_progress = pool, plan, on_progress
        self._by_task = TaskFindings()
        self._general: set[Problem] = set()
        self._misread: dict[str, dict[str, tuple[Misreading, KeyPath]]] = {}  # By field, then by task.
        self._hashes: dict[str, bytes] = {}  # The starts that may vary, and have been the same so far.
        self._losses: Counter[tuple[str | None, str]] = Counter()
        self._total = sum(one.task_id is not None for one in plan.tries)
        self._rounds_done = 0

    def run(self, repeat: bool) -> list[Problem]:
        self._advance(0)
        for one, result in self._results(self._pool.lease, partial(TryTasks, repeat=repeat), self._plan.tries):
            self._take_first(one.task_id, result)
        for number, (seed, reverse, later, when) in enumerate(_REPEATS, 1):
            tries = [TaskTry(task_id, None) for task_id in (reversed(self._hashes) if reverse else self._hashes)]
            open_worker = partial(fresh_worker, self._pool.environment, seed, self._pool.is_cancelled)
            for one, result in self._results(open_worker, partial(RepeatStarts, later=later), tries):
                is_same = self._compare(one.task_id or "", result, when)
                self._advance(1 if is_same else _ROUNDS - number)
        self._advance(self._total * _ROUNDS - self._rounds_done)  # Those that were given up.
        return [*self._general, *self._by_task.findings(self._located), *self._misreadings()]

    def _advance(self, rounds: int) -> None:
        self._rounds_done += rounds
        if self._on_progress:
            self._on_progress(self._rounds_done // _ROUNDS, self._total)

    def _take_first(self, task_id: str | None, result: TryResult) -> None:
        for problem in result.problems:
            if task_id is None or problem.code in ("verifier_unimplemented", "judge_missing"):
                self._general.add(problem)
            else:
                self._by_task.add(task_id, problem)
        if task_id is None:
            return
        for found, key_path in result.misread:
            self._misread.setdefault(found.field, {}).setdefault(task_id, (found, key_path))
        if result.again:
            self._hashes[task_id] = result.hashes
            self._compare(task_id, result.again, "a second time")
        self._advance(1 if task_id in self._hashes else _ROUNDS)

    def _compare(self, task_id: str, result: TryResult, when: str) -> bool:
        """Return True if a task started as it did at first. Otherwise report it, and repeat it no more."""
        if not result.problems and result.hashes == self._hashes[task_id]:
            return True
        first = decode(self._hashes.pop(task_id))
        if result.problems:
            cause = result.problems[0]
            message = f"{task_id} started once, but failed {when} ({cause.message}). {_REMEDY}"
            problem = replace(cause, code="task_start_nondeterministic", message=message)
        else:
            now = decode(result.hashes)
            path = min(path for path in first.keys() | now.keys() if first.get(path) != now.get(path))
            remedy = _REMEDY if self._plan.prepare_task[0] else "Give that value in initialChanges."
            message = f"The start of {task_id} differs at {path or '/'} when it is made {when}. {remedy}"
            problem = Problem("task_start_nondeterministic", message, *self._plan.prepare_task)
        self._by_task.add(task_id, problem)
        return False

    def _results(
        self,
        open_worker: Callable[[], AbstractContextManager[Worker]],
        job: Callable[[list[TaskTry]], Job[Iterator[TryResult]]],
        tries: list[TaskTry],
    ) -> Iterator[tuple[TaskTry, TryResult]]:
        """Yield the result of each try. When one hangs or kills its worker, another worker goes on with the rest."""
        while tries:
            done = 0
            try:
                with open_worker() as worker:
                    results = worker.stream(job(tries), "It")
                    worker.batch_replies = len(tries) >= _BATCHED_FROM
                    for result in results:
                        done += 1
                        yield tries[done - 1], result
                return
            except SiloError as error:
                if not (isinstance(error, WorkerLost) and error.timeout_reason and done < len(tries)):
                    self._general.add(with_sentence(error.problem, f"{count(len(tries) - done, 'task')} went untried."))
                    return
                one = tries[done]
                culprit = one.verifier_id if error.timeout_reason == GRADING else None
                problem, tries = self._after_loss(one, culprit, error.problem, tries[done + 1 :])
                yield one, TryResult([problem])

    def _after_loss(
        self, one: TaskTry, verifier_id: str | None, problem: Problem, rest: list[TaskTry]
    ) -> tuple[Problem, list[TaskTry]]:
        """Describe a hang or a crash in a verifier, or in a start if that is None. Return it and the tries to make."""
        if verifier_id is None:
            who, place = f"The start of {one.task_id}", self._plan.prepare_task
        else:
            on_task = f", on the untouched world of {one.task_id}," if one.task_id else ""
            who, place = f"The verifier {verifier_id}{on_task}", self._plan.verifiers[verifier_id]
        file, line = (problem.file, problem.line) if problem.file else place
        problem = replace(problem, message=who + problem.message.removeprefix("It"), file=file, line=line)
        self._losses[verifier_id, problem.code] += 1
        losses = self._losses[verifier_id, problem.code]
        untried = sum(verifier_id in (None, other.verifier_id) for other in rest)
        if losses < _MOST_LOSSES[problem.code] or not untried:
            return problem, rest
        what = verifier_id or "Starting a task"
        message = f"{what} {problem.code} {losses} times, so it was not tried for {count(untried, 'more task')}."
        self._general.add(Problem("tasks_untried", f"{message} Fix that, and validate again.", *place, level="warning"))
        if verifier_id is None:
            return problem, []
        return problem, [TaskTry(other.task_id, None) if other.verifier_id == verifier_id else other for other in rest]

    @cached_property
    def _tasks(self) -> TaskFiles:
        return read_tasks(self._pool.environment)

    def _located(self, task_id: str, problem: Problem) -> Problem:
        """Make sure that a finding leads to its task as well as to the code."""
        file, line = self._tasks.locate(task_id)
        if file is None or problem.file == str(file) or f"({file.name}:{line})" in problem.message:
            return problem
        if problem.file is None:
            return replace(problem, file=str(file), line=line)
        return problem if file.stem == task_id else with_sentence(problem, f"The task is at {file.name}:{line}.")

    def _misreadings(self) -> Iterator[Problem]:
        fields = list(self._misread.values())
        for number, tasks in enumerate(fields[:_FIELDS_REPORTED], 1):
            task_id, (found, key_path) = next(iter(tasks.items()))
            file, line = self._tasks.locate(task_id, *key_path)
            message = f"In the initialChanges of {task_id}, {pointer(found.key_path)} {found.explanation}"
            others = dict.fromkeys(chain(tasks, *(fields[number:] if number == _FIELDS_REPORTED else ())))
            problem = Problem("value_misread", message, str(file) if file else None, line, level="warning")
            yield with_others(problem, list(others)[1:])
