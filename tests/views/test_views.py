import random

import pytest

from silo_core import Check, Grade, SiloError
from silo_core.jsondata.values import same
from silo_core.store.replays import first_divergence
from silo_core.views.argument_fields import arguments_of, payload_of, suggestions, texts_of
from silo_core.views.checks import CheckHistory, compare_checks
from silo_core.views.comparison import compare
from silo_core.views.outline import changed_part, outline


def grade(**checks):
    return Grade([Check(label, passed) for label, passed in checks.items()])


@pytest.mark.parametrize("index", [0, 150, 300])
def test_one_insertion_is_one_line(index):
    notes = [f"note {number}" for number in range(300)]
    before, after = (
        {"rows": {"A": {"name": "Ada", "notes": n}}} for n in (notes, [*notes[:index], "new", *notes[index:]])
    )
    lines = [line for line in outline(before, after) if line.change]
    assert [(line.label, line.change.op, line.title) for line in lines] == [(f"notes[{index}]", "add", "Ada")]
    assert lines[0].matches("ada NEW") and not lines[0].matches("old")


def test_long_strings_show_the_part_that_changed():
    assert changed_part("a" * 99 + "old" + "z" * 99, "a" * 99 + "new" + "z" * 99, 2) == ("…aa", "old", "new", "zz…")
    assert changed_part("aaa", "aaaa") == ("aaa", "", "a", "")


def test_checks_are_new_gone_or_changed():
    changes = compare_checks(grade(a=True, b=True, c=True), grade(a=True, b=False, d=True))
    assert {one.check.label: one.status for one in changes} == {"a": "same", "b": "changed", "c": "gone", "d": "new"}


def test_each_check_has_a_story():
    history = CheckHistory()
    history.update({2: grade(won=True, lost=False, never=False)})
    assert history.story(("never", 0), 2) == ""
    history.update({0: grade(won=False, lost=True, never=False), 1: grade(won=True, lost=True, never=False)})
    stories = [history.story((label, 0), 2) for label in ("won", "lost", "never")]
    assert stories == ["since step 1", "broke at step 2", "never true"]


def test_comparison_aligns_calls_around_an_extra_one(desk):
    assign = ("assign_ticket", {"ticketId": "TKT-001", "agentId": "AGT-001"})
    look, staff = ("list_tickets", {}), ("list_agents", {})
    left, right = desk.env.episode("TASK-001"), desk.env.episode("TASK-001")
    for episode, calls in ((left, [staff, look, staff]), (right, [staff, assign, look, staff])):
        for call in calls:
            episode.call_tool(*call)
    found = compare(left.recording, right.recording, grade(a=True), grade(b=False))
    assert [pair.differs for pair in found.calls] == [None, "call", "effect", None]
    assert found.first_difference == 1 and found.calls[1].left is None
    assert [change.path for change in found.changes] == ["/tickets/TKT-001/assigneeId"]
    assert [(pair.label, pair.left is None) for pair in found.checks] == [("a", False), ("b", True)]
    assert first_divergence(left.recording, right.recording) == 2


TEXTS = ["", " ", "5", "null", "true", '"q"', '"', "[1", "{}", "a\nb", "é🙂", " x ", "NaN", "1e999", "\ufeffx", "\\n"]
KINDS = ["string", "integer", "number", "boolean", "null", "array", "object"]


def value_of(kind, rng):
    if kind in ("array", "object"):
        items = [value_of(rng.choice(KINDS), rng) for _ in range(rng.randrange(3))]
        return items if kind == "array" else {rng.choice(TEXTS): item for item in items}
    values = {"string": TEXTS, "integer": [0, -7, 2**62], "number": [0.1, 2.0, 1e300, 3], "boolean": [True, False]}
    return rng.choice(values.get(kind, [None]))


def test_a_payload_survives_its_form():
    rng = random.Random(1)
    for _ in range(1500):
        kinds = {name: rng.sample(KINDS, rng.randrange(3)) for name in "abc"}
        schema = {"properties": {name: {"type": types} if types else {} for name, types in kinds.items()}}
        payload = {name: value_of(rng.choice(kinds.get(name) or KINDS), rng) for name in "abcx" if rng.random() < 0.7}
        arguments = arguments_of(schema, payload)
        assert same(payload_of(arguments, texts_of(arguments, payload)), payload)


def test_empty_fields_are_left_out_and_bad_ones_named():
    arguments = arguments_of({"properties": {"note": {"type": ["string", "null"]}, "limit": {"type": "integer"}}})
    assert payload_of(arguments, {"note": "", "limit": "3"}) == {"limit": 3}
    with pytest.raises(SiloError, match="limit: Expected integer"):
        payload_of(arguments, {"limit": "many"})


def test_ids_are_suggested_from_the_world(desk):
    world = desk.env.episode("TASK-001").recording.world()
    schema = {"properties": {name: {"type": "string"} for name in ("ticketId", "assigneeId", "note")}}
    ticket, assignee, note = (suggestions(argument, world) for argument in arguments_of(schema))
    assert ticket[0] == ("TKT-001", "Card declined at checkout") and len(ticket) == 4
    assert [key for key, _ in assignee] == ["AGT-001", "AGT-002"]
    assert note == []
