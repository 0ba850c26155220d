"""Every value is unique, and each call makes one edit, so the test knows who wrote what without reading a patch."""

import random
from itertools import count

import pytest

from silo_core.jsondata.patch import diff
from silo_core.jsondata.values import children, copy, encode, lookup
from silo_core.store.recording import Recording, Step
from silo_core.views.outline import outline
from silo_core.views.write_history import WriteHistory
from silo_core.world.initial import InitialWorld


def walk(value, trail=()):
    yield trail, value
    for key, child in children(value):
        yield from walk(child, (*trail, key))


def leaves(value):
    return {leaf for _, leaf in walk(value) if isinstance(leaf, int)}


class Edits:
    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), count()
        self.step, self.history, self.removed_by, self.moves = 0, {}, {}, set()
        rows = [self.row() for _ in range(9)]
        keyed = {f"a/{index}": row for index, row in enumerate(rows[6:])}
        self.world = {"list": rows[:3], "log": rows[3:6], "table": keyed, "clock": self.leaf()}
        self.recording = Recording(InitialWorld(encode(self.world)))
        for self.step in range(1, 16):
            before = copy(self.world)
            self.edit()
            changes = diff(before, copy(self.world))
            self.recording.steps.append(Step(self.step, "edit", {}, None, False, 0, changes, [], None))

    def leaf(self, replaces=None):
        value = next(self.numbers)
        self.history[value] = [*([(self.step, value)] if self.step else []), *self.history.get(replaces, [])]
        return value

    def row(self):
        return {"id": self.leaf(), "size": self.leaf(), "tags": [self.leaf(), self.leaf()]}

    def edit(self):
        containers = [(trail, value) for trail, value in walk(self.world) if isinstance(value, list | dict)]
        trail, at = self.rng.choice([pair for pair in containers for _ in range(4 if len(pair[0]) == 1 else 1)])
        keys = list(at) if isinstance(at, dict) else list(range(len(at)))
        key = self.rng.choice(keys) if keys else None
        if key is not None and isinstance(at[key], int) and self.rng.random() < 0.6:
            at[key] = self.leaf(replaces=at[key])
            return
        if isinstance(at, list):
            self.moves.add(self.step)
        if key not in (None, "id") and trail not in ((), ("log",)) and self.rng.random() < 0.5:
            for leaf in leaves(at.pop(key)):
                self.removed_by[leaf] = self.step
            return
        new = self.row() if len(trail) == 1 else self.leaf()
        if isinstance(at, dict):
            at[f"key{self.step}"] = new
        else:
            at.insert(len(at) if trail == ("log",) else self.rng.randint(0, len(at)), new)


@pytest.mark.parametrize("first", [0, 150])
def test_a_fields_history_is_the_calls_that_wrote_it(first):
    for seed in range(first, first + 150):
        edits = Edits(seed)
        authorship = WriteHistory(edits.recording)
        for step in (7, 15):
            for trail, value in walk(edits.recording.world(step)):
                if isinstance(value, int):
                    found = [(write.step.number, write.after) for write in authorship.writes(trail, step)]
                    assert found == edits.history[value], (seed, step, trail)


def test_each_line_of_the_outline_names_its_call():
    exact = 0
    for seed in range(300):
        edits = Edits(seed)
        authorship, initial = WriteHistory(edits.recording), edits.recording.world(0)
        for line in outline(initial, edits.world):
            if not (change := line.change):
                continue
            author, row = authorship.author(line.key_path, change, 15), line.key_path[:2]
            assert author, (seed, line)
            if change.op == "remove":
                mark = change.before["id"] if isinstance(change.before, dict) else change.before
                # Inside two rows that the diff only paired by position, nothing was really removed.
                own_row = len(line.key_path) == 2 or lookup(initial, (*row, "id")) == lookup(edits.world, (*row, "id"))
                expected = edits.removed_by.get(mark) if own_row and isinstance(mark, int) else None
            else:
                written = edits.history[change.value] if isinstance(change.value, int) else None
                expected = written[0][0] if written else None
                if written == []:  # An initial value, which only shows because its neighbours came or went.
                    assert author.number in edits.moves, (seed, line)
            if expected:
                exact += 1
                assert author.number == expected, (seed, line)
    assert exact > 2000


def test_a_row_that_was_edited_and_then_removed_names_its_own_removal():
    a, b, c = ({"id": name} for name in "abc")
    worlds = [{"rows": rows} for rows in ([a, b, c], [{**a, "n": 1}, b, c], [b, c], [b])]
    recording = Recording(InitialWorld(encode(worlds[0])))
    for n in (1, 2, 3):
        recording.steps.append(Step(n, "edit", {}, None, False, 0, diff(worlds[n - 1], worlds[n]), [], None))
    lines = [line for line in outline(worlds[0], worlds[3]) if line.change]
    assert [WriteHistory(recording).author(line.key_path, line.change, 3).number for line in lines] == [2, 3]
