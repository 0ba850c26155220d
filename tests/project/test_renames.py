"""Runs, cases, sweeps and acceptances are read through the manifest's `renamed`."""

import json

import pytest

from silo_core.audit.settings import read_settings
from silo_core.project.renames import follow
from silo_core.validation.validate import check_environment
from silo_core.workers.pool import Pool
from tests import changes
from tests.changes import contents, set_renamed
from tests.runner.test_cases import statuses

ACCEPTED = {"taskId": "TASK-001", "kind": "wrong_value_passes", "tool": "assign_ticket", "reason": "Fine."}


def findings(desk):
    with Pool(desk.path) as pool:
        return check_environment(pool).findings


def accept(desk, *changed):
    desk.write("audit.json", json.dumps({"accepted": [ACCEPTED | fields for fields in changed]}, indent=2))


def test_a_chain_ends_at_its_last_name_or_at_one_in_use():
    entries = {"a": "b", "b": "c", "x": "y", "y": "x", "w": "x"}
    assert [follow(entries, name) for name in "acxw"] == ["c", "c", None, None]
    assert follow(entries, "a", in_use={"b"}) == "b"


def test_everything_stored_is_read_under_todays_names_and_only_cases_are_rewritten(desk):
    sweep = desk.env.eval("triage", tasks=["TASK-001"])
    (summary,), stored = desk.silo.runs.list(), contents(desk.silo.path / "runs")
    assert desk.silo.runs.list(where="called:assign_ticket verdict:pass")
    accept(desk, {"argument": "ticketId"}, {"argument": "(twice)"}, {"kind": "tool_crashes", "argument": "a.py:3"})
    for change in (changes.rename_task, changes.rename_tool, changes.rename_argument):
        change(desk)
    desk.edit("verifiers/ver_001.py", "initial: State)", "initial: State, context)")
    desk.edit(
        "verifiers/ver_001.py", "    owners = ", "    assert context.calls[-1].tool == 'give_ticket'\n    owners = "
    )
    renamed = {
        "tasks": {"TASK-001": "first", "first": "triage"},
        "tools": {"assign_ticket": "hand_ticket", "hand_ticket": "give_ticket"},
        "arguments": {"assign_ticket": {"ticketId": "ticket"}, "give_ticket": {"ticket": "ticketRef"}},
    }
    set_renamed(desk, renamed)
    assert findings(desk) == []
    assert [run.run_id for run in desk.silo.runs.list(task="triage")] == [summary.run_id]
    assert desk.silo.runs.list(where="task:triage called:give_ticket verdict:pass")
    assert desk.cli("runs", "regrade", "--strict").returncode == 0
    assert not desk.silo.runs.replay(summary.run_id).diverged
    assert desk.env.cases.add(summary.run_id, "pass").status == "ok"
    (cell,) = desk.silo.evals.get(sweep.eval_id).agents[0].tasks
    assert (cell.task_id, cell.passed) == ("triage", 1)
    one = read_settings(desk.path).accepted[0]
    assert (one.task_id, one.tool, one.argument) == ("triage", "give_ticket", "ticketRef")
    assert statuses(desk) == {} and contents(desk.silo.path / "runs") == stored

    desk.env.test(update=True)
    set_renamed(desk, {})
    assert statuses(desk) == {} and desk.silo.runs.list()[0].task_id == "TASK-001"


def test_a_mistake_is_not_corrected_and_a_reused_id_keeps_its_runs(desk):
    changes.rename_argument(desk)
    stale = desk.env.run("TASK-001", "triage")
    desk.env.cases.add(stale, "fail", "stale")
    set_renamed(desk, {"arguments": changes.ARGUMENT, "tasks": {"TASK-001": "TASK-002"}})
    replayed = desk.silo.runs.replay(stale.id)
    assert not replayed.diverged and replayed.current.grade.verdict == "fail"
    assert statuses(desk) == {} and desk.silo.runs.list()[0].task_id == "TASK-001"
    assert [one.code for one in findings(desk)] == ["renamed_in_use"]


