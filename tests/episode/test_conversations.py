import json
import os

import pytest

from silo_core import SiloError
from tests.building import build, read, refusal, trace

SOURCE = """
@tool
def renew(state):
    state["count"] += 1

@tool(actor="user")
def refresh(state):
    state["seen"] = state["count"]
    return state["count"]

@verifier(id="V")
def grader(final, initial, context):
    entries = [f"{e.actor}:{e.tool}:{e.step}" if hasattr(e, "tool") else f"{e.role}:{e.text}" for e in context.timeline]
    assert all(call.actor == "agent" for call in context.calls)
    return [check("Seen", final.get("seen") == 1, "|".join(entries))]
"""
SCRIPT = [
    {"when": "member", "say": "M-7"},
    {"when": "shall i", "say": "Yes"},
    {"when": "app", "calls": [{"tool": "refresh"}], "say": "Bye", "leave": True},
]
AGENT = """
{async_}def agent(ctx):
    ctx.report_step("narration")
    replies = [{await_}ctx.say("MEMBER?"), {await_}ctx.say("Shall I?")]
    {await_}ctx.call_tool("renew")
    return [*replies, {await_}ctx.say("Try the app"), {await_}ctx.say("Hello?")]
"""
TIMELINE = (
    "user:Try it.|assistant:MEMBER?|user:M-7|assistant:Shall I?|user:Yes|agent:renew:1"
    "|assistant:Try the app|user:refresh:2|user:Bye"
)


def library(desk, **user):
    """Give `desk` the task T, a conversation, and the agent "talk", which solves it."""
    build(desk, SOURCE)
    task = json.loads((desk.path / "tasks/T.json").read_text())
    desk.write("tasks/T.json", json.dumps(task | {"simulatedUser": {"script": SCRIPT} | user}))
    desk.agent(AGENT.format(async_="", await_=""), "talk")
    return desk.env


def timeline(run):
    return run.result.checks[0].detail


@pytest.mark.parametrize("words", [{"async_": "", "await_": ""}, {"async_": "async ", "await_": "await "}])
def test_a_scripted_conversation(blank, words):
    run = library(blank).run("T", blank.agent(AGENT.format(**words)), max_tool_calls=1)
    assert run.passed and run.result.agent_output == ["M-7", "Yes", "Bye", None] and timeline(run) == TIMELINE
    assert (run.result.tool_calls, read(run, "run.json")["formatVersion"], run.state(2)["seen"]) == (1, 2, 1)
    assert [event.get("actor") for event in trace(run, "tool_call")] == [None, "user"]


def test_cases_replays_and_imports_keep_each_turn_and_need_no_simulator(blank):
    env = library(blank)
    run = env.run("T", "talk")
    library(blank, script=None)
    case = json.loads(env.cases.add(run, "pass").file.read_text())
    assert case["calls"] == [{"tool": "renew", "input": {}}, {"tool": "refresh", "input": {}, "actor": "user"}]
    assert [message["after"] for message in case["messages"]] == [0, 0, 0, 0, 1, 2]
    assert case["recorded"]["checks"][0]["detail"] == TIMELINE and env.test().ok
    replay = blank.silo.runs.replay(run.id, save=True)
    assert [event.get("actor") for event in trace(replay.saved, "tool_call")] == [None, "user"]
    assert not replay.diverged and timeline(replay.saved) == TIMELINE

    exported = blank.cli("runs", "export", run.id).stdout
    line = json.loads(exported)
    assert line["messages"][0] == {"role": "user", "content": "Try it."} and "refresh" not in str(line["messages"])
    (blank.root / "out.jsonl").write_text(exported)
    (imported,) = blank.json("runs", "import", "out.jsonl")["runs"]
    assert imported["checks"][0]["detail"] == TIMELINE and imported["passed"]


def test_each_side_reaches_only_its_own_tools(blank):
    def user(ctx):
        said = [message.text for message in ctx.messages]
        return json.dumps([ctx.goal, said, [tool.name for tool in ctx.tools], ctx.call_tool("renew").output["code"]])

    episode = library(blank, goal="Renew").episode("T", user=user)
    output = episode.call_tool("refresh").output
    assert output["code"] == "tool_not_found" and output["message"].count("refresh") == 1
    assert "refresh" not in [tool.name for tool in episode.tools]
    assert json.loads(episode.say("Hi")) == ["Renew", ["Try it.", "Hi"], ["refresh"], "tool_not_found"]
    result = episode.save().result
    assert (result.tool_calls, result.tool_errors) == (1, 1)


def test_rules_are_used_once_unless_they_repeat_and_the_user_leaves_when_none_matches(blank):
    episode = library(blank, script=[{"when": "a", "say": "1"}, {"when": "b", "say": "2", "repeat": True}]).episode("T")
    assert [episode.say(text) for text in ("ab", "ab", "b", "a", "b")] == ["1", "2", "2", None, None]
    assert timeline(episode.save()).endswith("user:2|assistant:a")


