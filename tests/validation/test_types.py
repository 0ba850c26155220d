"""Types and names that an environment's JSON cannot hold."""

import pytest

from silo_core.validation.validate import check_environment
from silo_core.workers.pool import Pool

HEAD = """
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo
from silo_core import CamelModel, Table, tool
"""


def findings(blank, *codes):
    with Pool(blank.path) as pool:
        return [one for one in check_environment(pool).findings if one.code.startswith(codes)]


def world(blank, kind, value):
    state = (
        f"class State(CamelModel):\n    part: {kind}\ndef create_state() -> State:\n    return State(part={value})\n"
    )
    blank.write("environment.py", HEAD + state)


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        ("datetime", "datetime(2026, 3, 28, tzinfo=ZoneInfo('Europe/Paris'))", "/part loses its time zone"),
        ("Table[deque[int]]", "Table(a=deque(maxlen=2))", "/part/a loses its maxlen"),
        ("defaultdict[str, int]", "defaultdict(lambda: 10)", "/part loses its default"),
        ("dict[str, Any]", "{'hits': Counter()}", "/part/hits loses its default"),
        ("OrderedDict[str, int]", "OrderedDict()", "/part is an OrderedDict"),
    ],
)
def test_what_json_does_not_keep_is_a_warning(blank, kind, value, words):
    world(blank, kind, value)
    [found] = findings(blank, "state_")
    assert found.level == "warning" and words in found.message


def test_what_its_type_brings_back_is_no_warning(blank):
    kind = "tuple[Counter[str], defaultdict[str, int], deque[int], datetime]"
    world(blank, kind, "(Counter(), defaultdict(lambda: 0), deque(), datetime(2026, 3, 28, tzinfo=UTC))")
    assert findings(blank, "state_") == []


def test_two_fields_with_one_json_name_are_an_error(blank):
    world(blank, "int", "1")
    blank.edit("environment.py", "class State", "class Row(CamelModel):\n    line_1: str\n    line1: str\nclass State")
    [found] = findings(blank, "name_clash")
    assert (found.level, found.line) == ("error", 6)
    assert 'fields line_1 and line1 of Row have the same JSON name, "line1"' in found.message


@pytest.mark.parametrize("camel_case", [True, False])
def test_two_parameters_with_one_json_name_are_an_error(blank, camel_case):
    echo = f"@tool(camel_case={camel_case})\ndef echo(state, line_1: str, line1: str): ...\ntools = [echo]\n"
    blank.write("tools/__init__.py", HEAD + echo)
    found = findings(blank, "name_clash")
    assert [one.level for one in found] == (["error"] if camel_case else [])
    assert all("parameters line_1 and line1 of echo" in one.message for one in found)
