"""A seeded random walk of the tools.

Calls drawn evenly would almost never take one row through several stages. So the walk mostly goes on with the rows that
it has just changed, and of the tools that can name a row, prefers those least tried on a row in that condition.
When a row reaches a new condition, the calls that led there are kept, and later walks begin with them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from silo_core.exploring.edges import with_edge_value
from silo_core.exploring.generating import CallGenerator
from silo_core.exploring.rows import RowIndex, RowKey
from silo_core.exploring.trail import Trail
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import identity
from silo_core.project.scripts import ScriptedCall
from silo_core.project.tasks import Task
from silo_core.workers.jobs import Fault, Move, Trying, Walk

_CALLS_IN_A_WALK = 30
_CALLS_FOR_A_TOOL = 300
_FEWEST_CALLS, _MOST_CALLS = 2000, 20_000
_BYTES_COMPARED = 4_000_000_000
_RECENT = 6
_MOVES_BETWEEN_CHECKS = 5
_MAX_STARTS = 24
_STATUS = (("status",), ("state",), ("stage",))


def distinct_starts(tasks: list[Task], are_prepared: bool) -> list[str]:
    """Return a sample of the tasks that start in different ways. With `prepare_task`, any two may."""
    starts: dict[bytes, str] = {}
    for task in tasks:
        start = [task.initial_changes, task.allowed_tools, bool(task.simulated_user), are_prepared and task.id]
        starts.setdefault(identity(start), task.id)
    first, *others = starts.values()
    return [first, *Random(0).sample(others, min(len(others), _MAX_STARTS - 1))]


@dataclass
class _Foothold:
    """A way to bring a row into some condition, from which later walks go on."""

    task_id: str
    moves: list[Move]
    visits: int = 0


class _History(NamedTuple):
    """The indexes of the moves that a changed row depends on, and the tool that made the first new row among them."""

    moves: list[int]
    origin: str
    maker: str
    """The latest tool among them that made a row."""


class Walker:
    def __init__(self, job: Walk, starts: list[str], new_trail: Callable[[str], Trail], bookkeeping: Paths) -> None:
        self._job, self._new_trail, self._random = job, new_trail, Random(len(job.avoided))
        self._starts, self._trail = starts, new_trail(starts[0])
        self._rows = RowIndex(self._trail.sandbox.world, bookkeeping)
        self._generator = CallGenerator(self._trail.sandbox.tools, self._rows, self._random)
        self._examples: dict[str, list[ScriptedCall]] = defaultdict(list)
        for call in (call for _, calls in job.references for call in calls):
            self._generator.learn(call)
            self._examples[call.tool].append(call)
        self._tries: Counter[Hashable] = Counter()
        self._focus: RowKey | None = None
        self._refusals: dict[Hashable, set[str]] = defaultdict(set)
        self._writers: set[str] = set()
        self._accepting: Counter[str] = Counter()
        self._footholds: dict[Hashable, _Foothold] = {}
        # The present walk's tools, its changed rows with the latest last, and the moves that come next.
        self._tools: list[str] = []
        self._changed: dict[RowKey, _History] = {}
        self._planned: list[Move] = []

    def run(self) -> Iterator[Trying | Fault | list[str]]:
        """Yield each call before it is made, and each fault that is new or was reached in fewer calls."""
        sandbox, shortest = self._trail.sandbox, dict[Hashable, int]()
        calls = min(_CALLS_FOR_A_TOOL * len(sandbox.tools), _MOST_CALLS, _BYTES_COMPARED // sandbox.bytes_compared)
        left = max(calls, _FEWEST_CALLS)
        while left > 0:
            self._begin()
            fault, left = None, left - 1
            for _ in range(len(self._planned) + _CALLS_IN_A_WALK if self._tools else 0):
                move = self._planned.pop(0) if self._planned else None
                call, left = self._trail.call_for(move) if move else self._next_call(), left - 1
                yield Trying(self._trail.sandbox.task.id, len(self._trail.moves), call)
                if fault := self._make(call, move):
                    break
            if (fault := fault or self._trail.check()) and len(fault.moves) < shortest.get(fault.identity, _MOST_CALLS):
                shortest[fault.identity] = len(fault.moves)
                yield fault
            if fault:  # A walk that went on from the faulty move would only find it again.
                culprit = fault.moves[-1]
                self._footholds = {
                    key: one for key, one in self._footholds.items() if all(move is not culprit for move in one.moves)
                }
        yield [tool for tool in self._generator.tools if tool not in (*self._accepting, *self._job.avoided)]

    def _begin(self) -> None:
        """Start a walk: from a foothold, from part of a case, or from a task's start."""
        random = self._random
        task_id, moves = random.choice(self._starts), []
        cases = [calls for other, calls in self._job.references if task_id == other or len(self._starts) == 1]
        if self._footholds and random.random() < 0.7:
            some = random.choices(list(self._footholds.values()), k=12)
            foothold = min(
                some, key=lambda one: (one.visits + 0.5) / len({move.call.tool for move in one.moves}) ** 1.5
            )
            foothold.visits += 1
            task_id, moves = foothold.task_id, foothold.moves
        elif cases and random.random() < 0.4:
            moves = list(map(Move, random.choice(cases)[:_CALLS_IN_A_WALK]))
        self._trail = self._new_trail(task_id)
        self._rows.move_to(self._trail.sandbox.world)
        self._generator.add(self._trail.sandbox.tools)
        self._tools = [tool.name for tool in self._trail.sandbox.tools if tool.name not in self._job.avoided]
        self._focus, self._changed = None, {}
        self._planned = [move for move in moves if move.call.tool in self._tools]

    def _make(self, call: ScriptedCall, planned: Move | None) -> Fault | None:
        random, generator, trail = self._random, self._generator, self._trail
        key = call.tool, self._focus and self._condition(self._focus)[:2]
        step, fault = trail.call(call)
        if planned:
            trail.note_ids(planned, step)
        if fault or (len(trail.unchecked) >= _MOVES_BETWEEN_CHECKS and (fault := trail.check())):
            return fault
        if step.is_error:
            # If a row's condition always gets the same refusal, other arguments will not help.
            self._refusals[key].add(generator.learn_refusal(call, step.output))
            again = generator.varied(call, self._focus)
            if (
                not self._planned
                and again != call
                and random.random() < (0.85 if len(self._refusals[key]) > 1 else 0.3)
            ):
                self._planned.append(Move(again))
        else:
            generator.learn(call, step.output)
            self._accepting[call.tool] += 1
            self._refusals[key].add("")
            if not self._planned and call.input and random.random() < 0.05 + 10 / (self._accepting[call.tool] + 15):
                edges = (with_edge_value(call, generator.parameters[call.tool], random) for _ in range(3))
                self._planned += map(Move, edges)
        if step.changes:
            self._follow(call)
            if not self._planned and random.random() < 0.1:
                self._planned.append(Move(call))
        return None

    def _follow(self, call: ScriptedCall) -> None:
        """Note the history of the rows that a call changed, and keep a foothold for each new condition."""
        moves, before = self._trail.moves, self._rows.tables
        named = self._generator.rows_in(call)
        if not (changed := self._rows.move_to(self._trail.sandbox.world)[-_RECENT:]):
            return
        self._writers.add(call.tool)
        new = [key for key in changed if key.id not in before.get(key.table, ())]
        earlier = [self._changed[key] for key in (*named, *changed) if key in self._changed]
        origin = next((one.origin for one in earlier if one.origin), call.tool if new else "")
        maker = call.tool if new else next((one.maker for one in earlier), "")
        history = _History(sorted({len(moves) - 1, *(index for one in earlier for index in one.moves)}), origin, maker)
        for key in (*named[:1], *changed, *new):
            self._changed.pop(key, None)
            self._changed[key] = history
        condition = tuple(map(self._condition, [*named[:1], changed[-1]]))
        if condition not in self._footholds or len(history.moves) < len(self._footholds[condition].moves):
            self._footholds[condition] = _Foothold(self._trail.sandbox.task.id, [moves[at] for at in history.moves])

    def _condition(self, row: RowKey) -> tuple[Hashable, ...]:
        """Return what tells rows apart for a tool: their flags and statuses, and how they came to be so."""
        flags = (one for one in self._rows.fields(row) if type(one.value) is bool or one.name[-1:] in _STATUS)
        history = self._changed.get(row)
        filled = frozenset(one.name for one in self._rows.fields(row))
        past = history and (history.origin, filled, history.maker)
        return row.table, frozenset((one.name, one.value) for one in flags), past

    def _next_call(self) -> ScriptedCall:
        random, generator, moves = self._random, self._generator, self._trail.moves
        if moves and random.random() < 0.05:
            call = random.choice(moves[-_RECENT:]).call
            call = generator.varied(call) if random.random() < 0.5 else call
        else:
            row = self._some_row() if random.random() < 0.85 else None
            tools = [tool for tool in self._tools if generator.takers(tool, row)] if row else []
            condition = self._condition(row) if row and tools else moves[-1].call.tool if moves else ""
            tool = min(tools or random.choices(self._tools, k=2), key=lambda tool: self._cost(tool, condition))
            self._tries[tool, condition] += 1
            self._focus = row if tools else None
            call = generator.call(tool, self._focus)
            if tool not in self._accepting and self._examples[tool] and not self._focus:
                call = random.choice(self._examples[tool])  # Its values may have to match, as a login's do.
        return with_edge_value(call, generator.parameters[call.tool], random) if random.random() < 0.15 else call

    def _cost(self, tool: str, condition: Hashable) -> float:
        """Return a random number that grows with the tries so far. The tool with the lowest is taken."""
        weight = 4 if tool in self._accepting and tool not in self._writers else 1
        return (self._tries[tool, condition] + 1) * weight * (self._random.random() + 0.2)

    def _some_row(self) -> RowKey | None:
        random, recent = self._random, list(self._changed)[-_RECENT:]
        if recent and random.random() < 0.85:
            row = random.choice(recent[-2:] if random.random() < 0.7 else recent)
            return random.choice(self._rows.neighbours(row) or [row]) if random.random() < 0.2 else row
        parameters = self._generator.parameters[random.choice(self._tools)].scalars()
        keys = self._rows.keys_of([table for one in parameters for table in one.tables][:1])
        return random.choice(keys) if keys else None
