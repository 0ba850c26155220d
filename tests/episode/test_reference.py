"""`context.world_after` and `check_never_changed`, in real runs."""

import json

import pytest

from silo_core import Check, VerifierContext
from silo_core.episode.grading import grade_recording
from silo_core.episode.loading import LoadedEnvironment
from silo_core.world.table import internals
from tests.building import build, do, read, refusal, trace

SOURCE = """
from silo_core import check_never_changed, check_world

made = []

def create_state() -> {kind}:
    return {{"rows": data.table("rows", dict)}}

@tool
def add(state, key: str):
    made.append(key)
    state["rows"][key]["n"] += 1

@tool
def purge(state):
    for key in state["rows"]:
        del state["rows"][key]

@tool
def refuse(state):
    raise ToolError("closed", "The shop is closed.")

@verifier(id="V")
def grader(final, initial, context):
    {body}
"""
ADD = {"tool": "add", "input": {"key": "a"}}


def shop(blank, *lines, kind="dict[str, Table[dict]]", **task):
    env = build(blank, SOURCE.format(kind=kind, body="\n    ".join(lines)), rows={"a": {"n": 0}, "b": {"n": 0}})
    blank.write("tasks/T.json", json.dumps({"id": "T", "title": "T", "instruction": "Do.", "verifierId": "V"} | task))
    return env


@pytest.mark.parametrize("kind", ["dict[str, Any]", "dict[str, Table[dict]]"])
def test_the_calls_run_once_from_the_recorded_start_and_each_verifier_gets_its_own_world(blank, kind):
    lines = [
        f"world = context.world_after([{ADD}, {ADD} | {{'actor': 'agent'}}])",
        "world['rows']['a']['n'] += 10",
        "left = len(context.world_after([{'tool': 'purge'}])['rows'])",
        "return [check('c', True, f\"{world['rows']['a']['n']} {len(made)} {left}\")]",
    ]
    start = [{"op": "replace", "path": "/rows/a/n", "value": 100}]
    run = shop(blank, *lines, kind=kind, initialChanges=start, allowedTools=["do"]).episode("T").save()
    other = shop(blank, *lines, kind=kind).episode("T").save()
    blank.write("data/rows.json", '{"a": {"n": 5}}')
    loaded = LoadedEnvironment(blank.path)
    grades = [grade_recording(loaded, run.info.task, one.recording) for one in (run, run, other, run)]
    assert [grade.checks[0].detail for grade in grades] == ["112 2 0", "112 2 0", "12 4 0", "112 4 0"]


def test_only_the_rows_that_the_calls_changed_are_loaded(blank):
    lines = [f"from {internals.__module__} import internals", f"rows = context.world_after([{ADD}])['rows']"]
    env = shop(blank, *lines, "return [check('c', list(internals(rows)[1]) == ['a'])]")
    assert env.episode("T").grade().passed


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({"tool": "refuse"}, "Call 2 of world_after, refuse, was refused (closed): The shop is closed. Fix"),
        ({"tool": "ad"}, 'Call 2 of world_after, ad, was refused (tool_not_found): There is no tool "ad". Did you'),
        ({"tool": "add", "input": {}}, "Call 2 of world_after, add, was refused (invalid_input)"),
        ({"tool": "add", "input": {"key": "z"}}, "Call 2 of world_after, add, crashed: KeyError: 'z'"),
        ({"name": "add"}, "Call 2 of world_after names no tool"),
        ({"tool": "purge", "actor": "user"}, "purge, was refused (tool_not_found): It is the agent's tool"),
        ({"tool": "purge", "arguments": {}}, 'Call 2 of world_after has "arguments", but no "input"'),
        ({"tool": "purge", "actor": "me"}, "Call 2 of world_after has the actor 'me'"),
    ],
)
def test_a_faulty_reference_is_an_error_even_if_the_verifier_catches_it(blank, call, words):
    lines = [f"try: context.world_after([{ADD}, {call}])", "except Exception: pass", "return [check('c', True)]"]
    episode = shop(blank, *lines).episode("T")
    for grade in (episode.grade(), episode.grade()):
        assert (grade.verdict, grade.problem.file) == ("error", str(blank.path / "index.py"))
        assert words in grade.error


def test_with_errors_allowed_a_runs_own_calls_give_its_final_world(blank):
    episode = shop(blank, "return [check_world('c', final, context.world_after(context.calls, allow_errors=True))]")
    episode = episode.episode("T")
    for name in ("refuse", "missing", "add"):
        episode.call_tool(name, {"key": "a"})
    do(episode, "rows = state['rows']; del rows['b']; rows['c'] = rows.pop('a'); rows['a'] = {}; 1 / 0")
    assert episode.grade().passed
    assert refusal(VerifierContext(task=episode.task).world_after, []).code == "context_without_run"


