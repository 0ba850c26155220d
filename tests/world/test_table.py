"""A Table does what a dict does."""

import copy
import operator
import pickle
from collections.abc import Mapping

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from silo_core import Table
from silo_core.world.codec import codec_for
from silo_core.world.table import StoredRows, table_over

STORED = StoredRows(dict.fromkeys("abcd", b"[0]"), codec_for(list[int]))
OPERATIONS = [
    "rows[key]",
    "rows.get(key), rows.get(key, 7), key in rows, 1 in rows, bool(rows)",
    "rows.get([])",
    "rows[key].append(1)",
    "operator.setitem(rows, key, [2])",
    "operator.delitem(rows, key)",
    "rows.pop(key)",
    "rows.pop(key, None)",
    "rows.popitem()",
    "rows.setdefault(key, [3])",
    "rows.update(other, z=[4])",
    "rows.update(list(other.items()))",
    "rows.update(rows)",
    "rows.clear()",
    "rows.copy().pop(key).append(5)",
    "copy.copy(rows)[key].append(6)",
    "copy.deepcopy(rows)[key].append(7)",
    "copy.deepcopy(rows) == rows, rows == other, other == rows, rows != other, rows == 1, rows == fresh()",
    "rows | other",
    "other | rows",
    "rows | rows",
    "(rows | other)[key].append(8)",
    "rows | list(other.items())",
    "operator.ior(rows, other) is rows",
    "operator.ior(rows, list(other.items())) is rows",
    "operator.ior(rows, 1)",
    "operator.ior(other, rows)",
    "rows.fromkeys(other)",
    "type(rows).fromkeys(rows, [9])",
    "type(rows)(other, z=[1])",
    "{**rows}",
    "pickle.loads(pickle.dumps(rows))",
    "hash(rows)",
    "rows < other",
    "[list(reversed(view)) for view in (rows, *views)]",
    "[(list(view), len(view), dict(view.mapping)) for view in views]",
    "operator.setitem(rows.keys().mapping, key, [])",
    "[(key, [0]) in views[2], [key, [0]] in views[2], key in views[2], [0] in views[1], key in views[0]]",
    "[(op(views[0], set(other)), op(set(other), views[0]), op(other.keys(), views[0])) for op in SET_OPERATORS]",
    "views[0] & list(other), list(other) - views[0], views[0].isdisjoint(other), views[2] == other.items()",
    "[op(rows.fromkeys(rows, 1).items(), dict.fromkeys(other, 1).items()) for op in SET_OPERATORS]",
    "[operator.setitem(rows, key, [1]) for key in rows]",
]
SET_OPERATORS = [operator.and_, operator.or_, operator.sub, operator.xor, operator.le, operator.gt, operator.eq]
KEYS = st.sampled_from("abcdef")


def outcome(source, **names):
    try:
        result = eval(source, {"copy": copy, "pickle": pickle, **globals(), **names})
    except (KeyError, TypeError) as error:
        return type(error)
    return list(result.items()) if isinstance(result, Mapping) else result


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(OPERATIONS), KEYS, st.lists(KEYS, max_size=3)), min_size=8, max_size=20))
def test_a_table_behaves_like_a_dict(steps):
    makers = [lambda: table_over(STORED), lambda: {key: [0] for key in "abcd"}]
    sides = [
        {"rows": (rows := make()), "fresh": make, "views": (rows.keys(), rows.values(), rows.items())}
        for make in makers
    ]
    for source, key, others in steps:
        got, expected = (outcome(source, key=key, other={name: [0] for name in others}, **side) for side in sides)
        assert got == expected, source
        assert list(copy.deepcopy(sides[0]["rows"]).items()) == list(sides[1]["rows"].items())


def test_a_table_has_every_method_of_a_dict_and_of_its_views():
    for view in (lambda rows: rows, *map(operator.methodcaller, ("keys", "values", "items"))):
        assert set(dir(view({}))) <= set(dir(view(Table())))


@pytest.mark.parametrize("order", [iter, reversed])
def test_a_loop_skips_the_rows_that_are_deleted_or_added_within_it(order):
    rows = table_over(STORED)
    rows.update(e=[], f=[])
    seen = []
    for key, _ in order(rows.items()):
        seen.append(key)
        rows[key + "2"] = rows.pop(key)
        rows.pop("b", None)
        rows.pop("e", None)
    assert seen == list(order("acdf"))


def test_a_table_that_holds_itself_can_be_copied_pickled_and_shown():
    rows = Table()
    rows["self"] = rows
    for twin in (copy.deepcopy(rows), pickle.loads(pickle.dumps(rows))):
        assert twin["self"] is twin is not rows
    assert repr(rows) == "Table({'self': ...})"
