"""Changes to rows and State that a comparison of fields with `==` would miss."""

import pytest

from tests.building import build, do

WORLD = """
    from decimal import Decimal
    from pydantic import field_serializer

    class Row(BaseModel, extra="allow"):
        id: str
        n: {kind}

    class Other(Row):
        pass

    class State(BaseModel):
        day: int
        rows: Table[Row]

    def create_state() -> State:
        return State(day=1, rows=data.table("rows", Row))
"""


def after_a_quiet_call(desk, code, kind="int", more=""):
    episode = build(desk, WORLD.format(kind=kind) + more, rows=[{"id": "a", "n": 1}]).episode("T")
    assert not do(episode, "state.rows['a']").changes
    step = do(episode, f"row = state.rows['a']; {code}")
    assert not step.is_error
    return [change.path for change in step.changes], [flag.path for flag in step.flags]


@pytest.mark.parametrize(
    ("code", "kind", "changed", "flagged"),
    [
        ("row.n = 1", "int", [], []),
        ("row.n = True", "int | bool", ["/rows/a/n"], []),
        ("row.n = Decimal('1.0')", "Decimal", ["/rows/a/n"], []),
        ("row.note = 'x'", "int", ["/rows/a/note"], []),
        ("state.rows['a'] = Other(id='a', n=1)", "int", [], ["/rows/a"]),
        ("state.day = 2", "int", ["/day"], []),
        ("state.rows = Table({'a': Row(id='a', n=2)})", "int", ["/rows/a/n"], []),
    ],
)
def test_a_change_that_equality_would_miss_is_seen(desk, code, kind, changed, flagged):
    assert after_a_quiet_call(desk, code, kind) == (changed, flagged)


def test_a_table_that_was_swapped_for_an_equal_one_is_the_one_watched(desk):
    episode = build(desk, WORLD.format(kind="int"), rows=[{"id": "a", "n": 1}]).episode("T")
    assert not do(episode, "state.rows = Table({'a': Row(id='a', n=1)})").changes
    assert [change.path for change in do(episode, "state.rows['a'].n = 5").changes] == ["/rows/a/n"]


def test_a_state_that_writes_what_its_tables_hold_is_always_written_out(desk):
    more = """
    class State(State):
        @field_serializer("day")
        def counted(self, day):
            return len(self.rows)

    def create_state() -> State:
        return State(day=1, rows=data.table("rows", Row))
    """
    assert after_a_quiet_call(desk, "del state.rows['a']", more=more)[0] == ["/day", "/rows/a"]