@pytest.mark.parametrize("when", ["what's your", "what’s your"])
def test_a_rule_matches_either_apostrophe(blank, when):
    episode = library(blank, script=[{"when": when, "say": "M-7", "repeat": True}]).episode("T")
    assert [episode.say(text) for text in ("What's your id?", "What’s your id?", "What?")] == ["M-7", "M-7", None]


def test_without_a_user_say_gives_none_and_records_nothing(desk):
    run = desk.env.run("TASK-001", desk.agent("def agent(ctx): return [ctx.say('Hi') for _ in range(40)][-1]"))
    assert (run.termination_reason, run.result.agent_output, trace(run, "message")) == ("completed", None, [])


def test_max_turns_stops_an_endless_conversation(blank):
    env = library(blank, script=[{"say": "And?", "repeat": True}], maxTurns=3)
    run = env.run("T", blank.agent("def agent(ctx):\n while True:\n  try: ctx.say('So')\n  except Exception: pass"))
    assert (run.termination_reason, run.result.error, len(trace(run, "message"))) == ("max_turns", None, 6)
    assert blank.silo.runs.list()[0].counts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise ValueError('no')", "ValueError: no"),
        ("return 5", "returned int"),
        ("while True: ctx.call_tool('refresh')", "more than 20 calls"),
        ("time.sleep(600)", "took over 0.5 s"),
        ("os._exit(3)", "exit code 3"),
    ],
)
def test_a_faulty_user_ends_the_run_and_is_not_counted(blank, monkeypatch, body, words):
    monkeypatch.setitem(os.environ, "SILO_USER_SECONDS", "0.5" if "sleep" in body else "60")
    user = blank.agent(f"import os, time\ndef user(ctx):\n ctx.call_tool('refresh')\n {body}", "person")
    agent = blank.agent("def agent(ctx):\n ctx.call_tool('renew')\n try: ctx.say('Hi')\n except Exception: return 1")
    (report,) = library(blank).eval(agent, user=user).agents
    assert (report.pass_rate, report.user_errors, report.remaining) == (None, 1, 1)
    run = blank.silo.runs.get("latest")
    assert run.termination_reason == "user_error" and words in run.result.error and run.state()["seen"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("words", [{"async_": "", "await_": ""}, {"async_": "async ", "await_": "await "}])
def test_the_users_time_is_outside_the_timeout(blank, words):
    user = blank.agent("import time\ndef user(ctx):\n time.sleep(1.5)\n ctx.leave()\n return 'Bye'", "slow")
    run = library(blank).run("T", blank.agent(AGENT.format(**words)), user=user, timeout_ms=1000)
    assert (run.termination_reason, run.result.agent_output) == ("completed", ["Bye", None, None, None])


def test_a_user_without_a_script_must_be_named(blank):
    env = library(blank, script=None)
    for command in ("run", "eval"):
        done = blank.cli(command, "--task", "T", "--agent", "idle")
        assert done.returncode == 2 and "--user" in done.stderr
    assert refusal(env.episode("T").say, "Hi").code == "user_missing" and blank.silo.runs.list() == []
    blank.agent("def person(ctx): return 'Yes'", "people")
    assert blank.json("run", "--task", "T", "--agent", "talk", "--user", "people:person")["runs"][0]["toolCalls"] == 1


def test_in_an_episode_a_faulty_script_raises_and_ends_it(blank):
    episode = library(blank, script=[{"when": "(", "say": "x"}]).episode("T")
    with pytest.raises(SiloError, match=r"T\.json:1: .*pattern"):
        episode.say("Hi")
    grade, run = episode.grade(), episode.save()
    assert (grade.verdict, grade.reward) == ("error", 0) and "The simulated user failed" in grade.error
    assert (run.termination_reason, run.verdict) == ("user_error", "fail")


@pytest.mark.parametrize(
    ("actor", "verdict"), [({"actor": "user"}, "pass"), ({}, "pass"), ({"actor": "agent"}, "error")]
)
def test_world_after_makes_the_users_calls_too(blank, actor, verdict):
    env, calls = library(blank), [{"tool": "renew"}, {"tool": "refresh", **actor}]
    blank.edit("index.py", 'final.get("seen") == 1', f"final == context.world_after({calls})")
    assert env.run("T", "talk").verdict == verdict


def test_a_null_in_a_user_is_as_if_left_out_and_a_misfit_names_its_own_key(blank):
    assert library(blank, persona=None, maxTurns=None).tasks.get("T").simulated_user.max_turns == 30
    error = refusal(library(blank, persona=5).tasks.get, "T")
    assert "simulatedUser.persona" in str(error) and "leave simulatedUser out" in str(error)
