"""Have a worker walk the tools, and shrink each fault that it finds to the fewest calls."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from silo_core.project.cases import Case
from silo_core.settings import stall_seconds
from silo_core.workers.jobs import CHECKING, Fault, HasInvariants, Move, RepeatMoves, Trying, Walk
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost

_MAX_WORKERS_LOST = 4
_MAX_REPLAYS = 300
_MAX_REPLAYS_OF_A_HANG = 30


@dataclass
class WalkResult:
    first_task_id: str
    """The task under which the notes are shown."""
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def walk_tools(pool: Pool, task_ids: list[str], cases: Iterable[Case]) -> WalkResult:
    """Walk from the tasks' starts. A tool that hangs or kills the worker is left out of the rest of the walk."""
    result, references = WalkResult(task_ids[0]), [(case.task_id, case.calls) for case in cases]
    with_invariants = pool.run(HasInvariants(), "Loading the environment")
    faults: dict[Hashable, Fault] = {}
    avoided: list[str] = []
    made = 0
    for _ in range(_MAX_WORKERS_LOST):
        moves: list[Move] = []
        task_id = task_ids[0]
        try:
            with pool.lease() as worker:
                items = worker.stream(Walk(task_ids, references, avoided, with_invariants), "It")
                worker.batch_replies = True
                for item in items:
                    if isinstance(item, Trying):
                        task_id, moves[item.depth :], made = item.task_id, [Move(item.call)], made + 1
                    elif isinstance(item, Fault):
                        _keep_shorter(faults, item)
                    elif item:
                        result.notes.append(f"The walk found no call that these accept: {', '.join(item)}.")
            break
        except WorkerLost as error:
            if error.timeout_reason == CHECKING or not moves:
                result.notes.append(f"The walk went on without invariants, because one never returned: {error.problem}")
                with_invariants = False
            else:
                _keep_shorter(faults, _fault_that_lost_the_worker(error, task_id, moves))
                avoided = [*avoided, moves[-1].call.tool]
    else:
        result.notes.append("The walk stopped early, because tools keep hanging or ending their process.")
    result.notes.insert(0, f"The walk made {made:,} calls.")
    # A fresh run must show it too, and may blame an earlier call, since the walk checks invariants only now and then.
    confirmed = (fault if fault.lost_worker else _replayed(pool, fault, fault.moves) for fault in faults.values())
    distinct = {fault.identity: fault for fault in confirmed if fault}
    result.faults = [_shrunk(pool, fault) for fault in distinct.values()]
    return result


def _keep_shorter(faults: dict[Hashable, Fault], fault: Fault) -> None:
    faults[fault.identity] = min(faults.get(fault.identity, fault), fault, key=lambda one: len(one.moves))


def _fault_that_lost_the_worker(error: WorkerLost, task_id: str, moves: list[Move]) -> Fault:
    return Fault("tool_crashes", moves[-1].call.tool, f"({error.problem.code})", error.problem, task_id, list(moves))


def _shrunk(pool: Pool, fault: Fault) -> Fault:
    """Leave out ever smaller stretches of the calls, for as long as the same fault remains."""
    replays = _MAX_REPLAYS_OF_A_HANG if fault.lost_worker else _MAX_REPLAYS
    size = len(fault.moves) - 1
    while size and replays:
        for start in range(len(fault.moves) - 1 - size, -1, -(size if size > 3 else 1))[:replays]:
            replays -= 1
            shorter = _replayed(pool, fault, fault.moves[:start] + fault.moves[start + size :])
            if shorter and shorter.identity == fault.identity:
                fault, size = shorter, min(2 * size, len(shorter.moves) - 1)
                break
        else:
            size = size // 2 if size > 4 else size - 1
    return fault


def _replayed(pool: Pool, fault: Fault, moves: list[Move]) -> Fault | None:
    # A hang has been waited for in full once, so a short wait is enough to see it again.
    seconds = stall_seconds() / 10 if fault.lost_worker else None
    try:
        return pool.run(RepeatMoves(fault.task_id, moves, fault.kind == "invariant_broken", seconds), "It")
    except WorkerLost as error:
        return (
            fault.after(fault.task_id, moves)
            if fault.lost_worker and error.problem.code == fault.problem.code
            else None
        )
