"""What the verifiers of the other tasks make of the same edit to their own cases.

Where a task's words leave doubt, this shows what the environment's author holds to be right.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from silo_core.errors import SiloError
from silo_core.jsondata.values import identity
from silo_core.project.cases import Case
from silo_core.project.scripts import Script, ScriptedCall
from silo_core.project.tasks import Task
from silo_core.runner.scripts import grade_of, run_script
from silo_core.workers.pool import Pool

FEWEST_PEERS = 3
"""With fewer verdicts than this, they show no habit."""
_PEERS_ASKED = 6
_PEERS_TRIED = 10
_PEERS_SEEN = 100


class Peer(NamedTuple):
    task: Task
    script: Script


Edit = Callable[[Peer], Script | None]
"""Returns a peer's script with the edit, or None if the edit does not apply to it."""


def adding(calls: Sequence[ScriptedCall], peer: Peer) -> Script | None:
    """Add calls at the end. A conversation is left out, since it would fail for want of consent."""
    return None if peer.task.simulated_user else peer.script.with_added(calls, len(peer.script.calls))


class Peers:
    """For each verifier, one task that has a must-pass case. `pool` runs nothing else."""

    def __init__(self, pool: Pool, tasks: Mapping[str, Task], cases: Sequence[Case]) -> None:
        self._pool = pool
        self._by_verifier: dict[str, Peer] = {}
        for case in cases:
            if case.expect == "pass" and (task := tasks.get(case.task_id)):
                self._by_verifier.setdefault(task.verifier_id, Peer(task, case.script))
        self._outcomes: dict[tuple[str, bytes], tuple[bool, int] | None] = {}

    def pass_with(self, task: Task, edit: Edit) -> list[bool]:
        """Return whether each of a few tasks with other verifiers than this one's still passes after the edit."""
        edited = (
            (peer, edit(peer))
            for key, peer in islice(self._by_verifier.items(), _PEERS_SEEN)
            if key != task.verifier_id
        )
        changed = ((peer, script) for peer, script in edited if script and script != peer.script)
        return list(islice(self._verdicts(islice(changed, _PEERS_TRIED)), _PEERS_ASKED))

    def _verdicts(self, edited: Iterator[tuple[Peer, Script]]) -> Iterator[bool]:
        """A peer shows nothing if its case fails as it is, or if the edit has a call refused."""
        for peer, script in edited:
            before, after = (self._outcome(peer.task.id, one) for one in (peer.script, script))
            if before and after and before[0] and after[1] <= before[1]:
                yield after[0]

    def _outcome(self, task_id: str, script: Script) -> tuple[bool, int] | None:
        """Return whether a script passes and how many of its calls are refused, or None if it cannot be run."""
        if (key := (task_id, identity(script))) not in self._outcomes:
            outcome = None
            with suppress(SiloError):
                recording = run_script(self._pool, task_id, script)
                outcome = grade_of(recording).passed, recording.tool_errors
            self._outcomes[key] = outcome
        return self._outcomes[key]
