"""Find the calls that wrote a value in the world."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from typing import NamedTuple

from silo_core.jsondata.patch import Change, apply
from silo_core.jsondata.values import ABSENT, Json, KeyPath, lookup, pointer, same, split
from silo_core.store.recording import Recording, Step


class Write(NamedTuple):
    """One change to the queried value. `within` is the path inside it that changed, or () for the whole value."""

    step: Step
    within: KeyPath
    before: Json
    after: Json


def change_between(path: str, before: Json, after: Json) -> Change:
    """Return the change that turns one value into another. Either may be ABSENT."""
    return Change("add" if before is ABSENT else "remove" if after is ABSENT else "replace", path, after, before)


class _IndexedChange(NamedTuple):
    order: int
    step: Step
    key_path: KeyPath
    change: Change


class WriteHistory:
    """Indexes a recording's changes by collection and row, so that a query for one field reads few of them."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._steps_indexed = 0
        self._changes_indexed = 0
        self._at: dict[KeyPath, list[_IndexedChange]] = defaultdict(list)
        self._below: dict[KeyPath, list[_IndexedChange]] = defaultdict(list)
        # Lengths of the top-level lists that were only appended to. In other lists, a row's index can change.
        self._lengths: dict[str, int] = {}

    def writes(self, key_path: KeyPath, step: int) -> Iterator[Write]:
        """Yield the changes to the value at `key_path`, up to and including `step`, newest first."""
        world, path = self._recording.world(step), list(key_path)
        in_list = [isinstance(lookup(world, key_path[:depth]), list) for depth in range(len(key_path))]
        for _, call, at, change in self._candidates(key_path, in_list):
            if call.number > step:
                continue
            depth = len(at) - 1
            shifts = 0 <= depth < len(path) and in_list[depth] and change.op != "replace" and at[depth].isdecimal()
            if shifts and list(at[:depth]) == path[:depth]:
                # Going back in time, follow the item to the index that it had before this change.
                index, tracked = int(at[depth]), int(path[depth])
                if change.op == "remove" or index != tracked:
                    if index <= tracked:
                        path[depth] = str(tracked + 1 if change.op == "remove" else tracked - 1)
                    continue
            if list(at) == path[: len(at)]:
                rest = path[len(at) :]
                before, after = lookup(change.before, rest), lookup(change.value, rest)
                if not same(before, after):
                    yield Write(call, (), before, after)
                if shifts:
                    return
            elif list(at[: len(path)]) == path:
                yield Write(call, at[len(path) :], change.before, change.value)

    def author(self, key_path: KeyPath, change: Change, step: int) -> Step | None:
        """Return the last call that caused `change`, which is one line of a diff that ends at `step`."""
        world = self._recording.world(step)
        if change.op == "remove" and isinstance(lookup(world, key_path[:-1]), list):
            found = self.remover(key_path[:-1], change.before, step)
        else:
            found = next((write.step for write in self.writes(key_path, step)), None)
        # A diff pairs list items by position, so a changed value may have been shifted there rather than written.
        parents = (key_path[:depth] for depth in reversed(range(len(key_path))))
        lists = (parent for parent in parents if isinstance(lookup(world, parent), list))
        nearby = (write for at in lists for write in self.writes(at, step) if len(write.within) <= 1)
        moves = (write.step for write in nearby if not write.within or ABSENT in (write.before, write.after))
        return found or next(moves, None)

    def remover(self, key_path: KeyPath, item: Json, step: int) -> Step | None:
        """Return the call that removed `item` from the list at `key_path`.

        The item no longer has an index and may have been edited first, so undo the list's changes until it reappears.
        """
        items = lookup(self._recording.world(step), key_path)
        slots: list[tuple[Json, Step | None]] = [(value, None) for value in items]
        for call, within, before, after in self.writes(key_path, step):
            if not within:
                return call
            index, rest = int(within[0]), within[1:]
            if rest:
                undo = change_between(pointer(rest), after, before)
                slots[index] = apply(slots[index][0], [undo]), slots[index][1]
            elif before is ABSENT:
                del slots[index]
                continue
            else:
                slots[index : index if after is ABSENT else index + 1] = [(before, call)]
            value, remover = slots[index]
            if remover and same(value, item):
                return remover
        return None

    def _candidates(self, key_path: KeyPath, in_list: list[bool]) -> Iterator[_IndexedChange]:
        """Return the changes that may affect `key_path`, newest first."""
        self._index_new_steps()
        depth = min(len(key_path), 2)
        if depth and in_list[0]:
            depth = 0
        elif depth == 2 and in_list[1] and key_path[0] not in self._lengths:
            depth = 1
        lists = [self._below[key_path[:depth]], *(self._at[key_path[:above]] for above in range(depth))]
        return merge(*map(reversed, lists), key=lambda entry: -entry.order)

    def _index_new_steps(self) -> None:
        if not self._steps_indexed and isinstance(initial := self._recording.world(0), dict):
            self._lengths = {name: len(value) for name, value in initial.items() if isinstance(value, list)}
        steps = self._recording.steps[self._steps_indexed :]
        self._steps_indexed += len(steps)
        for call in steps:
            for change in call.changes:
                self._changes_indexed += 1
                self._index(_IndexedChange(self._changes_indexed, call, split(change.path), change))

    def _index(self, entry: _IndexedChange) -> None:
        key_path, op = entry.key_path, entry.change.op
        for depth in range(min(len(key_path), 2) + 1):
            self._below[key_path[:depth]].append(entry)
        if len(key_path) < 2:
            self._at[key_path].append(entry)
        if not key_path:
            self._lengths.clear()
        elif key_path[0] in self._lengths and (len(key_path) == 1 or (len(key_path) == 2 and op != "replace")):
            if op == "add" and key_path[1:] == (str(self._lengths[key_path[0]]),):
                self._lengths[key_path[0]] += 1
            else:
                del self._lengths[key_path[0]]
