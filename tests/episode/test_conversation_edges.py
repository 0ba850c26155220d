import asyncio
import json
import os

import pytest

from tests.building import trace
from tests.episode.test_conversations import library, timeline

ECHO = "def user(ctx): return 're ' + ctx.messages[-1].text"


def test_an_async_agents_messages_and_calls_keep_the_order_in_which_it_began_them(blank):
    agent = """
import asyncio
async def agent(ctx):
    await asyncio.gather(*(one for n in range(8) for one in (ctx.say(str(n)), ctx.call_tool("renew"))))
"""
    run = library(blank).run("T", blank.agent(agent), user=blank.agent(ECHO, "echo"))
    turns = (f"assistant:{n}|user:re {n}|agent:renew:{n + 1}" for n in range(8))
    assert timeline(run) == "|".join(["user:Try it.", *turns])


def test_threads_each_get_their_own_reply(blank):
    agent = """
from concurrent.futures import ThreadPoolExecutor
def agent(ctx):
    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(ctx.say, map(str, range(24))))
"""
    run = library(blank).run("T", blank.agent(agent), user=blank.agent(ECHO, "echo"))
    assert run.result.agent_output == [f"re {n}" for n in range(24)]
    assert [event["role"] for event in trace(run, "message")] == ["assistant", "user"] * 24


def test_a_turn_that_outlasts_the_agent_is_finished_before_the_run_ends(blank):
    source = """
import threading, time
threading.has_begun = threading.Event()
def agent(ctx):
    threading.Thread(target=ctx.say, args=["Hi"], daemon=True).start()
    threading.has_begun.wait()
def user(ctx):
    threading.has_begun.set()
    time.sleep(0.2)
    ctx.call_tool("refresh")
    return "Late"
"""
    file = blank.agent(source)
    run = library(blank).run("T", file, user=file)
    assert run.termination_reason == "completed" and timeline(run).endswith("Hi|user:refresh:1|user:Late")


def test_a_user_who_leaves_in_the_last_turn_does_not_end_the_run_at_the_limit(blank):
    env = library(blank, script=[{"say": "Bye", "leave": True}], maxTurns=1)
    run = env.run("T", blank.agent("def agent(ctx): return [ctx.say('Hi'), ctx.say('Bye')]"))
    assert (run.termination_reason, run.result.agent_output) == ("completed", ["Bye", None])
    assert env.run("T", blank.agent("def agent(ctx):\n while True: ctx.say('Hi')")).termination_reason == "max_turns"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("user", "words"),
    [(None, "backtracks"), ("while True: print('la')", "took over"), ("return 'a' * 17_000_000", "Say less")],
)
def test_a_user_that_never_ends_is_stopped(blank, monkeypatch, user, words):
    monkeypatch.setitem(os.environ, "SILO_USER_SECONDS", "60" if words == "Say less" else "0.5")
    agent = blank.agent("def agent(ctx): ctx.call_tool('renew'); ctx.say('a' * 60 + '!')")
    player = user and blank.agent(f"def user(ctx):\n {user}", "person")
    run = library(blank, script=[{"when": "(a+)+$"}]).run("T", agent, user=player, timeout_ms=2000)
    assert (run.termination_reason, run.result.tool_calls) == ("user_error", 1) and words in run.result.error


@pytest.mark.slow
def test_a_scripted_users_slow_tool_is_outside_the_timeout(blank):
    env = library(blank)
    blank.edit("index.py", '    state["seen"] =', '    __import__("time").sleep(1.5)\n    state["seen"] =')
    run = env.run("T", "talk", timeout_ms=1000)
    assert run.passed and run.termination_reason == "completed"


def test_a_verifier_that_edits_a_calls_payload_changes_no_later_grade(blank):
    library(blank)
    blank.edit("index.py", "    entries =", "    assert context.calls[0].input.pop('code') == '1'\n    entries =")
    episode = blank.env.episode("T")
    episode.call_tool("do", {"code": "1"})
    assert [episode.grade().verdict for _ in range(2)] == ["fail", "fail"]


def test_a_case_that_gives_the_agent_a_users_call_is_told_so(blank):
    case = {"taskId": "T", "expect": "pass", "calls": [{"tool": "renew"}, {"tool": "refresh"}]}
    blank.write("cases/slip.json", json.dumps(case))
    (result,) = library(blank).test().cases
    assert "at step 2 the agent has no tool refresh" in result.message


def test_odd_text_is_stored_and_an_api_key_is_not(blank, monkeypatch):
    monkeypatch.setitem(os.environ, "OPENAI_API_KEY", key := "sk-test-0123456789abcdef")
    agent = blank.agent(f"def agent(ctx): return len(ctx.say('\\ud800\\x1b[2J {key}' + 'é' * 1_000_000))")
    run = library(blank).run("T", agent, user=blank.agent(ECHO, "echo"))
    assert run.result.agent_output > 1_000_000 and not any(key in file.read_text() for file in run.path.iterdir())
    shown = blank.cli("runs", "show", run.id).stdout
    assert "\x1b" not in shown and len(shown) < 20_000


def test_resuming_a_sweep_repeats_the_rollouts_whose_user_failed(blank):
    user = blank.agent("import os\ndef user(ctx):\n os.stat('awake')\n return 'Yes'", "person")
    library(blank)
    done = blank.cli("eval", "--agent", "talk", "--user", user, "--min-pass-rate", "0", "--json")
    assert done.returncode == 1 and json.loads(done.stdout)["agents"][0]["userErrors"] == 1
    (blank.root / "awake").touch()
    (agent,) = blank.silo.evals.resume("latest").agents
    assert (agent.user_errors, agent.remaining, agent.pass_rate) == (0, 0, 0)


def test_episodes_import_a_users_file_once_until_it_is_saved(blank):
    source = "import itertools\nturns = itertools.count({})\ndef user(ctx): return str(next(turns))"
    env, user = library(blank), blank.agent(source.format(1), "person")
    assert [env.episode("T", user=user).say("Hi") for _ in range(2)] == ["1", "2"]
    blank.agent(source.format(70), "person")
    assert env.episode("T", user=user).say("Hi") == "70"


async def test_an_async_user_can_answer_an_async_caller(blank):
    async def user(ctx):
        return await asyncio.sleep(0, "Yes")

    assert library(blank).episode("T", user=user).say("Hi") == "Yes"


def test_a_run_is_old_once_its_task_gains_or_loses_its_user_and_narration_never_becomes_speech(blank):
    env = library(blank)
    talk, with_user = env.run("T", "talk"), env.tasks.get("T")
    env.tasks.remove("T")
    env.tasks.add("T", title="T", instruction="Try it.", verifier="V")
    plain, without = env.run("T", "talk"), env.tasks.get("T")
    now = plain.info.fingerprints
    ages = [run.info.fingerprints.is_older_than(now, task) for run in (talk, plain) for task in (with_user, without)]
    assert ages == [False, True, True, False]
    assert not blank.silo.runs.regrade().flipped and blank.silo.runs.replay(talk, save=True).saved.passed
    env.tasks.update("T", simulated_user={})
    assert timeline(blank.silo.runs.replay(plain, save=True).saved) == "user:Try it.|agent:renew:1"
