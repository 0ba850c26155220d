"""Types imported under TYPE_CHECKING work alike whether they are quoted or, from Python 3.14, not."""

import sys

import pytest

from silo_core import SiloError

HEAD = """
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel

from silo_core import bind_tools as bind, check, tool, verifier

if TYPE_CHECKING:
    from annotated_types import Gt
    from silo_core import AgentInput, Check, VerifierContext
    from elsewhere import Hidden
"""

PARTS = {
    "state": """
class State(BaseModel):
    count: int = 0

def create_state() -> «Hidden»:
    return State()
""",
    "tool": """
def make():
    Step = Literal[1, 2]

    @tool
    def add(state: «Hidden», step: Step, note: Annotated[str, "any"] = "") -> «list[Hidden] | None»:
        state.count += step
    return add

add = make()
""",
    "rest": """
@verifier(id="VER-001")
def added(final: «Hidden», initial: «Hidden», context: «VerifierContext») -> «list[Check]»:
    return [check("Added", final.count == 2 and context.agent_output == "done")]

def bind_tools(state: «Hidden»):
    return bind(state, [add])

verifiers = [added]
""",
}

AGENT = """
def agent(ctx: «AgentInput») -> «Hidden»:
    assert ctx.call_tool("add", {"step": 3}).is_error
    ctx.call_tool("add", {"step": 2})
    return "done"
"""

lazy = pytest.mark.skipif(sys.version_info < (3, 14), reason="Annotations are lazy from Python 3.14.")


@pytest.fixture(params=[pytest.param("'", id="quoted"), pytest.param("", id="unquoted", marks=lazy)])
def write(request, desk):
    """Write the environment, with some parts replaced, and an agent. Each «type» is quoted or not."""
    quotes = str.maketrans({"«": request.param, "»": request.param})

    def write(**parts):
        desk.write("index.py", (HEAD + "".join((PARTS | parts).values())).translate(quotes))
        return desk.agent((HEAD + AGENT).translate(quotes))

    return write


def test_types_that_silo_does_not_need_may_be_missing(desk, write):
    assert desk.env.run("TASK-001", agent=write()).verdict == "pass"


@pytest.mark.parametrize(
    ("kind", "name"), [("Hidden", "Hidden"), ("list[Hidden] | None", "Hidden"), ("Annotated[int, Gt(0)]", "Gt")]
)
def test_a_missing_type_of_an_argument_is_named(desk, write, kind, name):
    write(tool=f"\n@tool\ndef add(state, step: «{kind}»): ...\n")
    with pytest.raises(SiloError, match=f"The schema of add is not valid: name '{name}' is not defined"):
        desk.env.episode("TASK-001")


@pytest.mark.parametrize(
    "state",
    [
        "def create_state() -> «Hidden»:\n    return {}",
        "class State(BaseModel):\n    row: «Hidden | None» = None\ndef create_state() -> State:\n    return State()",
        "@dataclass\nclass State:\n    row: «Hidden | None» = None\ndef create_state() -> State:\n    return State()",
    ],
    ids=["dict", "model", "dataclass"],
)
def test_a_missing_type_of_the_state_is_named(desk, write, state):
    write(state=f"\n{state}\n")
    with pytest.raises(SiloError, match="Hidden"):
        desk.env.episode("TASK-001")
