"""Judged checks, from a verifier to the judge's server and back."""

import json
import signal
import subprocess
import threading

import pytest

from silo_core.project.fingerprints import fingerprints_of
from silo_core.runner.hosting import HostedRun
from silo_core.store.events import Config
from silo_core.validation.files import check_judge
from silo_core.validation.starts import check_starts
from silo_core.workers.pool import Pool
from tests.agents.provider import KEY, failure, turn
from tests.building import build, read, refusal, trace
from tests.support import BIN, PATIENCE, wait_for

KIND = 'check_judged("Kind", text, "It is kind.")'


def judged(desk, checks=f"[{KIND}]", judge=None):
    """Give `desk` the task T with these checks, a judge, and the agents kind, rude and varied."""
    grader = f"""
    from silo_core import check_judged

    @verifier(id="V")
    def grader(final, initial, context):
        text = context.agent_output
        return {checks}
    """
    build(desk, grader)
    manifest = {"name": "desk", "entrypoint": "./index.py", "judge": judge or {"model": "openai:judge"}}
    desk.write("silo.environment.json", json.dumps(manifest, indent=1))
    for name, answer in (("kind", '"Sorry!"'), ("rude", '"Go away."'), ("varied", 'f"Sorry {ctx.trial}"')):
        desk.agent(f"def agent(ctx):\n    ctx.call_tool('do', {{'code': ''}})\n    return {answer}", name)
    return desk.env


def fairly(body):
    return turn("YES\nIt says sorry." if "Sorry" in json.dumps(body["messages"]) else "NO\nIt is rude.")


def stored(desk):
    file = desk.path / "judgements.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def start_findings(env):
    with Pool(env.path) as pool:
        return [(one.code, one.level) for one in check_starts(pool)]


def unjudged_runs(desk, *answers):
    """Store a run for each answer, without asking the judge."""
    lines = ({"taskId": "T", "messages": [{"role": "assistant", "content": answer}]} for answer in answers)
    (desk.root / "chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return desk.silo.runs.import_file(desk.root / "chats.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_run_asks_once_and_nothing_else_asks(blank, provider, monkeypatch, name):
    env, provider.answer = judged(blank, judge={"model": f"{name}:judge", "baseUrl": provider.url(name)}), fairly
    monkeypatch.delenv(f"{name.upper()}_BASE_URL")
    before = fingerprints_of(env.path)
    kind, rude, again, idle = (env.run("T", agent) for agent in ("kind", "rude", "kind", "idle"))
    assert [run.verdict for run in (kind, rude, again, idle)] == ["pass", "fail", "pass", "fail"]
    assert rude.result.checks[0].detail == "It is rude."
    assert {read(run, "run.json")["formatVersion"] for run in (kind, idle)} == {2}
    assert read(kind, "result.json")["verdict"] == "pass"
    first = {"model": f"{name}:judge", "claim": "It is kind.", "text": "Sorry!", "passed": True}
    assert stored(blank)[0] == first | {"reason": "It says sorry."}
    assert env.cases.add(kind, "pass").ok and env.test().ok and blank.json("runs", "regrade")["flipped"] == []
    assert env.episode("T").grade("Sorry!").passed and env.episode("T").grade("Sorry?").problem.code == "not_judged"
    assert len(provider.requests) == 2 and fingerprints_of(env.path) == before


@pytest.mark.slow
def test_validate_and_audit_only_note_a_missing_judgement(blank, provider):
    env = judged(blank, '[check_judged("Kind", text + "!", "It is kind.")]')
    env.cases.add(*unjudged_runs(blank, "Sorry"), "pass")
    audit = env.audit(strict=True)
    assert start_findings(env) == [("not_judged", "info")]
    assert audit.ok and not audit.findings and all("not_judged" in note for note in audit.tasks[0].skipped)
    assert "silo judge" in env.test().cases[0].message and not provider.requests

    provider.answer = fairly
    assert env.judge().fetched == 1 and env.test().ok and len(provider.requests) == 1


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        (f'[check("World", True), {KIND}]', "error"),
        (f'[check("World", False), {KIND}]', "fail"),
        (f'[optional("World", False), {KIND}]', "error"),
        ('[check("World", True), check_judged("K", text, "Kind.", required=False)]', "error"),
        ('[check("World", True), check_judged("K", text, "Kind.", guard=True)]', "error"),
        (f'[check("Not kind", not {KIND}.passed)]', "error"),
        (f'[check("Kind", {KIND}.passed)]', "error"),
        (f'[check("World", False), check("Kind", {KIND}.passed)]', "fail"),
    ],
)
def test_a_missing_judgement_is_never_a_pass_nor_the_cause_of_a_fail(blank, checks, verdict):
    grade = judged(blank, checks).episode("T").grade("Sorry")
    assert (grade.verdict, grade.passed, grade.reward) == (verdict, False, 0)
    assert (grade.problem and grade.problem.code) == ("not_judged" if verdict == "error" else None)


