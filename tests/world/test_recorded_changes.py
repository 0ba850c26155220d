"""The initial world and the patches give exactly the world after each call."""

import copy
import random

import jsonpatch
import pytest

from silo_core.jsondata.patch import apply, diff
from silo_core.jsondata.values import decode, encode
from tests.building import build, do, exact, read, trace
from tests.world.random_edits import KEYS, dump, mutate, random_json, random_row

CLASSES = """
{decorator}
class Row{base}:
    size: int
    tags: list[str]
    extra: dict[str, Any]

{decorator}
class Inner{base}:
    rows: {collection}[{key}Row]

{decorator}
class State{base}:
    rows: {collection}[{key}Row]
    inner: Inner
    notes: dict[str, Any]
"""
EDITING = """
import json
import random
from tests.world.random_edits import dump, edit

def create_state() -> State:
    return State(rows={rows}, inner=Inner(rows={rows}), notes=data.json("notes"))

kept = {{}}

@tool
def shake(state, seed: int, first: bool):
    if first:
        kept.update(rows=[], collections=[])
    rng = random.Random(seed)
    for _ in range(rng.randrange(5)):
        edit(rng, state, Row, kept)

@verifier(id="V")
def grader(final, initial):
    return [check("Seen", True, json.dumps([dump(initial), dump(final)], sort_keys=True))]
"""
KINDS = {"model": ("", "(BaseModel)"), "dataclass": ("@dataclass", ""), "typeddict": ("", "(TypedDict)"), "dict": None}


def rebuild(world, changes):
    """Apply a patch with an independent library, checking each `before` on the way."""
    world = copy.deepcopy(world)
    for change in changes:
        if change["op"] != "add":
            assert exact(jsonpatch.JsonPointer(change["path"]).resolve(world)) == exact(change["before"])
        world = jsonpatch.apply_patch(world, [copy.deepcopy(change)], in_place=True)
    return world


@pytest.mark.parametrize("tables", [True, False], ids=["tables", "dicts"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_independent_library_rebuilds_every_step(blank, kind, tables):
    classes = "State = Inner = Row = dict\n"
    if KINDS[kind]:
        decorator, base = KINDS[kind]
        collection, key = ("Table", "") if tables else ("dict", "str, ")
        classes = CLASSES.format(decorator=decorator, base=base, collection=collection, key=key)
    rows = 'data.table("rows", Row)' if tables else 'dict(data.table("rows", Row))'
    rng = random.Random(0)
    data = {"rows": {key: random_row(rng) for key in KEYS[:7]}, "notes": {"list": [1, [1, 0], {"a/b": 1}]}}
    env = build(blank, classes + EDITING.format(rows=rows), **data)

    for seed in range(6):
        episode = env.episode("T")
        live = [exact(dump(episode.state))]
        for call in range(30):
            assert not episode.call_tool("shake", {"seed": seed * 100 + call, "first": call == 0}).is_error
            live.append(exact(dump(episode.state)))
        run = episode.save()

        world = read(run, "initial-state.json")
        assert exact(world) == live[0] == exact({"rows": data["rows"], "inner": {"rows": data["rows"]}, **data})
        for step, event in enumerate(trace(run, "tool_result"), 1):
            world = rebuild(world, event["changes"])
            assert exact(world) == live[step] == exact(run.state(step)), f"seed {seed}, step {step}"
            assert bool(event["changes"]) == (live[step] != live[step - 1])
            assert "flags" not in event
        assert exact(rebuild(run.state(0), read(run, "state-diff.json")["changes"])) == live[-1] != live[0]
        assert run.result.checks[0].detail == f"[{live[0]}, {live[-1]}]"


def test_diff_and_apply_agree_with_an_independent_library_on_random_json():
    rng = random.Random(1)
    for _ in range(1000):
        before = {"root": random_json(rng)}
        after = copy.deepcopy(before) if rng.random() < 0.7 else {"root": random_json(rng)}
        for _ in range(rng.randrange(6)):
            mutate(rng, after)
        original, changes = exact(before), diff(before, after)
        assert exact(apply(before, changes)) == exact(rebuild(before, decode(encode(changes)))) == exact(after)
        assert exact(before) == original


def test_a_change_goes_down_to_the_field(desk):
    episode = desk.env.episode("TASK-001")
    episode.call_tool("assign_ticket", {"ticketId": "TKT-001", "agentId": "AGT-001"})
    assert trace(episode.save(), "tool_result")[0]["changes"] == [
        {"op": "replace", "path": "/tickets/TKT-001/assigneeId", "value": "AGT-001", "before": None}
    ]


def test_items_may_move_around_a_table_in_a_list(blank):
    source = """
        def create_state() -> dict[str, Any]:
            return {"list": ["a", "b", data.table("rows", dict), "c", "d"]}
    """
    episode = build(blank, source, rows=[{"id": "x"}]).episode("T")
    do(episode, "items = state['list']; items[:2], items[3:] = items[3:], items[:2]")
    assert episode.save().state() == {"list": ["c", "d", {"x": {"id": "x"}}, "a", "b"]}


def test_a_long_run_steps_in_any_order(blank):
    episode = build(blank).episode("T")
    for _ in range(140):
        do(episode, "state['count'] += 1")
    run = episode.save()
    for step in (130, 0, 64, 140, 63, 128, 65):
        assert run.state(step) == {"count": step}
