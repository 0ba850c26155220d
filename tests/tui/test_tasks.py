"""Tasks with worlds of their own, and files of many tasks."""

import json
import shutil

import pytest

from silo_tui.widgets.rows import FileLine
from tests.tui.driver import workbench

ODD = "[data]mode_off[PERSONA:None], [/bold]"
RENAME = [{"op": "replace", "path": "/tickets/TKT-001/subject", "value": "Printer on fire"}]
CLONE = [{"op": "copy", "from": "/tickets/TKT-001", "path": "/tickets/TKT-900"}]


def write_tasks(desk, *tasks):
    if not (desk.path / "tasks/all.jsonl").exists():
        desk.edit("verifiers/ver_001.py", 'task="TASK-001", ', "")
    common = {"title": "Triage", "instruction": "Assign them.", "verifierId": "VER-001"}
    return desk.write("tasks/all.jsonl", "".join(json.dumps(common | task) + "\n" for task in tasks))


@pytest.mark.slow
async def test_many_tasks_are_found_by_tag_and_lead_to_their_line(desk, monkeypatch):
    opened = []
    monkeypatch.setattr("silo_tui.workbench.open_in_editor", lambda app, place: opened.append(place))
    odd = {"id": ODD, "tags": ["rare"], "initialChanges": RENAME, "allowedTools": ["list_tickets"]}
    file = write_tasks(desk, *({"id": f"T-{number}"} for number in range(300)), odd)
    async with workbench(desk.root) as bench:
        await bench.sees("Verifiers", "303", pane="tree")
        await bench.command("#rare")
        await bench.sees(ODD, "#rare", "all.jsonl:301", "Tools     list_tickets", '→ "Printer on fire"', pane="detail")
        await bench.press("e")
        assert opened == [FileLine(str(file), 301)]
        await bench.press("escape", "slash", *"#rare", "enter")
        await bench.loses("T-299", pane="tree")
        await bench.sees("[data]mode_off", pane="tree")
        await bench.command("New sweep")
        await bench.sees("Enter start")
        await bench.press("ctrl+u", *"idle", "tab")
        await bench.type(f"T-7, {ODD}, #rare")
        await bench.press("tab", "1", "enter")
        await bench.sees("2 of 2", "T-7", "[data]mode_off[PERSONA:None]", pane="detail")


@pytest.mark.slow
async def test_a_run_shows_its_start_and_grows_old_when_only_its_own_task_changes(desk):
    write_tasks(desk, {"id": "A", "initialChanges": RENAME}, {"id": "B"})
    other, run = desk.env.run("B", "triage"), desk.env.run("A", "triage")
    async with workbench(desk.root) as bench:
        assert "Printer on fire" not in bench.pane("diff").replace("TKT-001  Printer on fire", "")
        await bench.press("home")
        await bench.sees('→ "Printer on fire"', "base world → the task's start", pane="detail")
        await bench.press("colon")
        await bench.type('initial.tickets["TKT-001"].subject.upper()')
        await bench.press("enter")
        await bench.sees("PRINTER ON FIRE")
        await bench.press("escape")
        assert "old" not in bench.pane("runs")

        grades = dict(bench.session.runs.today)
        write_tasks(desk, {"id": "A", "verifierId": "VER-404"}, {"id": "B"})
        await bench.sees("old", "Cannot be re-graded (1)", pane="runs")
        await bench.settle()
        assert bench.pane("runs").count("old") == 1
        assert bench.session.runs.today[other.id] is grades[other.id]
        assert bench.session.runs.today[run.id] != grades[run.id]

        write_tasks(desk, {"id": "A", "initialChanges": RENAME}, {"id": "B"}, {"id": "B"})
        await bench.until(lambda: bench.session.runs.ungradable == {other.id})
        await bench.loses("old", pane="runs")


@pytest.mark.slow
async def test_playing_by_hand_offers_the_tasks_own_tools_and_ids(desk):
    clone = [*CLONE, {"op": "replace", "path": "/tickets/TKT-900/id", "value": "TKT-900"}]
    write_tasks(desk, {"id": "A", "initialChanges": clone, "allowedTools": ["assign_ticket"]})
    desk.env.run("A", "idle")
    async with workbench(desk.root) as bench:
        await bench.press("p")
        await bench.sees("A by hand: call", "assign_ticket")
        assert "list_tickets" not in bench.screen()
        await bench.press("enter")
        await bench.sees("Step 1: assign_ticket")
        await bench.type("900")
        await bench.sees("TKT-900")


