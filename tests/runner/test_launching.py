"""Agents in real workers, and every way that a run can end."""

import os
import signal
import subprocess

import pytest

from tests.building import build, read, refusal, trace
from tests.support import BIN, wait_for

BUMP = """ctx.call_tool("do", {"code": "state['count'] += 1"})"""
COUNTING = "@verifier(id='V')\ndef grader(final, initial): return [check('Counted', final['count'] > 0)]\n"


def run_script(blank, body, kind="def", **limits):
    """Run an agent that makes one call, and then does `body`."""
    first = f"await {BUMP}" if kind == "async def" else BUMP
    lines = "\n".join(f"    {line}" for line in [first, *body.splitlines()])
    agent = blank.agent(f"import asyncio, os, signal, threading\n{kind} agent(ctx):\n{lines}\n")
    return build(blank, COUNTING).run("T", agent, **limits)


@pytest.mark.parametrize(
    ("task", "agent", "verdict", "reward", "calls"),
    [
        ("TASK-001", "triage", "pass", 1, 4),
        ("TASK-001", "round_robin", "fail", 0.67, 4),
        ("TASK-001", "idle", "fail", 0.67, 0),
        ("TASK-002", "count_ageing", "pass", 1, 1),
        ("TASK-002", "idle", "fail", 0.5, 0),
    ],
)
def test_the_example_agents(desk, task, agent, verdict, reward, calls):
    run = desk.env.run(task, agent)
    assert (run.verdict, run.reward, run.result.tool_calls) == (verdict, reward, calls)
    assert run.termination_reason == "completed"


def test_what_an_agent_sees(blank):
    blank.write("policy.md", "Be kind.")
    blank.agent("""
        def other(ctx):
            public = sorted(name for name in dir(ctx) if name[0] != "_")
            return {"output": [ctx.task, ctx.policy, ctx.tools[0].name, ctx.trial, ctx.cancelled, public]}
    """)
    public = ["answer_schema", "call_tool", "cancelled", "policy", "report_step", "say", "task", "tools", "trial"]
    assert [run.result.agent_output for run in build(blank).run_many("T", "scratch.py:other", 2)] == [
        ["Try it.", "Be kind.", "do", trial, False, public] for trial in (0, 1)
    ]


def test_each_repeat_has_a_fresh_world(blank):
    runs = build(blank).run_many("T", blank.agent(f"def agent(ctx): {BUMP}"), 3)
    assert [run.state() for run in runs] == [{"count": 1}] * 3


def test_using_exactly_the_allowed_calls_is_no_early_end(blank):
    assert run_script(blank, BUMP, max_tool_calls=2).termination_reason == "completed"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("def", f"while True: {BUMP}"),
        ("async def", f"while True: await {BUMP}"),
        ("async def", f"await asyncio.gather(*({BUMP} for _ in range(9)))"),
        ("def", f"while True:\n    try: {BUMP}\n    except BaseException: pass"),
    ],
    ids=["sync", "async", "gathered", "stubborn"],
)
def test_the_limit_on_calls_holds(blank, kind, body):
    run = run_script(blank, body, kind, max_tool_calls=3)
    assert (run.termination_reason, run.result.tool_calls, run.state()) == ("max_tool_calls", 3, {"count": 3})
    assert (run.verdict, run.result.error) == ("pass", None)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("def", "while not ctx.cancelled: pass"),
        ("def", "while True:\n    try: threading.Event().wait()\n    except BaseException: pass"),
        ("def", """ctx.call_tool("do", {"code": "state['count'] = 99\\nwhile True: pass"})"""),
        ("async def", "await asyncio.Event().wait()"),
        ("async def", "while True:\n    try: await asyncio.Event().wait()\n    except BaseException: pass"),
    ],
    ids=["polite", "stubborn", "tool", "async", "stubborn-async"],
)
def test_the_timeout_holds_and_the_last_finished_call_is_graded(blank, kind, body):
    run = run_script(blank, body, kind, timeout_ms=400)
    assert (run.termination_reason, run.result.tool_calls, run.state()) == ("timeout", 1, {"count": 1})
    assert (run.verdict, run.problems) == ("pass", [])
    assert [event["type"] for event in trace(run)[-2:]] == ["run_end", "verifier_result"]