def test_a_verifier_that_branches_is_asked_in_rounds(blank, provider):
    env = judged(blank, f'[{KIND}, check_judged("Brief", text, "It is brief.")] if {KIND}.passed else [{KIND}]')
    provider.answer = fairly
    assert len(env.run("T", "kind").result.checks) == 2 and env.episode("T").grade("Sorry.", judge=True).passed
    assert env.episode("T").save("Sorry…").passed
    unjudged_runs(blank, "Sorry?", "No.")
    assert env.judge().fetched == 3 and len(provider.requests) == 9


@pytest.mark.slow
def test_the_judges_time_is_outside_every_limit(blank, provider, monkeypatch):
    env = judged(blank)
    monkeypatch.setenv("SILO_STALL_SECONDS", "3")
    provider.answer = lambda body: threading.Event().wait(3.2) or fairly(body)
    run = env.run("T", "kind", timeout_ms=3000)
    assert (run.verdict, run.termination_reason) == ("pass", "completed")


def test_a_judge_that_never_replies_is_given_up(blank, provider, monkeypatch):
    env, over = judged(blank), threading.Event()
    monkeypatch.setenv("SILO_JUDGE_SECONDS", "0.2")
    provider.answer = lambda body: over.wait(PATIENCE) and failure(400)
    assert "SILO_JUDGE_SECONDS" in env.episode("T").grade("Sorry", judge=True).error
    over.set()


def test_a_series_of_quick_runs_is_judged(blank, provider, monkeypatch):
    monkeypatch.setattr("silo_core.runner.launching._QUICK_SECONDS", PATIENCE)
    env, provider.answer = judged(blank), fairly
    assert [run.passed for run in env.run_many("T", "varied", 36, ahead=True)] == [True] * 36


def test_an_outage_stays_out_of_pass_rates_until_silo_judge(blank, provider):
    env = judged(blank)
    provider.answer = lambda body: failure(401, KEY) if "Sorry 1" in json.dumps(body) else fairly(body)
    printed = blank.cli("run", "--task", "T", "--agent", "varied", "--runs", 2).stdout
    assert all(words in printed for words in ("1 / 1", "Not judged    1", "Check the API key", "silo judge"))
    (agent,) = env.eval("varied", runs=2, workers=1).agents
    assert (agent.pass_rate, agent.not_judged, agent.errors, agent.failing_checks) == (1, 1, 0, [])
    run = blank.silo.runs.get("latest")
    result = read(run, "result.json")
    assert (result["verdict"], result["errorCode"], result["failedRequired"]) == ("error", "not_judged", [])
    assert KEY not in result["error"]

    provider.answer = fairly
    assert blank.json("judge") == {"fetched": 1, "missing": 0, "problems": [], "interrupted": False}
    assert [(one["was"], one["now"]) for one in blank.json("runs", "regrade")["flipped"]] == [("error", "pass")] * 2
    assert read(run, "result.json") == result and "No judgement is missing" in blank.cli("judge").stdout


def test_parallel_runs_with_one_answer_share_a_request(blank, provider):
    env, provider.answer = judged(blank), fairly
    assert env.eval("kind", runs=4, workers=4).agents[0].passed == 4 and len(provider.requests) == 1


