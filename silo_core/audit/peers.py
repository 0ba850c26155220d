"""What the verifiers of the other tasks make of some added calls.

Where a task's words leave doubt, this shows what its author holds to be right.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from silo_core.audit.task_text import TaskText
from silo_core.errors import SiloError
from silo_core.jsondata.values import identity
from silo_core.project.cases import Case
from silo_core.project.scripts import Script, ScriptedCall
from silo_core.project.tasks import Task
from silo_core.runner.scripts import grade_of, run_script
from silo_core.workers.pool import Pool

_PEERS_ASKED = 4
_PEERS_TRIED = 8


class Peer(NamedTuple):
    task: Task
    script: Script


class Peers:
    """For each verifier, one task without a user that has a must-pass case."""

    def __init__(self, tasks: Mapping[str, Task], cases: Sequence[Case]) -> None:
        self._by_verifier: dict[str, Peer] = {}
        for case in cases:
            if case.expect == "pass" and (task := tasks.get(case.task_id)) and not task.simulated_user:
                self._by_verifier.setdefault(task.verifier_id, Peer(task, case.script))
        self._verdicts: dict[tuple[str, bytes], bool | None] = {}

    def pass_with(self, pool: Pool, task: Task, calls: Sequence[ScriptedCall]) -> list[bool]:
        """Return whether each of a few other tasks passes with these calls added.

        Only those are asked whose instructions forbid as much as this task's.
        """
        others = (peer for key, peer in self._by_verifier.items() if key != task.verifier_id)
        alike = (peer for peer in others if _forbids(peer.task) == _forbids(task))
        verdicts = self._ask(pool, islice(alike, _PEERS_TRIED), calls)
        return list(islice(verdicts, _PEERS_ASKED))

    def _ask(self, pool: Pool, peers: Iterator[Peer], calls: Sequence[ScriptedCall]) -> Iterator[bool]:
        for peer in peers:
            if (key := (peer.task.id, identity(calls))) not in self._verdicts:
                self._verdicts[key] = _passes_with(pool, peer, calls)
            if (verdict := self._verdicts[key]) is not None:
                yield verdict


def _forbids(task: Task) -> tuple[bool, bool]:
    text = TaskText(task.instruction, "")
    return text.forbids_other_changes, text.counts_undone_writes


def _passes_with(pool: Pool, peer: Peer, calls: Sequence[ScriptedCall]) -> bool | None:
    """Return None if it shows nothing: a call is refused, or the case fails by itself."""
    with suppress(SiloError):
        recording = run_script(pool, peer.task.id, peer.script.with_added(calls, len(peer.script.calls)))
        if not any(step.is_error for step in recording.steps[-len(calls) :]):
            passes = grade_of(recording).passed
            return passes if passes or grade_of(run_script(pool, peer.task.id, peer.script)).passed else None
    return None
