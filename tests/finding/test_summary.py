"""`silo runs summary`: figures by today's grades, and the comparison of two sets."""

import json
from random import Random

import pytest

from silo_core.evaluation.plan import read_plan
from silo_core.evaluation.statistics import paired_difference
from silo_core.finding.summary import sweep_reports
from silo_core.project.layout import Project
from silo_core.runner.current_grades import grade_project


def test_a_sweeps_summary_is_its_report_until_the_verifier_changes(desk, refused):
    report = desk.json("eval", "--agent", "triage", "--agent", "idle", "--runs", "2", "--label", "base")
    desk.env.run("TASK-001", "round_robin")
    assert desk.json("runs", "summary", "--where", "sweep:base")["agents"] == report["agents"]

    compared = desk.json("runs", "summary", "--where", "agent:triage", "--against", "agent:idle")
    assert (compared["difference"]["passRate"], compared["difference"]["tasks"]) == (0.5, 2)
    assert compared["difference"]["low"] < 0 < compared["difference"]["high"]
    assert [(one["taskId"], one["passed"], one["againstPassed"]) for one in compared["moved"]] == [("TASK-001", 2, 0)]
    assert desk.json("runs", "summary", "--where", "task:TASK-001", "--against", "task:TASK-002")["difference"] is None
    shown = desk.cli("runs", "summary", "--where", "agent:triage", "--against", "agent:idle task:TASK-001").stdout
    assert "+100.0 points" in shown and "The pass rates include 1 task that only one did." in shown
    assert compared["difference"]["otherTasks"] == 0

    desk.edit("verifiers/ver_001.py", "len(assigned) == len(waiting)", "True")
    summary = desk.silo.runs.summary(where="sweep:base")
    assert ([one.pass_rate for one in summary.agents], summary.flipped) == ([0.5, 0.5], 2)
    project, runs = Project(desk.silo.path), desk.silo.runs.list()
    today, recorded = sweep_reports(read_plan(project, "base"), runs, grade_project(project, runs))
    assert (today.agents, recorded) == (summary.agents, desk.silo.evals.get("base"))
    assert recorded.agents[1].pass_rate == 0

    (desk.path / "tasks/TASK-002.json").unlink()
    summary = desk.silo.runs.summary(where="sweep:base")
    assert (summary.ungradable, summary.agents[0].rollouts) == (4, 2)
    refused("invalid_name", desk.env.eval, "idle", label="latest")


def test_the_conversations_of_one_file_are_one_agent_with_pass_hat_k(desk):
    lines = [{"messages": [{"role": "assistant", "content": f"There is {number}."}]} for number in (1, 1, 1, 7)]
    (desk.root / "chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
    desk.silo.runs.import_file("chats.jsonl", task="TASK-002")
    (agent,) = desk.silo.runs.summary().agents
    assert (agent.agent, agent.pass_hat_k) == ("import:chats", {"1": 0.75, "2": 0.5, "3": 0.25, "4": 0})


@pytest.mark.parametrize(("tasks", "trials", "gain"), [(3, 1, 0.3), (10, 4, 0), (50, 1, 0.02), (50, 4, 0.2)])
def test_the_paired_interval_covers_the_true_difference_and_narrows(tasks, trials, gain):
    random, covered, widths = Random(3), 0, []

    def rate(chance):
        return sum(random.random() < chance for _ in range(trials)) / trials

    for _ in range(400):
        chances = [random.random() * (1 - gain) for _ in range(tasks)]
        mean, low, high = paired_difference([rate(chance + gain) - rate(chance) for chance in chances])
        assert low <= mean <= high
        covered += low <= gain <= high
        widths.append(high - low)
    assert covered >= 0.93 * 400
    assert tasks < 50 or sum(widths) / 400 < 0.36 / trials**0.4


def test_sets_that_overlap_are_said_to_and_an_outage_is_exported_only_when_asked_for(desk):
    runs = [desk.env.run("TASK-001", agent) for agent in ("idle", "triage")]
    assert "The sets share 1 run." in desk.cli("runs", "summary", "--against", "agent:idle").stdout
    assert desk.json("runs", "summary", "--where", "-agent:idle", "--against", "agent:idle")["inBoth"] == 0
    info = runs[0].path / "run.json"
    info.write_text(info.read_text().replace('"completed"', '"provider_error"'))
    for query, run in ("ended:provider_error", runs[0]), ("task:TASK-001", runs[1]):
        assert [one["runId"] for one in desk.silo.runs.export(where=query)] == [run.id]


def test_runs_that_do_not_count_are_marked_on_import_and_have_no_cause(desk):
    reasons = ["provider_error", "user_error", "interrupted", "timeout"]
    lines = [{"messages": [{"role": "user", "content": "Go."}], "terminationReason": reason} for reason in reasons]
    (desk.root / "chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
    table = desk.cli("runs", "import", "chats.jsonl", "--task", "TASK-002").stdout
    assert [row.split()[-1] for row in table.splitlines()[1:]] == reasons
    shown = desk.cli("runs", "summary").stdout
    assert "They are not counted." in shown and "\n1 failing run, by cause" in shown


def test_tasks_that_moved_name_their_environments_and_an_omission_points_at_the_end(desk):
    for env in desk.env, desk.silo.environments.create("other", template="helpdesk"):
        for agent in "triage", "idle":
            env.run("TASK-001", agent)
    text = desk.cli("runs", "summary", "--where", "agent:idle", "--against", "agent:triage").stdout
    assert "desk/TASK-001" in text.partition("TASK THAT MOVED")[2]
    assert "see the end of" in text
    assert "step 0" not in text
