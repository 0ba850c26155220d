"""Verdicts, rewards, and what a verifier is given."""

import json
from copy import deepcopy

import pytest

from silo_core import Call, Message, VerifierContext
from silo_core.episode.grading import context_at, grade_recording
from silo_core.episode.loading import LoadedEnvironment
from silo_core.store.events import MessageEvent
from tests.building import build, do, read, refusal


def graded_by(blank, body):
    return build(blank, f"@verifier(id='V')\ndef grader(final, initial, context):\n    {body}\n")


@pytest.mark.parametrize(("passed", "total", "reward"), [(1, 8, 0.13), (5, 8, 0.63), (2, 3, 0.67), (29, 200, 0.15)])
def test_the_reward_rounds_half_up_and_optional_checks_cannot_fail_a_run(blank, passed, total, reward):
    body = f"return [check('r', True), *(optional(str(n), n < {passed}) for n in range(1, {total}))]"
    grade = graded_by(blank, body).episode("T").grade()
    assert (grade.verdict, grade.reward) == ("pass", reward)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 1 / 0", "ZeroDivisionError"),
        ("raise SystemExit", "SystemExit"),
        ("return []", "no required check"),
        ("return [optional('o', True)]", "no required check"),
        ("pass", "returned NoneType"),
        ("return [True]", "holds bool"),
        ("return [check('c', (n for n in [False]))]", "always true"),
    ],
)
def test_a_verifier_that_cannot_say_makes_the_run_an_error(blank, body, words):
    run = graded_by(blank, body).episode("T").save()
    result = read(run, "result.json")
    assert (run.verdict, result["passed"], result["reward"]) == ("error", False, 0)
    assert words in result["error"]
    assert blank.silo.runs.list()[0].verdict == "error"


def test_the_context_holds_only_what_had_happened_by_each_step(blank):
    seen = "[final['count'], context.agent_output, context.termination_reason, [m.text for m in context.messages], "
    seen += "[(c.tool, list(c.input), c.is_error) for c in context.calls], context.task.params['secret']]"
    episode = graded_by(blank, f"import json; return [check('c', True, json.dumps({seen}))]").episode("T")
    episode.emit(MessageEvent, "assistant", "first")
    do(episode, "state['count'] = 1")
    episode.emit(MessageEvent, "assistant", "second")
    episode.call_tool("missing")
    run, loaded = episode.save({"a": [1, "é"]}), LoadedEnvironment(blank.path)
    grades = [grade_recording(loaded, episode.task, run.recording, step) for step in range(3)]
    calls = [["do", ["code"], False], ["missing", [], True]]
    assert [json.loads(grade.checks[0].detail) for grade in grades[1:]] == [
        [1, "", None, ["first"], calls[:1], [1]],
        [1, '{"a":[1,"é"]}', "completed", ["first", "second"], calls, [1]],
    ]
    count, output, reason, _, calls, _ = json.loads(grades[0].checks[0].detail)
    assert (count, output, reason, calls) == (0, "", None, [])
    assert grades[2].checks == run.result.checks


@pytest.mark.parametrize(
    ("output", "text"),
    [("done", "done"), (None, ""), (3, "3"), ({"output": "x"}, "x"), ({"output": 1, "b": 2}, '{"output":1,"b":2}')],
)
def test_the_agents_output_is_given_as_text(blank, output, text):
    episode = graded_by(blank, "return [check('c', True, context.agent_output)]").episode("T")
    assert episode.grade(output=output).checks[0].detail == text


@pytest.mark.parametrize("kind", ["dict[str, Any]", "dict[str, Table[dict]]"])
def test_a_verifier_cannot_alter_the_evidence(blank, kind):
    source = f"""
        def create_state() -> {kind}:
            return {{"rows": data.table("rows", dict)}}

        @verifier(id="V")
        def grader(final, initial, context):
            lists = [world["rows"][key]["list"] for world in (final, initial) for key in "ab"]
            lists += [context.calls[0].output, context.task.params["secret"]]
            for found in lists:
                found.append("tampered")
            return [check("c", all(found.count("tampered") == 1 for found in lists))]
    """
    episode = build(blank, source, rows={"a": {"list": []}, "b": {"list": []}}).episode("T")
    do(episode, "result = state['rows']['a']['list'] = [1]")
    assert episode.grade().passed
    run = episode.save()
    assert run.passed
    assert run.state() == episode.state == {"rows": {"a": {"list": [1]}, "b": {"list": []}}}
    assert not [file for file in run.path.iterdir() if "tampered" in file.read_text()]


def test_a_verifier_is_shared_only_when_it_names_no_task(desk):
    desk.edit("tasks/TASK-002.json", "VER-002", "VER-001")
    assert refusal(desk.env.episode, "TASK-002").code == "task_verifier_unresolved"
    desk.edit("verifiers/ver_001.py", 'task="TASK-001", ', "")
    assert desk.env.episode("TASK-002").grade().reward == desk.env.episode("TASK-001").grade().reward == 0.67


def test_the_answer_task_derives_its_figure_from_the_initial_world(desk):
    episode = desk.env.episode("TASK-002")
    answers = {"1": True, "1 ticket is over 30 days old.": True, "12": False, "TKT-001": False, "1 or 2": False}
    assert {answer: episode.grade(answer).passed for answer in answers} == answers
    desk.edit("data/tickets.json", "2026-03-02", "2025-03-02")
    assert desk.env.episode("TASK-002").grade("2").passed


def test_taking_a_ticket_from_its_owner_costs_reward_but_passes(desk):
    desk.edit("data/agents.json", "false", "true")
    episode = desk.env.episode("TASK-001")
    for ticket in ("TKT-001", "TKT-002", "TKT-004"):
        episode.call_tool("assign_ticket", {"ticketId": ticket, "agentId": "AGT-002"})
    assert (episode.grade().passed, episode.grade().reward) == (True, 0.67)


def test_the_timeline_holds_calls_and_messages_in_order_with_each_calls_own_changes(blank):
    episode = graded_by(blank, "return [check('c', True)]").episode("T")
    episode.emit(MessageEvent, "user", "first")
    do(episode, "state['list'] = [1]")
    episode.report_step("second")
    episode.call_tool("missing")
    episode.call_tool("missing")
    context = context_at(episode.task, episode.recording, None)
    assert [getattr(one, "text", None) or one.step for one in context.timeline] == ["first", 1, "second", 2, 3]
    assert [len(context_at(episode.task, episode.recording, step).timeline) for step in range(4)] == [1, 2, 4, 5]
    first, second, third = context.calls
    assert (first.actor, first.changes) == ("agent", [{"op": "add", "path": "/list", "value": [1]}])
    assert second == third == Call("missing", {}, third.output, True)
    assert (deepcopy(context).calls[0].changes, deepcopy(third).step) == (first.changes, 3)
    first.changes[0]["value"].append("tampered")
    assert episode.recording.world()["list"] == [1]
    by_hand = VerifierContext(task=episode.task, calls=[first], messages=[Message("user", "Hi")])
    assert by_hand.timeline == [Message("user", "Hi"), first]
