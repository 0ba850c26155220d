"""What a run leaves on disk, and reading it back."""

import json
import os
import shutil

import pytest

from silo_core import SiloError
from tests.building import build, do, read, refusal, trace
from tests.support import Desk

EVENTS = {
    "run_start": "runId environment task config tools",
    "tool_call": "callId tool input",
    "tool_result": "callId tool output isError durationMs changes",
    "agent_output": "output",
    "run_end": "terminationReason error toolCalls toolErrors durationMs",
    "verifier_result": "verifierId passed reward checks",
}


@pytest.fixture
def run(desk):
    return desk.env.run("TASK-001", "triage")


def test_the_folder_and_run_json(desk, run):
    assert run.path == desk.root / ".silo/runs" / run.id
    files = {"run.json", "result.json", "state-diff.json", "trace.jsonl", "initial-state.json"}
    assert set(os.listdir(run.path)) == files
    info = read(run, "run.json")
    assert info.pop("startedAt") <= info.pop("finishedAt")
    assert isinstance(info.pop("durationMs"), float)
    assert info.pop("fingerprints").keys() == {"data", "tools", "verifier"}
    assert info == {
        "parent": None,
        "formatVersion": 1,
        "runId": run.id,
        "environment": "desk",
        "taskId": "TASK-001",
        "task": json.loads((desk.path / "tasks/TASK-001.json").read_text()),
        "verifierId": "VER-001",
        "verifierName": "Unassigned tickets triaged to available agents",
        "config": {"maxToolCalls": 100, "timeoutMs": 120000, "agentPath": "triage"},
        "terminationReason": "completed",
        "toolCallCount": 4,
    }


def test_result_json(desk):
    result = read(desk.env.run("TASK-001", "round_robin"), "result.json")
    label = "Every unassigned open ticket now has an owner"
    assert result.pop("checks")[0] == {"label": label, "passed": False, "detail": "1 of 2 assigned", "required": True}
    assert result == {
        "passed": False,
        "reward": 0.67,
        "requiredPassed": 1,
        "requiredTotal": 2,
        "failedRequired": [label],
        "checksPassed": 2,
        "checksFailed": 1,
        "toolCalls": 4,
        "toolErrors": 1,
        "terminationReason": "completed",
        "agentOutput": "Assigned 2 tickets.",
        "error": None,
    }


def test_the_trace(run):
    events = trace(run)
    calls = ["tool_call", "tool_result"] * 4
    assert [event["type"] for event in events] == ["run_start", *calls, "agent_output", "run_end", "verifier_result"]
    assert [event["seq"] for event in events] == list(range(1, 13))
    assert [event["callId"] for event in events[1:9]] == [1, 1, 2, 2, 3, 3, 4, 4]
    assert events[0]["runId"] == run.id
    for event in events:
        assert event.keys() >= {"at", *EVENTS[event["type"]].split()}


def test_the_state_diff(blank):
    env = build(blank, "def create_state(): return {'count': 0, 'rows': {'a': {'n': 1}, 'b': {}, 'c': {}}}")
    episode = env.episode("T")
    do(episode, "state['count'] = 2; rows = state['rows']; rows['a']['n'] = True; rows['d'] = rows.pop('b')")
    summary = read(episode.save(), "state-diff.json")
    assert summary["scalars"] == [{"field": "count", "from": 0, "to": 2}]
    assert summary["collections"] == {"rows": {"added": ["d"], "removed": ["b"], "changed": ["a"]}}


def test_the_same_behaviour_gives_the_same_bytes_in_any_project_and_process(tmp_path):
    outcomes = []
    for seed in "12":
        desk = Desk(tmp_path / seed)
        desk.edit("state.py", "    now: date\n", "    now: date\n    seen: set[str] = set()\n")
        desk.edit("tools/assign_ticket.py", "    return {", "    state.seen.update(ticket.subject)\n    return {")
        desk.cli("run", "--task", "TASK-001", "--agent", "triage", env=os.environ | {"PYTHONHASHSEED": seed})
        run = desk.silo.runs.get("latest")
        assert run.passed
        outcomes.append([(run.path / name).read_bytes() for name in ("result.json", "state-diff.json")])
    assert outcomes[0] == outcomes[1]


