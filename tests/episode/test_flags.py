"""Writes that the author will not have meant are flagged on the call that made them."""

import pytest

from tests.building import build, do, exact, refusal

WORLD = """
class Part(CamelModel):
    name: str = "x"

class FancyPart(Part):
    colour: str = "red"

class Simple(CamelModel):
    id: str
    unit_count: int = 1
    limit: int | None = None
    active: bool = True
    status: Literal["open", "closed"] = "open"
    due: date = date(2026, 1, 1)
    part: Part = Part()

class FancySimple(Simple):
    reason: str = "why"

class Loose(CamelModel):
    id: str
    price: float | None = None
    extra: dict[str, Any] = {{}}
    _secret: int = PrivateAttr(0)

class State(CamelModel):
    simple: {collection}Simple]
    loose: {collection}Loose]

def create_state() -> State:
    return State(simple=data.table("rows", Simple), loose=data.table("rows", Loose))
"""
LOSSES = {
    "simple.unit_count = 'many'": "/simple/a~1b/unitCount",
    "simple.unit_count = '25'": "/simple/a~1b/unitCount",
    "simple.active = 0": "/simple/a~1b/active",
    "simple.status = 'lost'": "/simple/a~1b/status",
    "simple.limit = float('nan')": "/simple/a~1b/limit",
    "simple.due = '2026-01-01'": "/simple/a~1b/due",
    "simple.part = FancyPart()": "/simple/a~1b/part",
    "state.simple['a/b'] = FancySimple(id='a/b')": "/simple/a~1b",
    "state.simple['new'] = {'id': 'new'}": "/simple/new",
    "state.simple = None": "/simple",
    "loose.price = float('nan')": "/loose/a~1b/price",
    "loose.price = float('inf')": "/loose/a~1b/price",
    "loose.extra['when'] = date(2026, 1, 1)": "/loose/a~1b/extra/when",
    "loose.extra['pair'] = (1, 2)": "/loose/a~1b/extra/pair",
    "loose.extra['thing'] = object()": "/loose/a~1b/extra/thing",
    "loose.extra['by'] = {1: 'one'}": "/loose/a~1b/extra/by/1",
    "state.simple['a/b'] = simple.model_copy(update={'unitCount': 2})": "/simple/a~1b/unitCount",
    "state.simple['new'] = simple.model_copy(update={'limt': 2})": "/simple/new/limt",
    "simple.part = simple.part.model_copy(update={'nam': 'y'})": "/simple/a~1b/part/nam",
    "simple.__dict__['limt'] = 2": "/simple/a~1b/limt",
    "state.__dict__['other'] = 2": "/other",
    "loose._secret = 1": "/loose/a~1b/_secret",
}
ROWS = "simple, loose = state.simple['a/b'], state.loose['a/b']; "


def flags(step):
    return [(flag.code, flag.path) for flag in step.flags]


@pytest.fixture(params=["Table[", "dict[str, "], ids=["tables", "dicts"])
def episode(request, blank):
    return build(blank, WORLD.format(collection=request.param), rows=[{"id": "a/b"}]).episode("T")


@pytest.mark.parametrize("write", LOSSES)
def test_a_write_that_would_not_survive_json_is_flagged_once_with_its_path(episode, write):
    step = do(episode, ROWS + write)
    assert not step.is_error
    assert flags(step) == [("state_not_serializable", LOSSES[write])]
    assert flags(do(episode, "pass")) == []


def test_replacing_a_table_repeats_no_earlier_flag(episode):
    assert do(episode, ROWS + "simple.status = 'lost'").flags
    assert do(episode, "state.loose = type(state.loose)()").flags == []


def test_true_in_an_int_field_is_recorded_as_the_number_that_it_is(episode):
    step = do(episode, ROWS + "simple.limit = True")
    assert ([exact(change.value) for change in step.changes], step.flags) == (["1"], [])


def test_sound_writes_are_not_flagged(episode):
    step = do(episode, ROWS + "loose.price = 2; simple.due = date(2027, 1, 1); loose.extra['a'] = [True, 1, None]")
    assert (len(step.changes), step.flags) == (3, [])


