"""A run keeps its ending and its answer when it is exported and imported, replayed, or made a case."""

import json
from random import Random
from typing import get_args

import pytest

from silo_core.jsondata.values import as_text
from silo_core.project.scripts import Reason

TEXTS = ["", " ", "1", "It might be 1.", "2\nor 3 ✓", "<tool_call>"]
ASSIGN = {"ticketId": "TKT-001", "agentId": "AGT-001"}
CALLS = [("list_agents", {}), ("assign_ticket", ASSIGN), ("assign_ticket", json.dumps(ASSIGN)), ("x.list_agents", {})]


def random_run(desk, random, reason):
    episode = desk.env.episode(random.choice(["TASK-001", "TASK-002"]))
    for _ in range(random.randrange(6)):
        if random.random() < 0.5:
            episode.report_step(random.choice(TEXTS))
        else:
            episode.call_tool(*random.choice(CALLS))
    episode.end(random.choice([None, None, None, 1, {"count": 1}, *TEXTS]), reason)
    return episode.save()


def outcome(run):
    result = json.loads((run.path / "result.json").read_text())
    result["agentOutput"] = as_text(result["agentOutput"])  # As the verifier sees it.
    return run.verdict, run.termination_reason, result, run.state()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["openai", "anthropic", "trl"])
def test_any_run_comes_back_from_an_export_with_the_same_outcome(desk, form):
    random = Random(0)
    runs = [random_run(desk, random, reason) for reason in [*get_args(Reason) * 3, *["completed"] * 9]]
    assert {run.verdict for run in runs} == {"pass", "fail"}
    (desk.root / "out.jsonl").write_text("\n".join(map(json.dumps, desk.silo.runs.export(*runs, format=form))))
    for imported, run in zip(desk.silo.runs.import_file("out.jsonl"), runs, strict=True):
        assert outcome(imported) == outcome(run)


def test_a_run_that_hit_its_limit_stays_one(desk):
    source = """
        def agent(ctx):
            while True:
                ctx.report_step("It might be 1.")
                ctx.call_tool("list_agents")
    """
    run = desk.env.run("TASK-002", desk.agent(source), max_tool_calls=2)
    (line,) = desk.silo.runs.export(run)
    del line["answered"]  # As in an older export.
    (desk.root / "out.jsonl").write_text(json.dumps(line))
    (imported,) = desk.silo.runs.import_file("out.jsonl")
    replay = desk.silo.runs.replay(run, save=True)
    assert outcome(imported) == outcome(replay.saved) == outcome(run)
    assert (run.verdict, replay.current.end.termination_reason) == ("fail", "max_tool_calls")

    file = desk.env.cases.add(run, expect="fail").file
    assert json.loads(file.read_text())["terminationReason"] == "max_tool_calls"
    assert {case.file: case for case in desk.env.cases.list()}[file].case.script.termination_reason == "max_tool_calls"


ASK = {"role": "user", "content": "How many?"}


def turn(tool, arguments, result):
    call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    answer = [] if result is None else [{"role": "tool", "tool_call_id": tool, "content": json.dumps(result)}]
    return [{"role": "assistant", "tool_calls": [call]}, *answer]


def imported(desk, *messages, **fields):
    (desk.root / "in.json").write_text(json.dumps({"messages": [ASK, *messages], "taskId": "TASK-002"} | fields))
    return desk.silo.runs.import_file("in.json")[0]


@pytest.mark.parametrize(("result", "verdict"), [({"assigned": True}, "fail"), (None, "pass")])
def test_a_write_after_the_answer_counts_if_the_source_made_it(desk, result, verdict):
    run = imported(desk, *turn("submit_answer", {"answer": "1"}, "ok"), *turn("assign_ticket", ASSIGN, result))
    assert (run.verdict, run.recording.output) == (verdict, "1")


def test_calls_that_silo_refused_after_a_limit_are_not_made(desk):
    over = {"code": "episode_over", "message": "This episode has ended (max_tool_calls). No more calls can be made."}
    run = imported(desk, *turn("assign_ticket", ASSIGN, over), *turn("submit_answer", {"answer": "1"}, over))
    assert (run.termination_reason, run.recording.steps, run.recording.output) == ("max_tool_calls", [], None)


def test_an_error_in_place_of_a_reply_is_an_outage(desk):
    reply = {"role": "assistant", "content": "1"}
    runs = (
        imported(desk, error="503"),
        imported(desk, reply | {"finish_reason": "error"}),
        imported(desk, reply, error="x"),
    )
    assert [run.termination_reason for run in runs] == ["provider_error", "provider_error", "completed"]


@pytest.mark.parametrize("grade", [{"verdict": "pass", "reward": 0.5}, {"passed": True}, {"reward": 1}])
def test_a_grade_beside_the_messages_is_the_sources(desk, grade):
    run = imported(desk, {"role": "assistant", "content": "7"}, **grade)
    assert [one.run_id for one in desk.silo.runs.list(where="disagrees")] == [run.id]