@pytest.mark.slow
async def test_a_task_that_cannot_start_says_why_and_leaves_no_manual_attempt(desk):
    write_tasks(desk, {"id": "BAD", "initialChanges": [{"op": "remove", "path": "/nothing"}]})
    async with workbench(desk.root) as bench:
        await bench.command("BAD")
        await bench.sees("There is no /nothing", pane="detail")
        await bench.press("p")
        await bench.settle()
        assert bench.session.selection.manual_attempt is None


@pytest.mark.slow
async def test_t_saves_the_world_at_a_step_as_a_task(desk):
    run = desk.env.run("TASK-001", "triage")
    async with workbench(desk.root) as bench:
        await bench.press("left", "t")
        await bench.sees("Save as a new task", "VER-003 is new")
        await bench.press("enter")
        await bench.sees("Saved tasks/TASK-003.json", "what it changes in the base world")
    started = desk.env.episode("TASK-003").recording.world(0)
    assert started == run.recording.world(len(run.recording.steps) - 1) != run.recording.world(0)


@pytest.mark.slow
async def test_a_checks_differences_are_listed_whole_and_lead_to_the_steps(desk):
    desk.write(
        "verifiers/ver_001.py",
        """
        from silo_core import check_unchanged, verifier

        @verifier(id="VER-001")
        def ver_001(final, initial):
            return [check_unchanged("Nothing moved", final, initial)]
        """,
    )
    run = desk.env.run("TASK-001", "triage")
    first, second = (step.number for step in run.recording.steps if step.changes)
    async with workbench(desk.root, size=(80, 24)) as bench:
        await bench.sees("2 differences · Enter lists them")
        await bench.press("tab", "enter")
        await bench.sees("Actual against expected", "~ tickets/TKT-001", 'expected null  got "AGT-')
        await bench.press("enter")
        await bench.sees(f"step {first}/", pane="trace")
        await bench.press("enter")
        await bench.sees("Actual against expected")
        await bench.press("G", "enter")
        await bench.sees(f"step {second}/", pane="trace")


@pytest.mark.slow
async def test_saving_a_task_file_tries_only_the_edited_task_again(desk, monkeypatch):
    monkeypatch.setattr("silo_core.validation.validate.check_determinism", lambda *_: [])
    typechecks, log = [], desk.root / "started.txt"
    monkeypatch.setattr("silo_core.validation.typecheck.typecheck", lambda *_: typechecks.append(1) or [])
    monkeypatch.setattr("tests.tui.driver.warm_mypy", lambda root: None)
    shutil.rmtree(desk.path / "cases")
    write_tasks(desk, {"id": "A"}, {"id": "B"})
    with (desk.path / "index.py").open("a") as index:
        index.write("\ndef prepare_task(state: State, task: object) -> None:\n")
        index.write(f"    with open({str(log)!r}, 'a') as log:\n        print(task.id, file=log)\n")
    async with workbench(desk.root, validate=True) as bench:
        environment = bench.session.environments["desk"]
        await bench.until(lambda: not environment.thread.busy and not environment.validating)
        log.unlink()
        write_tasks(desk, {"id": "A"}, {"id": "B", "initialChanges": RENAME})
        await bench.until(lambda: environment.saves > 1 and not environment.validating)
        assert (set(log.read_text().split()), len(typechecks)) == ({"B"}, 1)


@pytest.mark.slow
async def test_a_save_among_many_task_files_is_noticed(desk):
    task = {"title": "Count", "instruction": "Count them.", "verifierId": "VER-002"}
    for number in range(200):
        desk.write(f"tasks/A-{number:03}.json", json.dumps({"id": f"A-{number:03}", **task}))
    async with workbench(desk.root) as bench:
        desk.write("policy.md", "Be kind.")
        await bench.until(lambda: bench.session.environments["desk"].saves > 1)
        desk.edit("tasks/A-000.json", '"Count"', '"Tally"')
        await bench.sees("A-000 Tally", pane="tree")