def test_a_world_left_unfit_for_state_is_an_error_until_it_is_mended(episode):
    do(episode, ROWS + "simple.status = 'lost'")
    assert episode.grade().verdict == "error"
    assert "/simple/a~1b/status" in episode.grade().error
    do(episode, ROWS + "simple.status = 'closed'")
    assert episode.grade().verdict == "pass"


@pytest.mark.parametrize("value", ["float('nan')", "date(2026, 1, 1)", "{1}"])
def test_a_plain_dict_holds_only_json(blank, value):
    episode = build(blank).episode("T")
    do(episode, "state['x'] = None")
    assert flags(do(episode, f"state['x'] = {value}")) == [("state_not_serializable", "/x")]


def test_a_table_declared_as_another_mapping_is_refused_with_the_remedy(blank):
    source = "def create_state() -> dict[str, dict[str, dict]]: return {'rows': data.table('rows', dict)}"
    error = refusal(build(blank, source, rows=[{"id": "a"}]).episode, "T")
    assert "/rows: It holds a Table" in error.message
    assert "Table[Row]" in error.message


def test_a_cycle_is_flagged_and_recording_resumes_once_it_is_gone(blank):
    episode = build(blank).episode("T")
    assert [flag.code for flag in do(episode, "state['me'] = state; state['count'] = 1").flags] == [
        "state_not_serializable"
    ]
    do(episode, "del state['me']")
    assert episode.save().state() == {"count": 1}


def test_an_initial_world_that_would_not_survive_is_refused(blank):
    env = build(blank, "def create_state() -> dict[str, Any]: return {'now': date(2026, 1, 1)}")
    error = refusal(env.episode, "T")
    assert error.code == "state_not_serializable"
    assert "/now" in error.message


def test_sets_are_written_sorted_wherever_they_are(blank):
    source = """
        class Leaf(BaseModel):
            tags: set[str]

        class Branch(BaseModel):
            leaves: Table[Leaf]

        class State(BaseModel):
            numbers: frozenset[int]
            leaves: Table[Leaf]
            branches: Table[Branch]

        def create_state() -> State:
            leaves, branches = data.table("leaves", Leaf), data.table("branches", Branch)
            return State(numbers={100, 9, -1}, leaves=leaves, branches=branches)
    """
    letters = list("abcdefghijkl")
    leaves, ordered = {"x": {"tags": letters[::-1]}}, {"x": {"tags": letters}}
    episode = build(blank, source, leaves=leaves, branches={"b": {"leaves": leaves}}).episode("T")
    assert do(episode, "result = state.leaves.values()").output == [ordered["x"]]
    assert do(episode, "state.branches['b'].leaves['x']").changes == []
    do(episode, "state.leaves['x'].tags.add('z'); state.branches['b'].leaves['x'].tags.add('z')")
    run, grown = episode.save(), {"x": {"tags": [*letters, "z"]}}
    assert run.state(0) == {"numbers": [-1, 9, 100], "leaves": ordered, "branches": {"b": {"leaves": ordered}}}
    assert run.state() == {"numbers": [-1, 9, 100], "leaves": grown, "branches": {"b": {"leaves": grown}}}


@pytest.mark.parametrize("failure", ["ToolError('conflict', 'No.')", "KeyError('x')"])
def test_a_call_that_fails_after_a_change_is_flagged_and_not_rolled_back(blank, failure):
    episode = build(blank).episode("T")
    assert flags(do(episode, f"raise {failure}")) == []
    assert flags(do(episode, f"state['count'] = 1; raise {failure}")) == [("changed_then_failed", "/count")]
    assert episode.save().state() == {"count": 1}


def test_a_read_only_tool_is_flagged_only_when_it_changes_the_world(blank):
    source = """
        @tool(read_only=True)
        def peek(state):
            state["count"] = 1
    """
    episode = build(blank, source).episode("T")
    episode.call_tool("peek")
    episode.call_tool("peek")
    assert [flags(step) for step in episode.recording.steps] == [[("read_only_changed", "/count")], []]