def test_orphans_are_noted_and_the_entry_is_offered(desk):
    run = desk.env.run("TASK-001", "triage")
    desk.env.test(update=True)
    accept(desk, {}, {"taskId": "*", "tool": "gone"}, {"taskId": "*", "argument": "gone"})
    changes.rename_task(desk)
    for command in (["test"], ["runs", "regrade", "--strict"], ["runs", "replay", run.id], ["audit"]):
        done = desk.cli(*command)
        assert '{"tasks": {"TASK-001": "triage"}}' in done.stdout + done.stderr, command
        assert "Did you mean" not in done.stdout + done.stderr and (done.returncode or command == ["audit"])
    assert 'audit.json:3: This acceptance is for the task "TASK-001"' in done.stdout
    assert '"TASK-001": "NEW"' not in done.stdout
    assert desk.cli("runs", "regrade").returncode == 0
    assert [one.code for one in findings(desk)] == ["acceptance_orphaned"] * 3 + ["case_orphaned"] * 2


@pytest.mark.parametrize(
    ("renamed", "code", "said"),
    [
        ({"tasks": {"a": "b", "b": "a"}}, "renamed_loop", "a → b → a"),
        ({"tools": {"list_agents": "list_agents"}}, "renamed_loop", "list_agents → list_agents"),
        ({"arguments": {"assign_ticket": {"a": "b", "b": "a"}}}, "renamed_loop", "a → b → a"),
        ({"tasks": {"a": "b", "b": "c"}}, "renamed_target_missing", '"c"'),
        ({"tools": {"a": "list_agent"}}, "renamed_target_missing", "Did you mean list_agents?"),
        ({"arguments": {"gone": {"a": "b"}}}, "renamed_target_missing", '"gone"'),
        ({"arguments": {"assign_ticket": {"a": "b"}}}, "renamed_target_missing", '"b"'),
        ({"task": {}}, "renamed_ignored", "Did you mean tasks?"),
        ("from helpdesk", "renamed_ignored", "not of the form"),
        ({"tasks": ["a"]}, "renamed_ignored", "not of the form"),
    ],
)
def test_validate_names_a_bad_entry_and_the_cases_still_run(desk, renamed, code, said):
    set_renamed(desk, renamed)
    (found,) = findings(desk)
    assert (found.code, found.level == "warning") == (code, code == "renamed_ignored")
    assert said in found.message and found.line > 1
    assert statuses(desk) == {}


def test_a_sweep_keeps_every_run_of_two_tasks_that_became_one(desk):
    copy = desk.write("tasks/copy.json", (desk.path / "tasks/TASK-001.json").read_text().replace("TASK-001", "copy"))
    desk.edit("verifiers/ver_001.py", ' task="TASK-001",', "")
    desk.env.eval("triage", tasks=["TASK-001", "copy"], runs=2)
    copy.unlink()
    set_renamed(desk, {"tasks": {"copy": "TASK-001"}})
    for _ in range(2):
        for report in (desk.silo.evals.get("latest"), desk.silo.runs.summary()):
            assert [(one.passed, one.remaining, len(one.tasks)) for one in report.agents] == [(4, 0, 1)]
        desk.silo.runs.replay_many(save=True)


@pytest.mark.parametrize("change", [changes.rename_tool, changes.rename_argument])
def test_an_import_is_read_under_todays_names_but_keeps_its_mistakes(desk, change):
    desk.env.run("TASK-001", "triage")
    change(desk)
    desk.env.run("TASK-001", "triage")  # It uses the old name, and is refused.
    (desk.root / "old.jsonl").write_text(desk.cli("runs", "export").stdout)
    changes.rename_task(desk)
    tools = {"tools": {"assign_ticket": "give_ticket"}}
    entries = tools if change is changes.rename_tool else {"arguments": changes.ARGUMENT}
    set_renamed(desk, entries | {"tasks": {"TASK-001": "triage"}})
    imported = desk.silo.runs.import_file("old.jsonl")
    assert [(run.info.task_id, run.verdict) for run in imported] == [("triage", "pass"), ("triage", "fail")]
