"""An environment's audit. No model is involved, and the same files give the same result."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import reduce
from itertools import count
from pathlib import Path

from silo_core.audit.accepted_calls import AcceptedCalls, find_accepted_calls
from silo_core.audit.findings import Attempt, FindingKey, Progress, TaskAudit, grouped
from silo_core.audit.probes.repeatability import is_repeatable
from silo_core.audit.probes.right_calls import probe_order, probe_reads
from silo_core.audit.probes.wrong_answers import probe_answer
from silo_core.audit.probes.wrong_calls import probe_collateral, probe_partial, probe_values
from silo_core.audit.settings import FILE, read_settings
from silo_core.audit.task_auditor import ProbingStopped, Reference, TaskAuditor
from silo_core.errors import SiloError
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import identity
from silo_core.project.cases import case_files, read_case
from silo_core.project.layout import project_of
from silo_core.project.scripts import Script
from silo_core.runner.scripts import script_of
from silo_core.scoring.grade import first_failure
from silo_core.store.index import list_runs
from silo_core.store.run import Run
from silo_core.workers.fork_server import HASH_SEEDS, shared_fork_server
from silo_core.workers.jobs import ListTools
from silo_core.workers.pool import Pool

_REFERENCES_PROBED = 4
_RUNS_READ = 200
_MOST_AT_ONCE = 8


class Auditor:
    """Use it in a `with` block. Its workers have fixed hash seeds, or the order of a set could change the result."""

    def __init__(
        self,
        environment: Path,
        *,
        from_runs: bool = False,
        cancel: threading.Event | None = None,
        on_progress: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self._environment = environment
        self._from_runs = from_runs
        self._on_progress = on_progress
        self._settings = read_settings(environment)
        self._bookkeeping = Paths(self._settings.bookkeeping)
        self._cases = {file.stem: read_case(file) for file in case_files(environment)}
        self._accepted_calls: AcceptedCalls | None = None
        self._stack = ExitStack()
        self._finding_calls = threading.Lock()
        self._ended = threading.Event()
        self._cancels = [self._ended, *([cancel] if cancel else [])]
        self._elsewhere = [self._stack.enter_context(self._new_pool(seed)) for seed in HASH_SEEDS[1:]]

    def __enter__(self) -> "Auditor":
        for seed in HASH_SEEDS:
            shared_fork_server(seed)  # So that they warm up side by side.
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._stack.close()

    def audit(self, task_ids: Sequence[str]) -> Iterator[TaskAudit]:
        """Several at a time, given in order."""
        threads = self._stack.enter_context(ThreadPoolExecutor(min(_MOST_AT_ONCE, os.cpu_count() or 1)))
        return threads.map(self._audit, task_ids)

    def _new_pool(self, seed: int) -> Pool:
        return reduce(Pool.until, self._cancels, Pool(self._environment, seed))

    def _audit(self, task_id: str) -> TaskAudit:
        counter = count(1)

        def on_attempt() -> None:
            self._on_progress(Progress(task_id, next(counter)))

        # A worker of its own, so that what one task leaves in a module cannot depend on which ran beside it.
        with self._new_pool(HASH_SEEDS[0]) as pool:
            task = TaskAuditor(pool, task_id, pool.run(ListTools(), "create_state"), self._bookkeeping, on_attempt)
            try:
                self._examine(task)
            except ProbingStopped as reason:
                task.skip(str(reason))
        return self._conclude(task)

    def _examine(self, task: TaskAuditor) -> None:
        if idle := task.make("does nothing", Script()):
            task.audit.idle_reward = idle.grade.reward
            if (idle := task.file(idle, "fail")).grade.passed:
                task.report(
                    FindingKey("idle_passes"), f"Doing nothing passes, and earns {idle.grade.reward:.2f}.", idle
                )
        references = self._references(task)
        if not references and idle and not idle.grade.problem:
            is_repeatable(task, idle, self._elsewhere)
        if len(references) > _REFERENCES_PROBED:
            task.skip(f"Of {len(references)} passing attempts, the first {_REFERENCES_PROBED} were probed.")
        probed = False
        for number, made in enumerate(references):
            if not is_repeatable(task, made, self._elsewhere):
                task.skip(f"Nothing was derived from {made.title}, because it does not repeat.")
            elif number < _REFERENCES_PROBED:
                self._probe(task, Reference(made, self._bookkeeping))
                probed = True
        if probed and self._accepted_calls:
            # A tool that no case calls may be the one that reads the clock.
            tour = task.make("one call of each tool", self._accepted_calls.tour)
            if tour and not tour.grade.problem:
                is_repeatable(task, tour, self._elsewhere)
            _note_checks_that_never_fail(task, references)

    def _references(self, task: TaskAuditor) -> list[Attempt]:
        references: dict[bytes, Attempt] = {}
        cases = {name: case for name, case in self._cases.items() if case.task_id == task.task_id}
        for name, case in cases.items():
            made = task.make(f"case {name}", case.script)
            made = made and task.file(made, case.expect)
            if case.expect == "fail":
                if made and made.grade.passed:
                    task.skip(f"The case {name} must fail, but passes. silo test counts that as broken.")
            elif made and made.grade.passed:
                references.setdefault(identity(case.script), made)
            else:
                message = f"The case {name} must pass, but {_why_not(made)}."
                task.report(FindingKey("reference_fails", None, name), message, made)
                if made and not made.grade.problem:
                    is_repeatable(task, made, self._elsewhere)  # Chance may be why.
        for run_id, script in self._passing_runs(task.task_id) if self._from_runs else ():
            if len(references) > _REFERENCES_PROBED:
                break
            if identity(script) not in references and (made := task.make(run_id, script)) and made.grade.passed:
                references[identity(script)] = task.file(made, "pass")
        if not (references or any(case.expect == "pass" for case in cases.values())):
            how = "Make a passing run (p in the workbench), and keep it with s or: silo case add RUN --expect pass"
            task.report(FindingKey("no_reference"), f"There is no passing attempt to work from. {how}")
        return list(references.values())

    def _passing_runs(self, task_id: str) -> Sequence[tuple[str, Script]]:
        project, wanted = project_of(self._environment), (self._environment.name, task_id, True)
        passing = [run for run in list_runs(project) if (run.environment, run.task_id, run.passed) == wanted]
        scripts = []
        for summary in passing[:_RUNS_READ]:
            with suppress(SiloError):
                scripts.append((summary.run_id, script_of(Run(project.runs / summary.run_id).recording)))
        return scripts

    def _probe(self, task: TaskAuditor, reference: Reference) -> None:
        with self._finding_calls:
            if self._accepted_calls is None:
                examples = [call for case in self._cases.values() for call in case.calls]
                world, tools = reference.recording.world(0), list(task.tools.values())
                self._accepted_calls = find_accepted_calls(
                    task.pool, task.task_id, tools, world, examples, self._bookkeeping
                )
        probe_answer(task, reference)
        probe_partial(task, reference)
        probe_values(task, reference)
        probe_collateral(task, reference, self._accepted_calls)
        probe_reads(task, reference, self._accepted_calls)
        probe_order(task, reference)

    def _conclude(self, task: TaskAuditor) -> TaskAudit:
        audit, open_findings = task.audit, []
        acceptances = [one for one in self._settings.accepted if one.task_id == task.task_id]
        for key, finding in task.found.items():
            if acceptance := next((one for one in acceptances if one.covers(task.task_id, key)), None):
                audit.accepted.append(replace(finding, reason=acceptance.reason))
            else:
                open_findings.append(finding)
        audit.findings = list(grouped(open_findings))
        for one in acceptances:
            if not any(one.covers(task.task_id, key) for key in task.found):
                what = f"{one.kind} {FindingKey(one.kind, one.tool, one.argument)}".strip()
                task.skip(f"{FILE} accepts {what}, which was not found.")
        return audit


def _why_not(made: Attempt | None) -> str:
    if made is None:
        return "one of its calls never returns"
    failed = first_failure(made.grade)
    return f"fails “{failed.label}”" if failed else "cannot be graded"


def _note_checks_that_never_fail(task: TaskAuditor, references: list[Attempt]) -> None:
    failed = {check.label for made in task.audit.attempts for check in made.grade.checks if not check.passed}
    for label in dict.fromkeys(check.label for made in references for check in made.grade.checks):
        if label not in failed:
            message = f"No attempt made “{label}” fail, though the tools may simply forbid it."
            task.report(FindingKey("check_never_fails", None, label), message)
