"""Data, Table and CamelModel."""

import json
import threading
from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field, PrivateAttr, SecretStr, ValidationError, create_model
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
        ([{"name": "a"}], "data_invalid", ["Row 1 needs", '"id"']),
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


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ((bool, Field(False, exclude=True)), True),
        ((bool, Field(exclude=True)), True),
        ((SecretStr, ...), "1234"),
        ((list[SecretStr], ...), ["1234"]),
        ((int, Field(0, serialization_alias="unitPrice")), 5),
        ((Annotated[int, AfterValidator(lambda dollars: dollars * 100)], ...), 5),
        ((float | None, None), "NaN"),
    ],
)
def test_a_row_that_its_own_json_would_alter_is_refused(data_of, field, value):
    row = create_model("Row", id=(str, ...), x=field)
    error = refusal(data_of([{"id": "a", "x": value}]).table, "rows", row)
    assert error.code == "data_invalid"
    assert 'Row "a", field' in error.message and "does not survive JSON" in error.message


def test_a_row_that_is_only_normalised_is_kept(data_of):
    class Row(BaseModel):
        id: Annotated[str, AfterValidator(str.upper)]
        price: float
        hidden: bool = Field(False, exclude=True)
        _lock = PrivateAttr(default_factory=threading.Lock)

    assert data_of([{"id": "a", "price": 2}]).table("rows", Row)["a"].model_dump() == {"id": "A", "price": 2.0}


def test_model_construct_refuses_a_name_that_it_would_drop():
    assert Person.model_construct(personId=1, full_name="A") == Person(person_id=1, full_name="A")
    with pytest.raises(TypeError, match="Person has no field ful_name"):
        Person.model_construct(person_id=1, ful_name="A")