@pytest.mark.parametrize(
    ("task", "passed"),
    [
        ({"instruction": "Add a product like P-70 or XP-7."}, True),
        ({"instruction": "Add the product p-7."}, False),
        ({"simulatedUser": {"script": [{"say": "Call it P-7, please."}]}}, False),
    ],
)
def test_an_id_that_the_task_dictates_is_not_renamed(blank, task, passed):
    lines = ["expected = context.world_after([])", "expected['rows']['P-7'] = {'n': 1}"]
    episode = shop(blank, *lines, "return [check_world('c', final, expected, initial=initial)]", **task).episode("T")
    do(episode, "state['rows']['P-8'] = {'n': 1}")
    assert episode.grade().verdict == ("pass" if passed else "fail")


def test_differences_are_in_the_trace_and_runs_show_but_not_in_results_or_baselines(blank):
    env = shop(blank, f"return [check_world('c', final, context.world_after([{ADD}]))]")
    run = env.episode("T").save()
    plain = {"label": "c", "passed": False, "detail": "/rows/a/n: expected 1, got 0", "required": True}
    difference = {"path": "/rows/a/n", "expected": 1, "actual": 0}
    assert trace(run, "verifier_result")[0]["checks"] == [plain | {"differences": [difference]}]
    assert read(run, "result.json")["checks"] == [plain]
    assert run.grade.checks[0] == Check(**plain)
    assert len({run.grade.checks[0], Check(**plain)}) == 1
    assert (run.grade.checks[0] != Check(**plain)) is False
    assert "/rows/a/n  expected 1, got 0" in blank.cli("runs", "show", "latest").stdout
    blank.cli("case", "add", "latest", "--expect", "fail", "--name", "idle")
    assert json.loads((blank.path / "cases/idle.json").read_text())["recorded"]["checks"] == [plain]


def test_a_change_that_was_put_back_still_counts(blank):
    episode = shop(blank, "return [check_never_changed('c', context, outside=['rows/a'])]").episode("T")
    do(episode, "state['rows']['a']['n'] = 1; state['rows']['b']['n'] = 0.0")
    assert episode.grade().passed
    do(episode, "state['rows']['b']['n'] = 1")
    do(episode, "state['rows']['b']['n'] = 0")
    (check,) = episode.grade().checks
    assert (check.passed, check.detail) == (False, "step 2, do: /rows/b/n changed: 0.0 → 1, and 1 more")
    assert [(one.step, one.actual) for one in check.differences] == [(2, 1), (3, 0)]
    mistyped = shop(blank, "return [check_never_changed('c', context, ['row'])]")
    assert "can never match" in mistyped.episode("T").grade().error


TODOS = [{"id": number, "done": False} for number in range(4)]
SEATS = [{"taken": taken} for taken in (True, False, False)]
NEW = "l.append({'id': 9, 'done': False})"


@pytest.mark.parametrize(
    ("items", "outside", "calls", "passed"),
    [
        (TODOS, ["l/1"], ["del l[1]"], True),
        (TODOS, ["l/1"], ["del l[1]", "del l[1]"], False),
        (TODOS, ["l/1"], ["del l[1:3]"], False),
        (TODOS, ["l/1"], ["del l[1]", "l[1]['done'] = True"], False),
        (TODOS, ["l/0", "l/2/done"], ["del l[0]", "l[1]['done'] = True"], True),
        (TODOS, ["l/0", "l/2/done"], ["del l[0]", "l[2]['done'] = True"], False),
        (TODOS, ["l/0", "l/4"], ["del l[0]", NEW, "l[3]['done'] = True"], True),
        (TODOS, ["l/4"], [NEW, NEW], False),
        (SEATS, ["l/*/taken"], ["l[0]['taken'], l[1]['taken'] = False, True"], True),
        (SEATS, ["l/*/taken"], ["l[0]['taken'], l[1]['taken'] = False, True; l.pop()"], False),
        (["free", "free", "busy"], ["l/1", "l/2"], ["l[1:] = 'busy', 'free'"], True),
        (["free", "free", "busy"], ["l/1"], ["l[1:] = 'busy', 'free'"], False),
    ],
)
def test_a_path_follows_a_lists_item_from_its_place_at_the_start(blank, items, outside, calls, passed):
    lines = [
        "from silo_core import check_unchanged",
        f"paths = {outside}",
        "return [check_never_changed('a', context, paths), check_unchanged('b', final, initial, outside=paths)]",
    ]
    start = [{"op": "add", "path": "/l", "value": items}]
    episode = shop(blank, *lines, kind="dict[str, Any]", initialChanges=start).episode("T")
    for code in calls:
        assert not do(episode, f"l = state['l']; {code}").is_error
    assert [one.passed for one in episode.grade().checks] == [passed, passed]


def test_only_the_calls_that_a_verifier_leaves_in_its_context_count(blank):
    lines = (
        "from dataclasses import replace",
        "return [check_never_changed('c', replace(context, calls=context.calls[1:]))]",
    )
    episode = shop(blank, *lines).episode("T")
    do(episode, "state['rows']['a']['n'] = 1")
    do(episode, "pass")
    assert episode.grade().passed
    do(episode, "state['rows']['a']['n'] = 2")
    assert not episode.grade().passed
