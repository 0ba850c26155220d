"""No file that Silo writes holds an API key, and what it wrote still works."""

import json

import pytest

from silo_core import ModelOptions
from silo_core.evaluation.plan import Plan, write_plan
from silo_core.project.layout import project_of
from silo_core.redaction import redact_json
from tests.building import build

WORLD = """
import os
KEYS = [os.environ["OPENAI_API_KEY"], os.environ["ANTHROPIC_API_KEY"]]

def create_state() -> dict[str, Any]:
    return {"uses": dict.fromkeys(KEYS, 0), "key": KEYS[0]}

@verifier(id="V")
def grader(final, initial, context):
    return [check("Used", final["uses"] == {context.task.params: 1}, final["key"])]
"""
CALL = "state['uses'][KEYS[0]] = 1; del state['uses'][KEYS[1]]; result = KEYS"


@pytest.mark.parametrize("key", ["sk-SECRET-0123456789", 'sk/SECRET~01"23\\456789'])
def test_no_file_holds_a_key_and_runs_still_rebuild_and_regrade(blank, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("ANTHROPIC_API_KEY", key + "-longer")
    env = build(blank, WORLD)
    task = {"id": "T", "title": "T", "instruction": key, "verifierId": "V", "params": key}
    blank.write("tasks/T.json", json.dumps(task))
    run = env.run("T", blank.agent(f"def agent(ctx): return ctx.call_tool('do', {{'code': {CALL!r}}}).output"))
    env.episode("T").save(key, agent=key)
    assert run.passed
    assert run.state() == {"uses": {"[API key]": 1}, "key": "[API key]"}
    report = blank.silo.runs.regrade()
    assert (report.graded, report.flipped) == (2, [])
    replay = blank.silo.runs.replay(run)
    assert not (replay.diverged or replay.initial_world_differs)
    assert env.cases.add(run, "pass", note=key).ok
    write_plan(project_of(env.path), Plan("e", "desk", [key], ["T"], 1, 1, 1, ModelOptions(f"http://127.0.0.1/{key}")))
    assert len(blank.silo.runs.list()) == 2
    holders = [file.name for file in blank.root.rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()]
    assert holders == ["T.json"]


def test_a_key_of_digits_does_not_damage_a_number(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "123456789012")
    assert redact_json(b'[123456789012,"123456789012"]') == b'[123456789012,"[API key]"]'


def test_replays_and_cases_give_tools_and_verifiers_the_key(blank, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-SECRET-0123456789")
    source = """
    @verifier(id="V")
    def grader(final, initial, context):
        return [check("Whole", final["count"] == len(context.agent_output) == 20)]
    """
    env, code = build(blank, source), f"state['count'] = len('{key}')"
    run = env.run("T", blank.agent(f"def agent(ctx): ctx.call_tool('do', {{'code': {code!r}}}); return {key!r}"))
    replay = blank.silo.runs.replay(run)
    assert run.passed and replay.current.grade.passed and not replay.diverged
    case = env.cases.add(run, "pass")
    assert case.ok and key not in case.file.read_text()
    assert env.run("T", str(case.file)).passed
