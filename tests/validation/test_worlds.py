"""The faults that would otherwise show up as flaky grading."""

from dataclasses import dataclass
from datetime import date
from enum import Enum

import pytest
from pydantic import BaseModel

from silo_core import Table
from silo_core.validation.validate import check_determinism, check_environment
from silo_core.workers.pool import Pool
from silo_core.world.sharing import shared_parts
from silo_core.world.table import internals


def world(blank, value, constant="None"):
    head = "import datetime, itertools, random, time, uuid"
    blank.write("environment.py", f"{head}\nC = {constant}\ndef create_state() -> dict:\n    return {value}\n")


@pytest.mark.parametrize(
    ("value", "constant", "code", "words"),
    [
        ("{'a': [{'b': C}]}", "[]", "state_shared", "/a/0/b"),
        ("C", "{}", "state_shared", "same object"),
        ("{'a': C}", "datetime.date(2020, 1, 1)", "state_not_serializable", "/a"),
    ],
)
def test_shared_and_lost_values(blank, value, constant, code, words):
    world(blank, value, constant)
    with Pool(blank.path) as pool:
        [error] = [finding for finding in check_environment(pool).findings if finding.level == "error"]
    assert (error.code, error.line) == (code, 3)
    assert words in error.message


def test_sharing_sees_through_what_is_frozen():
    class Frozen(BaseModel, frozen=True):
        value: object

    @dataclass
    class Row:
        value: object

    harmless = (Frozen(value=(1, "a")), date(2020, 1, 1), Enum("E", "A").A, frozenset("ab"))
    harmful = Frozen(value=([],))
    first, second = (Table({"a": Row(harmless), "b": Row(harmful)}) for _ in range(2))
    assert shared_parts(first, second) == [(("b", "value", "value", "0"), "list")]


def test_sharing_leaves_rows_untouched(desk):
    first, second = (desk.env.episode("TASK-001").state for _ in range(2))
    assert shared_parts(first, second) == []
    assert internals(first.tickets)[1] == internals(second.tickets)[1] == {}


@pytest.mark.parametrize(
    ("value", "constant"),
    [
        ("random.random()", "None"),
        ("{str(uuid.uuid4()): 1}", "None"),
        ("C", "datetime.date.today().year"),
        ("int(time.time()) // 3600", "None"),
        ("next(C)", "itertools.count()"),
        ("list({'a', 'b', 'c'})", "None"),
        ("list({'open', 'closed', 'pending'})", "None"),
    ],
)
def test_worlds_that_differ(blank, value, constant):
    world(blank, f"{{'fixed': 1, 'x': {value}}}", constant)
    [finding] = check_determinism(blank.path)
    assert finding.code == "state_nondeterministic"
    assert "differ at /x." in finding.message


def test_seeds_sorted_sets_and_key_order_are_no_difference(blank):
    world(blank, "{'a': random.Random(1).random(), 'b': sorted(C), 'c': dict.fromkeys(C)}", "set('abcdef')")
    assert check_determinism(blank.path) == []
