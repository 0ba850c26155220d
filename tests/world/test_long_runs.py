"""In a long run, rows stop being compared once nobody holds them. A part that was kept is still watched."""

from itertools import islice

import pytest

from silo_core.store.run import Run
from silo_core.world.refcounts import is_unreferenced

INDEX = """
    from dataclasses import dataclass
    from pydantic import BaseModel
    from silo_core import Table, bind_tools as bind, check, tool, verifier

    {row}

    class State(BaseModel):
        rows: Table[Row]

    kept = []

    def create_state() -> State:
        return State(rows={{key: Row(notes=[[0]]) for key in "abc"}})

    @tool
    def keep(state: State):
        kept.extend([state.rows["a"], state.rows["b"].notes[0]])

    @tool
    def write(state: State):
        kept[0].notes = []
        kept[1].append(1)
        state.rows["c"].notes[0][0] = 2

    def bind_tools(state):
        return bind(state, [keep, write])

    verifiers = [verifier(id="V")(lambda final, initial: [check("Ran", True)])]
"""


@pytest.mark.parametrize("header", ["class Row(BaseModel):", "@dataclass\n    class Row:"])
def test_a_write_through_an_old_reference_is_recorded(blank, header):
    blank.write("index.py", INDEX.format(row=f"{header}\n        notes: list[list[int]]"))
    blank.env.tasks.add(id="T", title="T", instruction="T", verifier="V")
    episode = blank.env.episode("T")
    episode.call_tool("keep")
    for _ in range(20):
        episode.call_tool("no_such_tool")
    assert list(episode.state.rows._watched) == ["a", "b"]
    episode.call_tool("write")
    assert episode.save().state()["rows"] == {"a": {"notes": []}, "b": {"notes": [[0, 1]]}, "c": {"notes": [[2]]}}


def test_a_part_that_two_rows_share_is_nobodys_own():
    rows = {"a": {"tags": []}, "b": {}, "c": {"tags": []}}
    rows["b"]["tags"] = rows["a"]["tags"]
    assert [is_unreferenced(rows, key) for key in rows] == [False, False, True]


def test_a_world_with_many_changed_rows_is_rebuilt_exactly(desk):
    rows = desk.env.data.show("tickets")
    desk.env.data.update("tickets", [rows[0] | {"id": f"T-{number}"} for number in range(120)])
    episode = desk.env.episode("TASK-001")
    for number in range(120):
        episode.call_tool("assign_ticket", {"ticketId": f"T-{number}", "agentId": "AGT-001"})
        assert episode.grade().checks[0].detail == f"{number + 1} of 120 assigned"
    episode.state.tickets["T-7"].status = "lost"
    episode.call_tool("list_agents")
    assert "/tickets/T-7/status" in episode.grade().error


def test_quick_repeats_made_in_series_end_each_with_its_own_reason(desk):
    agent = desk.agent("""
        import os, threading, time

        def agent(ctx):
            ctx.call_tool("list_agents")
            if ctx.trial == 10:
                os._exit(1)
            if ctx.trial == 20:
                threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
            while ctx.trial == 30:
                pass
            return threading.active_count()
    """)
    runs = list(desk.env.run_many("TASK-002", agent, 70, timeout_ms=1000, ahead=True))
    early = {trial: run.termination_reason for trial, run in enumerate(runs) if run.termination_reason != "completed"}
    assert early == {10: "crashed", 30: "timeout"}
    assert [trial for trial, run in enumerate(runs) if not run.passed] == [10, 20, 30]
    assert sorted(run.path for run in runs) == sorted((desk.root / ".silo/runs").iterdir())


def test_a_series_that_is_given_up_leaves_only_runs_that_open(desk):
    made = desk.env.run_many("TASK-001", "triage", 5000, ahead=True)
    assert all(run.passed for run in islice(made, 100))
    made.close()
    stored = [Run(folder) for folder in (desk.root / ".silo/runs").iterdir()]
    assert 100 <= len(stored) <= 140
    assert {run.status for run in stored} <= {"finished", "interrupted"}
