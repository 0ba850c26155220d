"""Saving the world at a step as a new task."""

import json

import pytest

from silo_core import SiloError
from silo_core.project.tasks import Task
from silo_core.runner.starts import save_as_task

NEW = Task("NEW", "New", "Go on.", "VER-NEW", params={"days": 3}, allowed_tools=["list_tickets"])


def save(desk, run, task=NEW):
    return save_as_task(desk.path, task, run.recording, len(run.recording.steps))


def prepare(desk, statement):
    index = desk.path / "index.py"
    index.write_text(f"{index.read_text()}\n\ndef prepare_task(state, task):\n    {statement}\n")


def assert_refused(desk, run, words, task=NEW):
    def files():
        return {file: file.read_bytes() for file in desk.path.rglob("*") if file.suffix in (".py", ".json")}

    before = files()
    with pytest.raises(SiloError, match=words):
        save(desk, run, task)
    assert files() == before


def test_the_patch_is_from_todays_base_and_survives_a_prepare_task_that_agrees(desk):
    prepare(desk, 'state.tickets["TKT-002"].subject = "Prepared"')
    run = desk.env.run("TASK-001", "triage")
    file = desk.path / "data/tickets.json"
    file.write_text(file.read_text().replace('"subject": "', '"subject": "Today: '))
    saved = save(desk, run)
    episode = desk.env.episode("NEW")
    assert episode.recording.world(0) == run.recording.world()
    assert (episode.task.params, [tool.name for tool in episode.tools]) == ({"days": 3}, ["list_tickets"])
    assert saved.has_stub
    assert all(set(one) == {"op", "path", "value"} for one in json.loads(saved.file.read_text())["initialChanges"])


def test_a_prepare_task_that_would_change_the_world_again_is_refused(desk):
    prepare(desk, 'state.tickets["TKT-002"].subject += "!"')
    assert_refused(desk, desk.env.run("TASK-001", "triage"), "differs at /tickets/TKT-002/subject. prepare_task")


def test_a_world_that_todays_state_cannot_hold_is_refused(desk):
    run = desk.env.run("TASK-001", "triage")
    desk.edit("state.py", "    subject: str\n", "    subject: str\n    mood: str = 'calm'\n")
    assert_refused(desk, run, "replay it first")


def test_a_taken_id_a_foreign_verifier_or_a_stub_that_cannot_be_written_leaves_nothing(desk):
    run = desk.env.run("TASK-001", "triage")
    assert_refused(desk, run, "exists already", Task("TASK-002", "New", "Go.", "VER-NEW"))
    assert_refused(desk, run, "VER-001 is declared for TASK-001", Task("NEW", "New", "Go.", "VER-001"))
    assert_refused(desk, run, "exists already", Task("NEW", "New", "Go.", "ver-001"))


@pytest.mark.parametrize("still_set", [True, False])
def test_no_api_key_or_its_mask_is_written(desk, monkeypatch, still_set):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-made-up-for-this-test")
    leak = f'state.tickets["TKT-001"].subject = "{key}"'
    desk.edit("tools/list_agents.py", 'return {"results"', f'{leak}\n    return {{"results"')
    run = desk.env.run("TASK-001", "triage")
    if not still_set:
        monkeypatch.delenv("OPENAI_API_KEY")
    assert_refused(desk, run, "API key")
