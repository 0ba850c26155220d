"""Small environments in one file, for tests of one behaviour."""

import json
import textwrap

import pytest

from silo_core import SiloError

_HEAD = """\
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PrivateAttr
from typing_extensions import TypedDict

from silo_core import CamelModel, Data, Table, Tool, ToolError, check, define_tool, optional, tool, verifier
from silo_core import bind_tools as bind

data = Data(__file__)

def create_state() -> dict[str, Any]:
    return {"count": 0}

@verifier(id="V")
def grader(final, initial):
    return [check("Graded", True)]

@tool
def do(state, code: str):
    scope = globals() | {"state": state}
    exec(code, scope)
    return scope.get("result")

"""
_FOOT = """
def bind_tools(state):
    return bind(state, [found for found in globals().values() if isinstance(found, Tool)])

verifiers = [grader]
"""


def build(desk, source="", *, head="", **data):
    """Give `desk` the task T. `source` adds tools, and may redefine `create_state` and `grader`."""
    desk.write("index.py", head + _HEAD + textwrap.dedent(source) + _FOOT)
    task = {"id": "T", "title": "Try", "instruction": "Try it.", "verifierId": "V", "params": {"secret": [1]}}
    desk.write("tasks/T.json", json.dumps(task))
    for name, value in data.items():
        desk.write(f"data/{name}.json", json.dumps(value))
    return desk.env


def do(episode, code):
    """Run statements inside a real tool, and give the recorded step."""
    episode.call_tool("do", {"code": code})
    return episode.recording.steps[-1]


def refusal(action, *args, **options):
    with pytest.raises(SiloError) as caught:
        action(*args, **options)
    return caught.value


def exact(value):
    """Text that tells 1 from 1.0 and true, and ignores key order."""
    return json.dumps(value, sort_keys=True)


def read(run, name):
    return json.loads((run.path / name).read_bytes())


def trace(run, kind=None):
    events = map(json.loads, (run.path / "trace.jsonl").read_bytes().splitlines())
    return [event for event in events if kind in (None, event["type"])]