@pytest.mark.slow
def test_a_cluster_leaves_the_judge_to_the_host(blank, provider):
    from distributed import LocalCluster

    env, provider.answer = judged(blank), fairly
    with LocalCluster(n_workers=1, processes=False, host="127.0.0.1", protocol="tcp://", dashboard_address=None) as one:
        report = env.eval("kind", "rude", runs=2, scheduler=one.scheduler_address)
    assert [(agent.passed, agent.failed) for agent in report.agents] == [(2, 0), (0, 2)]
    assert len(stored(blank)) == len(provider.requests) == 2
    assert len(trace(blank.silo.runs.get("latest"), "verifier_result")) == 1


def test_a_hosted_run_is_judged(blank, provider):
    hosted, provider.answer = HostedRun(judged(blank).path, "T", Config()), fairly
    hosted.start()
    hosted.finish("Sorry")
    assert blank.silo.runs.get("latest").passed


def test_a_run_whose_worker_died_is_judged(blank, provider):
    env, provider.answer = judged(blank, '[check_judged("Kind", "Sorry", "It is kind.")]'), fairly
    run = env.run("T", blank.agent("import os\ndef agent(ctx): os._exit(1)"))
    assert (run.termination_reason, run.verdict) == ("crashed", "pass")


def test_silo_judge_asks_concurrently_and_keeps_only_clear_replies(blank, provider):
    judged(blank)
    unjudged_runs(blank, f"Sorry {KEY}", "vague", "long", "down")
    together = threading.Barrier(4, timeout=PATIENCE)
    replies = {"vague": turn("Perhaps."), "long": turn("YES\nIt", cut_off=True), "down": failure(400)}

    def answer(body):
        together.wait()
        return replies.get(body["messages"][-1]["content"].split("\n")[1], turn(f"Yes. {KEY}"))

    provider.answer = answer
    done = blank.cli("judge", "--task", "T")
    assert done.returncode == 1 and "Fetched 1 judgement; 3 still missing" in done.stdout
    assert "no clear yes or no: “Perhaps.”" in done.stderr and "cut short" in done.stderr
    assert len(stored(blank)) == 1 and KEY not in json.dumps([stored(blank), provider.requests])
    assert [one["now"] for one in blank.json("runs", "regrade")["flipped"]] == ["pass"]


def test_silo_judge_stops_asking_a_judge_that_is_down(blank, provider):
    env, provider.answer = judged(blank), lambda body: failure(401)
    unjudged_runs(blank, *map(str, range(40)))
    assert env.judge().missing == 40 and len(provider.requests) < 40


@pytest.mark.slow
def test_ctrl_c_loses_no_judgement(blank, provider):
    judged(blank)
    unjudged_runs(blank, "Sorry", "slow")
    over = threading.Event()
    provider.answer = lambda body: ("Sorry" in json.dumps(body) or over.wait(PATIENCE)) and fairly(body)
    with subprocess.Popen([BIN / "silo", "judge", "--json"], cwd=blank.root, stdout=subprocess.PIPE) as process:
        wait_for(lambda: stored(blank))
        process.send_signal(signal.SIGINT)
        report = json.load(process.stdout)
    over.set()
    assert (process.returncode, report["fetched"], report["missing"]) == (130, 1, 1)


@pytest.mark.parametrize(
    "judge", ["openai:m", {"model": "m"}, {"model": "openai:"}, {"model": "openai:m", "base_url": "http://127.0.0.1"}]
)
def test_a_judge_of_another_shape_is_ignored(blank, judge):
    env = judged(blank, judge=judge)
    assert [(one.code, one.level, one.line) for one in check_judge(env.path)] == [("judge_ignored", "warning", 4)]
    assert refusal(env.judge).code == "judge_ignored" and "openai:MODEL" in env.episode("T").grade("Hi").error


def test_a_missing_key_or_judge_is_named_with_its_remedy(blank, provider, monkeypatch):
    env = judged(blank)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:port")
    assert "Check its base URL" in env.run("T", "kind").result.error
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "Set OPENAI_API_KEY" in env.run("T", "kind").result.error
    assert refusal(env.judge).code == "api_key_missing"
    blank.edit("silo.environment.json", '"judge"', '"other"')
    assert "names no judge" in env.run("T", "kind").result.error and refusal(env.judge).code == "judge_missing"
    assert start_findings(env) == [("judge_missing", "warning")] and not provider.requests
