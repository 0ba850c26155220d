"""Which call wrote this."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from typing import NamedTuple

from silo_core.jsondata.patch import Change
from silo_core.jsondata.values import ABSENT, Json, Trail, lookup, same, split
from silo_core.record.recording import Recording, Step


class Write(NamedTuple):
    """One change, as it touched the value asked about. `within` is where, if it was only a part of that value."""

    step: Step
    within: Trail
    before: Json
    after: Json


class _Entry(NamedTuple):
    order: int
    step: Step
    trail: Trail
    change: Change


class Authorship:
    """Files a recording's changes by collection and row, so that a question about one field reads few of them."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._steps_filed = 0
        self._filed = 0
        self._at: dict[Trail, list[_Entry]] = defaultdict(list)
        self._below: dict[Trail, list[_Entry]] = defaultdict(list)
        # Top-level lists that only ever grew at the end. In any other, an index does not name one row for good.
        self._lengths: dict[str, int] = {}

    def writes(self, trail: Trail, step: int) -> Iterator[Write]:
        """The changes that made the value at `trail` what it is after `step`, newest first."""
        world, place = self._recording.world(step), list(trail)
        in_list = [isinstance(lookup(world, trail[:depth]), list) for depth in range(len(trail))]
        for _, call, at, change in self._candidates(trail, in_list):
            if call.number > step:
                continue
            depth = len(at) - 1
            shifts = 0 <= depth < len(place) and in_list[depth] and change.op != "replace" and at[depth].isdecimal()
            if shifts and list(at[:depth]) == place[:depth]:
                # Going back in time, follow the item to the index that it had before this change.
                index, ours = int(at[depth]), int(place[depth])
                if change.op == "remove" or index != ours:
                    place[depth] = str(ours + (index <= ours if change.op == "remove" else -(index < ours)))
                    continue
            if list(at) == place[: len(at)]:
                rest = place[len(at) :]
                before, after = lookup(change.before, rest), lookup(change.value, rest)
                if not same(before, after):
                    yield Write(call, (), before, after)
                if shifts:
                    return
            elif list(at[: len(place)]) == place:
                yield Write(call, at[len(place) :], change.before, change.value)

    def author(self, trail: Trail, change: Change, step: int) -> Step | None:
        """The last call behind one line of a diff that ends at `step`."""
        if change.op == "remove" and isinstance(lookup(self._recording.world(step), trail[:-1]), list):
            # The item has no index any more, so it is known by its value.
            removals = [write for write in self.writes(trail[:-1], step) if len(write.within) <= 1]
            exact = (write.step for write in removals if same(write.before, change.before))
            return next(exact, next((write.step for write in removals if write.before is not ABSENT), None))
        return next((write.step for write in self.writes(trail, step)), None)

    def _candidates(self, trail: Trail, in_list: list[bool]) -> Iterator[_Entry]:
        self._catch_up()
        depth = min(len(trail), 2)
        if depth and in_list[0]:
            depth = 0
        elif depth == 2 and in_list[1] and trail[0] not in self._lengths:
            depth = 1
        lists = [self._below[trail[:depth]], *(self._at[trail[:above]] for above in range(depth))]
        return merge(*map(reversed, lists), key=lambda entry: -entry.order)

    def _catch_up(self) -> None:
        if not self._steps_filed and isinstance(initial := self._recording.world(0), dict):
            self._lengths = {name: len(value) for name, value in initial.items() if isinstance(value, list)}
        steps = self._recording.steps[self._steps_filed :]
        self._steps_filed += len(steps)
        for call in steps:
            for change in call.changes:
                self._filed += 1
                self._file(_Entry(self._filed, call, split(change.path), change))

    def _file(self, entry: _Entry) -> None:
        trail, op = entry.trail, entry.change.op
        for depth in range(min(len(trail), 2) + 1):
            self._below[trail[:depth]].append(entry)
        if len(trail) < 2:
            self._at[trail].append(entry)
        if not trail:
            self._lengths.clear()
        elif trail[0] in self._lengths and (len(trail) == 1 or (len(trail) == 2 and op != "replace")):
            if op == "add" and trail[1:] == (str(self._lengths[trail[0]]),):
                self._lengths[trail[0]] += 1
            else:
                del self._lengths[trail[0]]
