"""Data, Table and CamelModel."""

import copy
import json
import operator
import pickle
import random
from dataclasses import dataclass

import pytest
from pydantic import BaseModel, ValidationError
from typing_extensions import TypedDict

from silo_core import CamelModel, Data, Table
from tests.building import refusal


class Line(BaseModel):
    sku: str


class Order(BaseModel):
    id: str
    lines: list[Line] = []


class Person(CamelModel):
    person_id: int
    full_name: str = ""


@pytest.fixture
def data_of(tmp_path):
    def write(content):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data/rows.json").write_text(content if isinstance(content, str) else json.dumps(content))
        return Data(tmp_path / "environment.py")

    return write


def test_camel_model_is_snake_case_in_python_and_camel_case_in_json():
    assert Person(person_id=1).model_dump() == {"personId": 1, "fullName": ""}
    assert Person.model_validate({"personId": 2}).person_id == 2
    with pytest.raises(ValidationError):
        Person.model_validate({"personId": 2, "age": 3})


def test_a_list_is_keyed_by_a_json_name(data_of):
    assert data_of([{"personId": 7}]).table("rows", Person, key="personId") == {"7": Person(person_id=7)}


def test_an_object_keeps_its_own_keys(data_of):
    rows = data_of({"#W1": {"id": "x"}, "id": {"id": "y"}}).table("rows", Order)
    assert rows == {"#W1": Order(id="x"), "id": Order(id="y")}


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ([{"id": "a", "colour": 1}], "data_invalid", ['"a"', "colour", "dropped"]),
        ([{"id": "a", "lines": [{"sku": "s", "price": 1}]}], "data_invalid", ["lines.0.price", "dropped"]),
        ([{"id": key, "colour": 1} for key in "abc"], "data_invalid", ['Row "a" and 2 others, field "colour"']),
        ([{"id": "a", "lines": 3}], "data_invalid", ['"a"', "lines"]),
        ([{"id": "a"}, {"id": "a"}], "data_duplicate_id", ["rows 1 and 2"]),
        ([{"name": "a"}], "data_invalid", ['no "id"']),
        ('[\n{"id": "a"},\n]', "invalid_json", ["rows.json:2", "Trailing comma"]),
        ('[\n{"id": "a", "id": "b"}]', "invalid_json", ["rows.json:2", "Duplicate key"]),
        ('[{"id": NaN}]', "invalid_json", ["NaN"]),
        ('[{"id": "a', "invalid_json", ["rows.json:1"]),
        ("", "invalid_json", ["empty"]),
    ],
)
def test_faulty_data_is_reported_with_its_place(data_of, content, code, words):
    error = refusal(data_of(content).table, "rows", Order)
    assert error.code == code
    assert [word for word in ["rows.json", *words] if word not in error.message] == []


@dataclass
class DataclassRow:
    id: str


class TypedRow(TypedDict):
    id: str


@pytest.mark.parametrize("row", [DataclassRow, TypedRow])
def test_every_kind_of_row_reports_a_key_that_it_would_drop(data_of, row):
    error = refusal(data_of([{"id": "a", "colour": 1}]).table, "rows", row)
    assert error.code == "data_invalid"
    assert '"colour"' in error.message


def test_a_missing_data_set_suggests_the_nearest(data_of):
    error = refusal(data_of([]).json, "row")
    assert error.code == "data_not_found"
    assert "Did you mean rows?" in error.message


def test_nothing_is_shared(data_of):
    rows = [{"id": "a", "lines": [{"sku": "s"}]}, {"id": "b"}]
    data = data_of(rows)
    data.json("rows")[0]["lines"].clear()
    data.table("rows", dict)["a"]["lines"].clear()
    data.table("rows", Order)["a"].lines[0].sku = "other"
    del data.table("rows", Order)["b"]
    assert data.json("rows") == list(data.table("rows", dict).values()) == rows
    assert data.table("rows", Order) == {"a": Order(id="a", lines=[Line(sku="s")]), "b": Order(id="b")}


def test_an_edited_file_is_read_again(data_of):
    data = data_of([1])
    assert data.json("rows") == [1]
    data_of([1, 2])
    assert data.json("rows") == [1, 2]


OPERATIONS = [
    lambda rows, key, n: rows[key],
    lambda rows, key, n: rows.get(key),
    lambda rows, key, n: key in rows,
    lambda rows, key, n: rows[key].update(n=n),
    lambda rows, key, n: operator.setitem(rows, key, {"n": n}),
    lambda rows, key, n: operator.delitem(rows, key),
    lambda rows, key, n: rows.pop(key, None),
    lambda rows, key, n: rows.popitem(),
    lambda rows, key, n: rows.setdefault(key, {"n": n}),
    lambda rows, key, n: rows.update({key: {"n": n}, "z": {"n": -n}}),
    lambda rows, key, n: rows.clear() if n % 4 == 0 else None,
    lambda rows, key, n: rows.copy().pop(key),
    lambda rows, key, n: list(reversed(rows)),
]


def outcome(operation, *arguments):
    try:
        return operation(*arguments)
    except KeyError:
        return KeyError


def test_a_table_behaves_like_a_dict(data_of):
    data = data_of({key: {"n": 0} for key in "abcd"})
    for seed in range(150):
        rng, table, model = random.Random(seed), data.table("rows", dict), data.json("rows")
        for n in range(15):
            operation, key = rng.choice(OPERATIONS), rng.choice("abcdef")
            assert outcome(operation, table, key, n) == outcome(operation, model, key, n)
            assert (list(table), len(table)) == (list(model), len(model))
            twin = copy.deepcopy(table)
            assert (twin == data.table("rows", dict)) == (model == data.json("rows"))
            assert twin == model
        assert pickle.loads(pickle.dumps(table)) == model == table


def test_a_table_refuses_ids_that_are_not_text():
    with pytest.raises(TypeError, match="ids are text"):
        Table()[1] = {}


def test_a_model_with_a_table_dumps_and_loads_like_any_other():
    class State(CamelModel):
        people: Table[Person]

    state = State(people={"a": Person(person_id=1)})
    assert json.loads(state.model_dump_json()) == {"people": {"a": {"personId": 1, "fullName": ""}}}
    assert State.model_validate_json(state.model_dump_json()) == state
    state.model_copy(deep=True).people["a"].full_name = "other"
    assert state.people["a"].full_name == ""
