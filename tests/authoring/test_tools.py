"""Schemas, argument checks and failures."""

import pytest

from silo_core import bind_tools, define_tool, tool
from tests.building import build, do, refusal

TOOLS = '''
class Colour(Enum):
    RED = "red"

class Address(CamelModel):
    post_code: str
    floor: int = 0

@tool(camel_case=True)
def ship(
    state,
    order_id: str,
    size: Annotated[int, Field(ge=1, description="How many.")] = 1,
    weight: float = 0.5,
    to: Address | None = None,
    colour: Colour = Colour.RED,
    when: date | None = None,
    counts: list[int] = [],
    speed: Literal[1, 2] = 1,
    urgent: bool = False,
):
    """Send an order.

    Args:
        order_id: Such as
            ORD-1.

    Returns:
        What arrived.
    """
    return {name: repr(value) for name, value in locals().items()}

@tool(name="odd-one", description="Given.")
def odd(state, json: int, copy: int, model_config: int, schema: int, _hidden: int, self: int, *, from_: int):
    """Not used."""
    return [json, copy, model_config, schema, _hidden, self, from_]

PROPERTIES = {"whole": {"type": "integer"}, "real": {"type": "number"}, "items": {"type": "array"}}

def keep(state, input):
    state["kept"] = input
    return {name: repr(value) for name, value in input.items()}

closed = define_tool(
    name="closed", description="C.", input_schema={"type": "object", "properties": PROPERTIES}, run=keep
)
opened = define_tool(
    name="opened", description="O.", input_schema={"properties": PROPERTIES, "additionalProperties": True}, run=keep
)
'''


@pytest.fixture(params=["", "from __future__ import annotations\n"], ids=["eager", "postponed"])
def episode(request, blank):
    return build(blank, TOOLS, head=request.param).episode("T")


def spec(episode, name):
    return next(found for found in episode.tools if found.name == name)


def test_the_schema_comes_from_the_signature_and_the_docstring(episode):
    ship = spec(episode, "ship")
    schema = ship.input_schema
    assert ship.description == "Send an order.\n\nReturns:\n    What arrived."
    assert (schema["type"], schema["required"], schema["additionalProperties"]) == ("object", ["orderId"], False)
    assert schema["properties"]["orderId"] == {"type": "string", "description": "Such as ORD-1."}
    assert schema["properties"]["size"] == {"type": "integer", "minimum": 1, "default": 1, "description": "How many."}
    assert {"type": "string", "format": "date"} in schema["properties"]["when"]["anyOf"]
    assert schema["$defs"]["Colour"]["enum"] == ["red"]
    assert list(schema["$defs"]["Address"]["properties"]) == ["postCode", "floor"]
    assert "state" not in schema["properties"]


def test_arguments_arrive_as_their_declared_types(episode):
    arguments = {"orderId": "O", "size": 25.0, "weight": 25, "colour": "red", "when": "2026-03-01", "speed": 2.0}
    got = episode.call_tool("ship", arguments | {"to": {"postCode": "N1", "floor": 2.0}, "counts": [1.0]}).output
    assert (got["size"], got["weight"], got["counts"], got["speed"]) == ("25", "25.0", "[1]", "2")
    assert got["to"] == "Address(post_code='N1', floor=2)"
    assert (got["colour"], got["when"]) == ("<Colour.RED: 'red'>", "datetime.date(2026, 3, 1)")
    assert got["order_id"] == "'O'"  # camel_case leaves the output alone.


def test_a_dict_keyed_by_an_int_enum_takes_the_numbers_as_text(blank):
    source = """
from enum import IntEnum

class Level(IntEnum):
    LOW = 1
    HIGH = 2

class Colour(Enum):
    RED = "red"

class Node(CamelModel):
    edges: dict["Node", int] = {}

@tool
def set_limits(state, limits: dict[Level, int], colours: dict[Colour, int], node: Node | None = None):
    "Set the limits."
    return [key.name for key in (*limits, *colours)]
"""
    episode = build(blank, source).episode("T")
    assert episode.call_tool("set_limits", {"limits": {"2": 5}, "colours": {"red": 1}}).output == ["HIGH", "RED"]
    refused = episode.call_tool("set_limits", {"limits": {"3": 5}, "colours": {}})
    assert refused.is_error
    assert '"1" or "2"' in refused.output["message"]


def test_arguments_that_do_not_fit_are_refused_by_name(episode):
    misfits = {
        "size": ["25", 2.5, True, 0, None],
        "weight": ["25", False],
        "urgent": [1, "true"],
        "orderId": [25],
        "when": ["soon", 86400],
        "colour": ["RED"],
        "speed": [True],
        "to": [{}, {"postCode": "N1", "city": "x"}],
    }
    for name, values in misfits.items():
        for value in values:
            result = episode.call_tool("ship", {"orderId": "O", name: value})
            assert result.is_error, (name, value)
            assert result.output["code"] == "invalid_input"
            assert name in result.output["message"]
    assert "orderId" in episode.call_tool("ship").output["message"]


@pytest.mark.parametrize("arguments", [["O"], "O", {"orderId": object()}, {"orderId": "O", "weight": float("nan")}])
def test_arguments_that_are_no_json_object_are_refused_and_recorded(blank, arguments):
    episode = build(blank, TOOLS).episode("T")
    assert episode.call_tool("ship", arguments).output["code"] == "invalid_input"
    assert episode.save().result.tool_errors == 1


