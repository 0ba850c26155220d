"""Probe for nondeterminism: the same calls must give the same outputs, worlds and grades."""

from collections.abc import Callable, Sequence
from functools import partial

from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.task_auditor import TaskAuditor
from silo_core.errors import SiloError
from silo_core.jsondata.patch import diff
from silo_core.project.scripts import Script
from silo_core.runner.replaying import first_divergence
from silo_core.runner.scripts import grade_of, run_script
from silo_core.scoring.grade import role_of
from silo_core.store.recording import Recording
from silo_core.workers.fork_server import HASH_SEEDS
from silo_core.workers.fresh import run_in_new_process
from silo_core.workers.jobs import RunScript
from silo_core.workers.pool import Pool


def _run_later(pool: Pool, task_id: str, script: Script) -> Recording:
    job = RunScript(task_id, script, later=True)
    return run_in_new_process(pool.environment, HASH_SEEDS[0], job, "A call or its verifier", pool.is_cancelled)


def is_repeatable(auditor: TaskAuditor, attempt: Attempt, other_pools: Sequence[Pool]) -> bool:
    """Return True if an attempt repeats exactly. Otherwise report the first difference and return False.

    It is run again in the same process, under other hash seeds (`other_pools`), and with the clock advanced.
    """
    variants: list[tuple[str, Callable[[str, Script], Recording]]] = [
        ("a second time", partial(run_script, auditor.pool)),
        *(("in another process", partial(run_script, pool)) for pool in other_pools),
        ("with the clock moved on", partial(_run_later, auditor.pool)),
    ]
    for where, run in variants:
        try:
            again = run(auditor.task_id, attempt.script)
        except SiloError as error:
            message = f"“{attempt.title}” cannot be run {where}: {error.message}"
            auditor.report(FindingKey("nondeterministic"), message, attempt)
            return False
        if difference := _difference(attempt.recording, again):
            tool, what = difference
            auditor.report(FindingKey("nondeterministic", tool), f"In “{attempt.title}”, {what} {where}.", attempt)
            return False
    return True


def _difference(first: Recording, again: Recording) -> tuple[str | None, str] | None:
    """Return (tool, description) for the first difference between two recordings, or None."""
    if changes := diff(first.world(0), again.world(0)):
        return None, f"the initial world differs at {changes[0].path}"
    if number := first_divergence(first, again):
        was, now = first.steps[number - 1], again.steps[number - 1]
        what = "gives another result" if diff(was.output, now.output) else "changes the world in another way"
        return was.tool, f"step {number}, {was.tool}, {what}"
    # Details are ignored, because they may list a set in any order. The checks and their results must be the same.
    before, after = ({(one.label, one.passed, role_of(one)) for one in grade_of(r).checks} for r in (first, again))
    if before != after or grade_of(first).verdict != grade_of(again).verdict:
        label = min((label for label, _, _ in before ^ after), default="")
        return None, f"the check “{label}” comes out differently" if label else "the verdict differs"
    return None
