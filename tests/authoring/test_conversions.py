"""An argument reaches its tool meaning what the agent meant, or is refused."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AwareDatetime, BeforeValidator, Field, WithJsonSchema, create_model

from silo_core import ToolError, bind_tools, define_tool, tool
from tests.building import build

BIG = 2**53 + 1


def received(kind, value):
    def take(state, value: kind):
        return value

    return bind_tools({}, [tool(take)])[0].run({"value": value})


def defined(schema, **options):
    made = define_tool(name="t", description="T.", input_schema=schema, run=lambda state, given: given, **options)
    return bind_tools({}, [made])[0]


def nestings(kind, value):
    @dataclass
    class Plain:
        default: kind

    model = create_model("Row", type=kind)
    yield kind, value
    yield kind | None, value
    yield list[kind | bool], [value]
    yield dict[str, tuple[kind, ...]], {"a": [value]}
    yield Plain, {"default": value}
    yield tuple[model, model | None], [{"type": value}, None]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "example"),
    [(date, "2026-03-16"), (datetime, "2026-03-16T09:30:00Z"), (time, "09:30:00"), (timedelta, "PT1H30M")],
)
def test_digits_are_refused_with_a_form_that_is_accepted(kind, example):
    for digits in ("20260316", "86400", "-1.5", 86400, 1.5):
        for nested, value in nestings(kind, digits):
            with pytest.raises(ToolError, match=f"invalid_input: value.*{example}"):
                received(nested, value)
    for nested, value in nestings(kind, example):
        assert f"datetime.{kind.__name__}(" in repr(received(nested, value))


@pytest.mark.parametrize(("kind", "value"), [(dict[date, int], {"0": 1}), (AwareDatetime, "2026")])
def test_digits_are_refused_in_keys_and_constrained_types(kind, value):
    with pytest.raises(ToolError, match="2026-03-16"):
        received(kind, value)


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (datetime | str, "20260316", "20260316"),
        (datetime | int, 86400, 86400),
        (date | str, "2026-03-16", date(2026, 3, 16)),
        (str | date, "2026-03-16", "2026-03-16"),
        (datetime | date, "2026-03-16", date(2026, 3, 16)),
        (datetime, "2026-03-16", datetime(2026, 3, 16)),
        (Annotated[datetime, Field(strict=True)], "2026-03-16T09:30", datetime(2026, 3, 16, 9, 30)),
        (Annotated[date, BeforeValidator(date.fromisoformat)], "20260316", date(2026, 3, 16)),
        (Annotated[timedelta, WithJsonSchema({"type": "number"})], 90, timedelta(seconds=90)),
        (float | int, 3, 3),
        (float | Decimal, 1.5, 1.5),
        (float, 3, 3.0),
        (Decimal, BIG, Decimal(BIG)),
        (int | float, 1e23, 1e23),
    ],
)
def test_a_value_with_one_meaning_keeps_it(kind, value, expected):
    assert repr(received(kind, value)) == repr(expected)


@pytest.mark.parametrize("number", [BIG, -BIG, 10**30 + 1])
def test_a_large_integer_is_not_rounded(number):
    for kind in (int, float):
        for nested, value in nestings(kind, number):
            assert str(number) in repr(received(nested, value))


@pytest.mark.parametrize("number", [BIG, -BIG, 10**30 + 1])
def test_a_large_integer_reaches_a_defined_tool_and_the_record(blank, number):
    source = """
        schema = {"properties": {"real": {"type": "number"}, "whole": {"type": "integer"}, "any": {}}}
        echo = define_tool(name="echo", description="E.", input_schema=schema, run=lambda state, given: given)
    """
    episode, sent = build(blank, source).episode("T"), {"real": number, "whole": number, "any": [number]}
    assert episode.call_tool("echo", sent).output == episode.recording.steps[0].input == sent


@pytest.mark.parametrize("number", [float(BIG), 1e23])
def test_an_integer_that_was_rounded_by_being_written_as_a_float_is_refused(number):
    with pytest.raises(ToolError, match=r"invalid_input: value\.0: .*no decimal point"):
        received(list[int], [number])


def test_without_coercion_numbers_arrive_as_sent_in_a_checked_copy():
    schema = {"properties": {"real": {"type": "number"}, "wholes": {"items": {"type": "integer"}}}}
    sent = {"real": 50, "wholes": [2.0]}
    assert repr(defined(schema).run(sent)) == "{'real': 50.0, 'wholes': [2]}"
    got = defined(schema, coerce=False).run(sent)
    assert repr(got) == repr(sent)
    assert got["wholes"] is not sent["wholes"]
    with pytest.raises(ToolError, match="invalid_input"):
        defined(schema, coerce=False).run({"real": "50"})


def test_a_schema_with_no_type_gets_one():
    assert defined({"properties": {}}).input_schema == {"type": "object", "properties": {}}


def test_a_bad_key_is_quoted_and_not_its_value():
    @tool
    def plan(state, hours: dict[date, int]): ...

    with pytest.raises(ToolError, match="not '2026'"):
        bind_tools({}, [plan])[0].run({"hours": {"2026": 8}})
