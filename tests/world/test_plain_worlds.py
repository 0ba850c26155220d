"""Worlds of plain dicts take a fast path. It must not hide a change, and no change may leak between grades."""

from collections import OrderedDict
from datetime import date
from enum import StrEnum
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from silo_core import check_unchanged
from silo_core.jsondata.values import encode, identity
from silo_core.world.plain_tracking import snapshot_of
from tests.building import build, do
from tests.world.random_edits import SEEDED

EDITS = st.tuples(st.sampled_from(["set", "append", "delete", "add", "move to end"]), st.sampled_from(range(150)))


@settings(SEEDED, max_examples=20)
@given(st.lists(EDITS, min_size=10, max_size=40))
def test_the_snapshot_follows_random_edits_to_a_large_collection(edits):
    rows = {f"r{number}": {"n": 1, "notes": []} for number in range(130)}
    snapshot = snapshot_of({"rows": rows}, None)
    for number, (action, index) in enumerate(edits):
        key, before = list(rows)[index % len(rows)], snapshot.value
        frozen = encode(before)
        match action:
            case "set":
                rows[key]["n"] = True if rows[key]["n"] is not True else 1
            case "append":
                rows[key]["notes"].append(number)
            case "delete":
                del rows[key]
            case "add":
                rows[f"new{number}"] = {"n": 1, "notes": []}
            case "move to end":
                rows[key] = rows.pop(key)
        snapshot = snapshot_of({"rows": rows}, snapshot)
        assert identity(snapshot.value) == identity({"rows": rows})
        assert encode(before) == frozen


class Text(str):
    pass


class Real(float):
    pass


class Colour(StrEnum):
    RED = "red"


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        (1, True),
        (1, 1.0),
        (None, float("nan")),
        (2**70, 2**70 + 1),
        ("a", b"a"),
        ("a", Text("a")),
        ({"a": 1}, {Text("a"): 1}),
        ({"1": 1}, {1: 1}),
        (1.5, Real(1.5)),
        ("red", Colour.RED),
        ([1], (1,)),
        ([1], {1}),
        ({}, OrderedDict()),
        ("2026-01-01", date(2026, 1, 1)),
        (str(UUID(int=1)), UUID(int=1)),
    ],
)
def test_a_look_alike_is_never_taken_for_the_value_that_was_there(plain, other):
    before = snapshot_of({"rows": {"a": plain}}, None)
    if (snapshot := snapshot_of({"rows": {"a": other}}, before)) is None:
        assert type(other) not in (bool, int)
    else:
        after = snapshot.value["rows"]["a"]
        assert (type(after), after) == (type(other), other)
        assert type(other) in (bool, int, float)


def test_a_cycle_is_not_plain():
    rows = []
    rows.append(rows)
    assert snapshot_of({"rows": rows}, None) is None


SHOP = """
    kept = []

    def create_state() -> dict[str, Any]:
        rows = {f"r{number}": {"n": 1, "tags": [], "more": []} for number in range(70)}
        return {"rows": rows, "log": [{"at": number} for number in range(70)], "day": 1, "none": [{}, []]}

    @verifier(id="V")
    def grader(final, initial):
        wanted = create_state()
        checks = [check("Initial", repr(initial) == repr(wanted))]
        for world in (wanted, final):
            world["rows"]["r50"]["tags"].append("only here")
        wanted["rows"]["r3"]["n"] = 2
        checks += [check("Final", repr(final) == repr(wanted)), check("Apart", initial == create_state())]
        final["rows"]["r50"]["tags"].pop()
        for row in kept:
            row["tags"].append("later")
        checks.append(check("Out of reach", initial == create_state() and not final["rows"]["r50"]["tags"]))
        for row in kept:
            row["tags"].pop()
        for world in (final, initial):
            row = world["rows"]["r50"]
            {}
        return checks
"""


@pytest.mark.parametrize(
    "misdeed",
    [
        "pass",
        "row['n'] = True",
        "row['tags'] = ()",
        "row['tags'].append(row)",
        "row['more'] = row['tags']",
        "row['tags'] = initial['rows']['r50']['tags']",
        "row['n'] = row.pop('n')",
        "world['log'][40].clear(); world['log'].reverse(); world['none'][0]['a'] = 1",
        "world.clear()",
        "kept.append(row)",
        "kept.append({'tags': row['tags']})",
    ],
)
def test_nothing_that_a_verifier_does_to_its_worlds_reaches_the_next_grade(desk, misdeed):
    episode = build(desk, SHOP.replace("            {}\n", f"            {misdeed}\n")).episode("T")
    do(episode, "state['rows']['r3']['n'] = 2")
    for _ in range(4):
        grade = episode.grade()
        assert (grade.error, [one.label for one in grade.checks if not one.passed]) == (None, [])


@pytest.mark.parametrize(
    ("edit", "detail"),
    [
        (lambda rows: rows["r250"].update(status="shut"), ""),
        (lambda rows: rows["r200"].update(n=True), "/rows/r200/n changed: 1 → true"),
        (lambda rows: rows["r200"].update(n=date(2026, 1, 1)), '/rows/r200/n changed: 1 → "2026-01-01"'),
        (lambda rows: rows.pop("r200"), '/rows/r200 was removed: {"n":1,"status":"open"}'),
        (lambda rows: rows.update(r300={}), "/rows/r300 was added: {}"),
    ],
)
def test_check_unchanged_sees_one_row_among_many(edit, detail):
    initial, final = ({"rows": {f"r{at}": {"n": 1, "status": "open"} for at in range(300)}} for _ in range(2))
    edit(final["rows"])
    made = check_unchanged("Calm", final, initial, outside=iter(["rows/r250/status"]))
    assert (made.passed, made.detail, len(initial["rows"])) == (not detail, detail, 300)
