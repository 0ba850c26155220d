import json

import pytest

from silo_core.project.fingerprints import fingerprints_of
from tests.audit.shop import send, shop
from tests.building import build, do, read, refusal, trace

UNASSIGN = {"op": "replace", "path": "/tickets/TKT-002/assigneeId", "value": None}
ROW = "class Row(CamelModel):\n    n: int\n    seen_by: list[str] = []\n"
ROWS = '{"a": {"n": 1, "seenBy": []}, "b": {"n": 2, "seenBy": []}}'
WORLDS = {
    "tables": f"{ROW}class State(CamelModel):\n    day: int\n    rows: Table[Row]\n"
    f"def create_state() -> State: return State(day=1, rows={ROWS})",
    "models": f"{ROW}class State(CamelModel):\n    day: int\n    rows: dict[str, Row]\n"
    f"def create_state() -> State: return State(day=1, rows={ROWS})",
    "plain": f'def create_state() -> dict[str, Any]: return {{"day": 1, "rows": {ROWS}}}',
}


def set_task(desk, task="TASK-001", **fields):
    file = desk.path / f"tasks/{task}.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields, indent=2))


def prepare(desk, body):
    desk.write("index.py", (desk.path / "index.py").read_text() + f"\n\ndef prepare_task(state, task):\n    {body}\n")


@pytest.mark.parametrize("kind", WORLDS)
def test_a_patch_gives_one_task_its_own_world(blank, kind):
    env = build(blank, WORLDS[kind])
    blank.write("tasks/U.json", (blank.path / "tasks/T.json").read_text().replace('"T"', '"U"'))
    patch = [
        {"op": "copy", "from": "/rows/a", "path": "/rows/c"},
        {"op": "add", "path": "/rows/c/seenBy/-", "value": "me"},
        {"op": "remove", "path": "/rows/b"},
        {"op": "replace", "path": "/day", "value": 2},
    ]
    set_task(blank, "T", initialChanges=patch)
    start = {"day": 2, "rows": {"a": {"n": 1, "seenBy": []}, "c": {"n": 1, "seenBy": ["me"]}}}
    for _ in range(2):
        episode = env.episode("T")
        write = 'state["rows"]["c"]["seenBy"].append("x")' if kind == "plain" else 'state.rows["c"].seen_by.append("x")'
        assert [change.path for change in do(episode, write).changes] == ["/rows/c/seenBy/1"]
        run, other = episode.save(), env.episode("U").save()
        assert run.state(0) == start and run.passed
        assert other.state(0) == read(run, "initial-state.json") == {"day": 1, "rows": json.loads(ROWS)}
    assert [change["path"] for change in read(run, "state-diff.json")["changes"]] == ["/rows/c/seenBy/1"]
    assert (read(run, "run.json")["formatVersion"], read(run, "result.json")["verdict"]) == (2, "pass")
    assert read(other, "run.json")["formatVersion"] == 1 and "verdict" not in read(other, "result.json")
    assert trace(run)[0]["initialChanges"] and "initialChanges" not in trace(other)[0]


def test_step_0_holds_the_defaults_that_the_patch_left_out(blank):
    env = build(blank, WORLDS["tables"])
    set_task(blank, "T", initialChanges=[{"op": "add", "path": "/rows/c", "value": {"n": 3}}])
    episode = env.episode("T")
    do(episode, 'state.rows["c"].seen_by.append("x")')
    run = episode.save()
    assert [run.state(step)["rows"]["c"]["seenBy"] for step in (0, 1)] == [[], ["x"]]


def test_prepare_task_follows_the_patch_and_the_verifier_starts_from_both(desk):
    set_task(desk, initialChanges=[UNASSIGN], params={"close": "TKT-001"})
    prepare(
        desk,
        'if task.params and state.tickets["TKT-002"].assignee_id is None: state.tickets.pop(task.params.pop("close"))',
    )
    run = desk.env.run("TASK-001", "triage")
    assert run.passed and "TKT-001" not in run.state(0)["tickets"] and run.info.task.params == {"close": "TKT-001"}
    assert read(run, "state-diff.json")["collections"]["tickets"]["changed"] == ["TKT-002", "TKT-004"]
    assert read(desk.env.run("TASK-002", "count_ageing"), "run.json")["formatVersion"] == 1