@pytest.mark.parametrize(
    ("body", "reason", "words"),
    [
        ("raise ValueError('oops')", "agent_error", "ValueError: oops"),
        ("raise TimeoutError('mine')", "agent_error", "TimeoutError: mine"),
        ("raise SystemExit(3)", "agent_error", "SystemExit"),
        ("return object()", "agent_error", "not JSON"),
        ("os._exit(7)", "crashed", "exit code 7"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crashed", "SIGKILL"),
    ],
)
def test_a_run_that_ends_badly_is_still_graded(blank, body, reason, words):
    run = run_script(blank, body)
    assert (run.termination_reason, run.verdict, run.state()) == (reason, "pass", {"count": 1})
    assert words in run.result.error
    assert str(blank.root) not in (run.path / "result.json").read_text()


def test_a_crash_spoils_no_later_repeat(blank):
    agent = blank.agent("import os\ndef agent(ctx): ctx.trial or os._exit(1)")
    assert [run.termination_reason for run in build(blank).run_many("T", agent, 2)] == ["crashed", "completed"]


def test_prints_go_to_the_trace(blank, capfd):
    run = run_script(blank, "print('hello')")
    assert [event["text"] for event in trace(run, "log")] == ["hello"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("source", "code"), [("def other(ctx): ...", "agent_invalid"), ("import no_such_module", "agent_import_failed")]
)
def test_an_agent_that_cannot_start_leaves_no_run(desk, source, code):
    assert refusal(desk.env.run, "TASK-001", desk.agent(source)).code == code
    assert desk.silo.runs.list() == []


@pytest.mark.parametrize(("body", "words"), [("while True: pass", "did not finish"), ("os._exit(4)", "exit code 4")])
def test_a_verifier_that_never_returns_makes_the_run_an_error(blank, monkeypatch, body, words):
    monkeypatch.setenv("SILO_STALL_SECONDS", "1.5")
    run = build(blank, f"import os\n@verifier(id='V')\ndef grader(final, initial):\n    {body}\n").run("T", "idle")
    assert (run.verdict, run.termination_reason) == ("error", "completed")
    assert run.result.error.startswith("The verifier")
    assert words in run.result.error


def test_an_import_that_never_returns_is_reported_with_its_line(desk, monkeypatch):
    monkeypatch.setenv("SILO_STALL_SECONDS", "1.5")
    desk.write("state.py", "import time\nwhile True: time.time()")
    error = refusal(desk.env.run, "TASK-001", "idle")
    assert error.code == "stalled"
    assert "state.py:2" in error.message


def test_workers_need_no_fork(desk):
    agent = desk.agent("import os, sys\ndef agent(ctx): return os._exit(1) if ctx.trial else sys.orig_argv")
    done = desk.cli("run", "--task", "TASK-001", "--agent", agent, "--runs", 2, env=os.environ | {"SILO_NO_FORK": "1"})
    assert done.returncode == 1, done.stderr
    second, first = desk.silo.runs.list()
    assert (first.termination_reason, second.termination_reason, second.reward) == ("completed", "crashed", 0.67)
    assert "silo_core.in_worker.main" in desk.silo.runs.get(first.run_id).result.agent_output


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_is_readable_while_it_goes_on_and_ends_with_its_host(blank, how):
    build(blank, COUNTING)
    agent = blank.agent(f"""
        import os, threading
        def agent(ctx):
            {BUMP}
            print(os.getpid())
            threading.Event().wait()
    """)
    runs, command = blank.silo.runs, [BIN / "silo", "run", "--task", "T", "--agent", agent]

    def let_ctrl_c_in():  # A shell has its background jobs ignore it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, cwd=blank.root, stderr=subprocess.DEVNULL, preexec_fn=let_ctrl_c_in) as host:
        try:
            run = runs.get(wait_for(runs.list)[0].run_id)
            wait_for(lambda: run.refresh() is not None and len(run.recording.events) == 4)
            assert (run.status, run.state()) == ("running", {"count": 1})
            host.send_signal(how)
            host.wait(60)
        finally:
            host.kill()
    wait_for(lambda: is_gone(int(trace(run, "log")[0]["text"])))
    (summary,) = runs.list()
    assert (summary.termination_reason, summary.counts) == ("interrupted", False)
    assert runs.get(run.id).state() == {"count": 1}
    if how == signal.SIGINT:
        assert read(run, "result.json")["passed"]


def test_an_agents_relative_import_fails_with_the_form_that_works(desk, refused):
    desk.write("agents/careful.py", "def serve(ctx):\n    return '1'")
    desk.write("agents/mine.py", "from .careful import serve as agent")
    assert "without a dot" in refused("agent_import_failed", desk.env.run, "TASK-002", "mine")
    desk.write("agents/mine.py", "from careful import serve as agent")
    assert desk.env.run("TASK-002", "mine").passed