def test_an_undeclared_argument_is_refused_with_the_real_names(episode):
    for name, real in (("ship", "orderId"), ("closed", "whole, real")):
        failure = episode.call_tool(name, {"order_id": "O"}).output
        assert failure["code"] == "invalid_input"
        assert "order_id" in failure["message"]
        assert real in failure["message"]
    assert episode.call_tool("opened", {"order_id": "O"}).output == {"order_id": "'O'"}


def test_any_argument_name_works(episode):
    names = ["json", "copy", "model_config", "schema", "_hidden", "self", "from_"]
    assert spec(episode, "odd-one").description == "Given."
    assert list(spec(episode, "odd-one").input_schema["properties"]) == names
    assert episode.call_tool("odd-one", dict(zip(names, range(7), strict=True))).output == list(range(7))


def test_define_tool_keeps_its_schema_and_checks_numbers_alike(episode):
    assert spec(episode, "closed").input_schema.keys() == {"type", "properties"}
    assert episode.call_tool("closed", {"whole": 25.0, "real": 25}).output == {"whole": "25", "real": "25.0"}
    assert episode.call_tool("closed", {"whole": "25"}).output["code"] == "invalid_input"


def test_arguments_and_outputs_are_no_handles_into_the_world_or_the_record(episode):
    arguments = {"items": [[1]]}
    episode.call_tool("closed", arguments)
    arguments["items"][0].append("the agent's")
    episode.call_tool("do", {"code": "result = state['kept']"}).output["items"][0].append("the agent's")
    do(episode, "state['kept']['items'][0].append(2)")
    assert episode.state["kept"] == {"items": [[1, 2]]}
    assert episode.recording.steps[0].input == episode.recording.steps[1].output == {"items": [[1]]}


def test_a_tool_error_reaches_the_agent_with_details_only_if_it_has_some(blank):
    episode = build(blank).episode("T")
    assert do(episode, "raise ToolError('mine', 'No.')").output == {"code": "mine", "message": "No."}
    step = do(episode, "raise ToolError('conflict', 'No.', {'on': date(2026, 1, 1)})")
    assert (step.is_error, step.output["details"]) == (True, {"on": "2026-01-01"})


def test_an_unknown_tool_is_a_failure_that_suggests_the_nearest(desk):
    result = desk.env.episode("TASK-001").call_tool("list_ticket")
    assert (result.is_error, result.output["code"]) == (True, "tool_not_found")
    assert "list_tickets" in result.output["message"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise KeyError('secret')", "secret"),
        ("raise SystemExit('secret')", "secret"),
        ("result = object()", "no JSON form"),
        ("result = float('nan')", "no JSON form"),
    ],
)
def test_an_authors_bug_goes_to_the_trace_and_not_to_the_agent(blank, code, cause):
    step = do(build(blank).episode("T"), code)
    assert (step.is_error, step.output["code"]) == (True, "internal_error")
    assert cause not in str(step.output)
    assert cause in step.problem.message
    assert step.problem.file.endswith("index.py")


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("@tool(name='do')\ndef other(state): ...", "tool_duplicate"),
        ("class Thing: ...\n@tool\ndef bad(state, thing: Thing): ...", "tool_schema_invalid"),
        ("bad = define_tool(name='b', description='', input_schema={'required': 3}, run=max)", "tool_schema_invalid"),
    ],
)
def test_an_unusable_tool_is_reported_before_the_run(blank, source, code):
    assert refusal(build(blank, source).episode, "T").code == code


def test_a_function_that_cannot_be_a_tool_is_refused_where_it_is_defined():
    for function, words in ((lambda: 0, "state first"), (lambda state, **rest: 0, "no schema")):
        with pytest.raises(TypeError, match=words):
            tool(function)


def test_a_tool_that_yields_may_refuse_or_fail_like_any_other(blank):
    source = """
        @tool
        def rows(state, refuse: bool):
            yield 1
            raise ToolError("not_found", "No more.") if refuse else KeyError("gone")
    """
    episode = build(blank, source).episode("T")
    assert episode.call_tool("rows", {"refuse": True}).output == {"code": "not_found", "message": "No more."}
    assert episode.call_tool("rows", {"refuse": False}).output["code"] == "internal_error"
    assert episode.recording.steps[1].problem.message == "KeyError: 'gone'"


def test_bind_tools_chooses_camel_case_for_the_tools_that_do_not_choose():
    def echo(state, order_id: str):
        return order_id

    schema = {"properties": {"order_id": {}}}
    given = define_tool(name="given", description="", input_schema=schema, run=lambda state, arguments: None)
    tools = [tool(echo), tool(camel_case=False)(echo), tool(camel_case=True)(echo), given]

    def spellings(**options):
        return [name for bound in bind_tools({}, tools, **options) for name in bound.input_schema["properties"]]

    assert spellings() == ["order_id", "order_id", "orderId", "order_id"]
    assert spellings(camel_case=True) == ["orderId", "order_id", "orderId", "order_id"]
    assert bind_tools({}, tools, camel_case=True)[0].run({"orderId": "O1"}) == "O1"
    assert bind_tools({}, tools)[0].run({"order_id": "O1"}) == "O1"