def test_a_regrade_uses_the_recorded_start_and_a_replay_todays(desk):
    set_task(desk, initialChanges=[UNASSIGN])
    run = desk.env.run("TASK-001", "triage")
    set_task(desk, initialChanges=[UNASSIGN, UNASSIGN | {"path": "/tickets/TKT-001/subject", "value": "New"}])
    assert desk.json("runs", "regrade") == {"graded": 1, "flipped": [], "ungradable": [], "crashedAfterWriting": []}
    replay = desk.silo.runs.replay(run.id)
    assert replay.initial_world_differs and replay.current.world(0)["tickets"]["TKT-001"]["subject"] == "New"


@pytest.mark.parametrize(
    ("is_prepared", "edit", "is_old"),
    [
        (False, {"initialChanges": []}, True),
        (False, {"allowedTools": []}, True),
        (False, {"params": {"a": 1}, "title": "Other"}, False),
        (True, {"params": {"a": 1}}, True),
        (True, {"title": "Other"}, False),
    ],
)
def test_editing_a_start_makes_its_runs_old(desk, is_prepared, edit, is_old):
    set_task(desk, initialChanges=[UNASSIGN])
    if is_prepared:
        prepare(desk, "pass")
    made_with = desk.env.episode("TASK-001").save().info.fingerprints
    set_task(desk, **edit)
    assert made_with.is_older_than(fingerprints_of(desk.path), desk.env.tasks.get("TASK-001")) == is_old


@pytest.mark.parametrize(
    ("fields", "code", "words", "line"),
    [
        (
            {"initialChanges": [UNASSIGN, {"op": "remove", "path": "/ticket"}]},
            "task_start_invalid",
            "mean tickets?",
            13,
        ),
        ({"initialChanges": [UNASSIGN | {"value": 5}]}, "task_start_invalid", "/tickets/TKT-002/assigneeId", 7),
        ({"initialChanges": [{"op": "add", "path": "/extra", "value": 1}]}, "task_start_invalid", "/extra", 7),
        ({"initialChanges": [{"op": "remove", "path": "/agents"}]}, "task_start_invalid", "/agents", 7),
        ({"allowedTools": ["list_agents", "list_ticket"]}, "task_tool_unknown", "mean list_tickets?", 9),
    ],
)
def test_a_faulty_start_names_its_file_line_and_task(desk, fields, code, words, line):
    set_task(desk, **fields)
    error = refusal(desk.env.episode, "TASK-001")
    assert (error.code, error.problem.file, error.problem.line) == (code, str(desk.path / "tasks/TASK-001.json"), line)
    assert words in error.message and "TASK-001 " in error.problem.message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('state.tickets["nothing"]', "KeyError"),
        ("return state.model_copy()", "would be ignored"),
        ('state.tickets["TKT-001"].__dict__["status"] = "odd"', "/tickets/TKT-001/status"),
    ],
)
def test_a_faulty_prepare_task_stores_no_run(desk, body, words):
    prepare(desk, body)
    error = refusal(desk.env.run, "TASK-001", "triage")
    assert words in error.message and "TASK-001" in error.message and error.problem.file.endswith("index.py")
    assert desk.silo.runs.list() == []


def test_other_tools_are_hidden_from_the_agent_and_from_exports(desk):
    set_task(desk, allowedTools=["list_agents"])
    episode = desk.env.episode("TASK-001")
    assert [tool.name for tool in episode.tools] == ["list_agents"]
    output = episode.call_tool("assign_ticket", {"ticketId": "TKT-001", "agentId": "AGT-001"}).output
    assert output["code"] == "tool_not_found" and "list_tickets" not in output["message"]
    exported = json.loads(desk.cli("runs", "export", episode.save().id).stdout)
    assert [tool["function"]["name"] for tool in exported["tools"]] == ["list_agents"]


@pytest.mark.slow
def test_the_audit_finds_calls_that_only_the_tasks_own_world_accepts(tmp_path):
    extra = """
    @also
    def refund(state: State, order_id: str) -> str:
        if order(state, order_id)["quantity"] < 5:
            raise ToolError("small", "Too small.")
        state["notes"][order_id] = "refunded"
        return "ok"
    """
    desk = shop(tmp_path, 'statuses(final) == ["sent", "open", "open"]', [send("O1")], extra=extra)
    desk.write("tasks/U.json", (desk.path / "tasks/T.json").read_text().replace('"T"', '"U"'))
    desk.write("cases/other.json", (desk.path / "cases/good.json").read_text().replace('"T"', '"U"'))
    set_task(desk, "U", initialChanges=[{"op": "replace", "path": "/orders/O3/quantity", "value": 9}])
    tools = {(finding.task_id, key.tool) for finding in desk.env.audit().findings for key in finding.keys}
    assert ("U", "refund") in tools and ("T", "refund") not in tools