def test_fingerprints_tell_which_part_changed(desk):
    last = read(desk.env.episode("TASK-001").save(), "run.json")["fingerprints"]
    files = {"data": "data/agents.json", "tools": "tools/list_agents.py", "verifier": "verifiers/ver_001.py"}
    for part, file in files.items():
        desk.write(file, (desk.path / file).read_text() + "\n")
        now = read(desk.env.episode("TASK-001").save(), "run.json")["fingerprints"]
        assert [name for name in now if now[name] != last[name]] == [part]
        last = now


def test_a_folder_copied_alone_opens_and_steps(desk, run, tmp_path_factory):
    other = Desk(tmp_path_factory.mktemp("other"), template="blank")
    shutil.copytree(run.path, other.silo.path / "runs" / run.id)
    shutil.rmtree(desk.silo.path)
    copied = other.silo.runs.get(run.id)
    owners = [copied.state(step=step)["tickets"]["TKT-001"]["assigneeId"] for step in range(5)]
    assert owners == [None, None, None, "AGT-001", "AGT-001"]
    assert [(found.run_id, found.passed) for found in other.silo.runs.list()] == [(run.id, True)]


def test_a_state_is_the_callers_own_and_steps_are_checked(run):
    run.state(0)["tickets"].clear()
    assert len(run.state(0)["tickets"]) == 4
    assert refusal(run.state, 5).code == refusal(run.state, -1).code == "step_out_of_range"


def test_readers_skip_what_they_do_not_know(desk, run):
    final = run.state()
    events = [{"seq": 0, "type": "future", "at": ""}, *(event | {"novel": 1} for event in trace(run))]
    (run.path / "trace.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    (run.path / "run.json").write_text(json.dumps(read(run, "run.json") | {"novel": 1}))
    again = desk.silo.runs.get(run.id)
    assert (again.state(), again.problems) == (final, [])


def test_a_damaged_trace_is_read_as_far_as_it_goes(desk, run):
    lines = (run.path / "trace.jsonl").read_text().splitlines(keepends=True)
    (run.path / "trace.jsonl").write_text("".join(lines[:7]) + lines[7][:20])
    again = desk.silo.runs.get(run.id)
    assert len(again.recording.steps) == 3
    assert [(problem.code, problem.line) for problem in again.problems] == [("run_corrupt", 8)]


def test_the_folders_are_the_truth_and_the_index_only_a_cache(desk):
    runs = desk.silo.runs
    gone, damaged, kept = (desk.env.episode(task).save() for task in ("TASK-001", "TASK-001", "TASK-002"))
    assert [found.run_id for found in runs.list()] == [kept.id, damaged.id, gone.id]
    assert [found.run_id for found in runs.list(task="TASK-002")] == [kept.id]
    assert refusal(runs.get, "run_").code == "run_ambiguous"
    shutil.rmtree(gone.path)
    (damaged.path / "run.json").write_text("{")
    listed = runs.list()
    assert [(found.run_id, found.status) for found in listed] == [(kept.id, "finished"), (damaged.id, "unreadable")]
    (index,) = (desk.silo.path / "cache").glob("*.sqlite")
    index.write_text("not a database" * 100)
    assert runs.list() == listed


def test_an_episode_stores_nothing_until_it_is_saved(desk):
    episode = desk.env.episode("TASK-001")
    assert episode.grade(output="done").reward == 0.67
    assert desk.silo.runs.list() == []
    assert episode.save("done").result.agent_output == "done"
    assert refusal(episode.call_tool, "list_agents").code == "episode_over"


def test_a_field_lost_from_the_initial_world_is_damage(blank):
    episode = build(blank).episode("T")
    do(episode, "state['count'] = 1")
    run = episode.save()
    (run.path / "initial-state.json").unlink()
    (run.path / "initial-state.json").write_text("{}")
    with pytest.raises(SiloError, match="there is no 'count'"):
        blank.silo.runs.get(run.id).state()


@pytest.mark.parametrize(("lines", "statuses"), [(0, []), (1, []), (2, ["unreadable"])])
def test_a_run_that_died_before_it_began_is_not_listed(desk, lines, statuses):
    folder = desk.env.episode("TASK-001").save().path
    for name in ("run.json", "result.json", "state-diff.json"):
        (folder / name).unlink()
    (folder / "trace.jsonl").write_bytes(b"".join((folder / "trace.jsonl").read_bytes().splitlines(True)[:lines]))
    assert [run.status for run in desk.silo.runs.list()] == statuses
