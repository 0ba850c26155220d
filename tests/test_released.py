"""What earlier releases stored still opens whole, and what they offered is still there.

`released/` holds projects written by a release, and in `surfaces/` each release's output of `surface.py`.
Add to it, and never edit what is there.
"""

import json
import shutil
from pathlib import Path

import jsonpatch
import msgspec
import pytest

from silo_core import Silo
from tests.surface import breaks, parameter_facts, surface

RELEASED = Path(__file__).parent / "released"
PROJECTS = sorted(path.name for path in RELEASED.glob("format-*"))


def open_copy(name, root):
    shutil.copytree(RELEASED / name, root / ".silo")
    return Silo.open(root)


def holds(read, stored):
    """Return True if `read` has everything in `stored`. It may have more keys."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], part) for key, part in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


@pytest.mark.parametrize("name", PROJECTS)
def test_every_stored_run_is_read_whole_and_steps_through_the_stored_patches(name, tmp_path):
    silo = open_copy(name, tmp_path)
    folders = sorted((silo.path / "runs").iterdir())
    assert sorted(summary.run_id for summary in silo.runs.list()) == [folder.name for folder in folders]
    for folder in folders:
        run = silo.runs.get(folder.name)
        run.examine()
        assert (run.status, run.problems) == ("finished", [])
        events = [json.loads(line) for line in (folder / "trace.jsonl").read_text().splitlines()]
        assert holds(json.loads(msgspec.json.encode(run.recording.events)), events)
        for file, read in {"run.json": run.info, "result.json": run.result, "state-diff.json": run.state_diff}.items():
            assert holds(json.loads(msgspec.json.encode(read)), json.loads((folder / file).read_text())), file

        worlds = [json.loads((folder / "initial-state.json").read_text())]
        for event in events:
            if event["type"] == "tool_result":
                worlds.append(jsonpatch.apply_patch(worlds[-1], event["changes"]))
        assert [run.state(step) for step in range(len(worlds))] == worlds


@pytest.mark.parametrize("name", PROJECTS)
def test_a_stored_project_replays_regrades_and_passes_its_cases(name, tmp_path):
    silo = open_copy(name, tmp_path)
    runs, env = silo.runs.list(), silo.environments.open()
    assert not any(silo.runs.replay(run.run_id).diverged for run in runs)
    regraded = silo.runs.regrade()
    assert (regraded.graded, regraded.flipped, regraded.ungradable) == (len(runs), [], [])
    assert {case.name: case.status for case in env.test().cases} == {
        file.stem: "ok" for file in (env.path / "cases").iterdir()
    }


def test_the_first_stored_project_keeps_its_verdicts_and_worlds(tmp_path):
    silo = open_copy("format-1", tmp_path)
    runs = [silo.runs.get(summary.run_id) for summary in silo.runs.list()]
    assert [run.verdict for run in runs] == ["fail", "pass"]
    assert [runs[1].state(step)["tickets"]["TKT-004"]["assigneeId"] for step in (3, 4)] == [None, "AGT-001"]


def test_stored_endings_messages_sweeps_and_acceptances_keep_their_meaning(tmp_path):
    silo = open_copy("format-1-sweep-and-audit", tmp_path)
    assert {run.run_id[-4:]: (run.verdict, run.reward, run.termination_reason) for run in silo.runs.list()} == {
        "azwi": ("pass", 1.0, "completed"),
        "hv6i": ("fail", 0.67, "completed"),
        "hj3j": ("fail", 0.67, "max_tool_calls"),
        "51s8": ("fail", 0.67, "timeout"),
        "1yik": ("pass", 1.0, "completed"),
        "brhu": ("pass", 1.0, "completed"),
        "3jam": ("pass", 1.0, "completed"),
    }
    assert silo.runs.get("_hv6i").result.tool_errors == 1
    (chat,) = silo.runs.export("_3jam")
    assert [message["content"] for message in chat["messages"][-2:]] == ["Just the number, please.", "1"]

    for sweep in (silo.evals.get("latest"), silo.evals.resume("latest")):
        assert [(one.agent, one.pass_rate, one.remaining) for one in sweep.agents] == [
            ("triage", 1.0, 0),
            ("round_robin", 0.0, 0),
        ]
    assert len(silo.runs.list()) == 7

    (task,) = silo.environments.open().audit("TASK-001").tasks
    assert {(one.kind, one.reason) for one in task.accepted} == {
        ("check_never_fails", "The tool refuses unavailable agents.")
    }
    assert "check_never_fails" not in [one.kind for one in task.findings]


def test_every_released_name_parameter_flag_and_json_field_is_still_there(tmp_path):
    today = surface(tmp_path)
    snapshots = {file.stem: set(file.read_text().splitlines()) for file in (RELEASED / "surfaces").iterdir()}
    assert snapshots
    # The default is now None, "as bind_tools is told", which is False for every released program.
    assert "default bind_tools camel_case = False" in today
    today.add("default tool camel_case = False")
    assert {version: found for version, facts in snapshots.items() if (found := breaks(facts, today))} == {}


@pytest.mark.parametrize(
    ("changed", "is_compatible"),
    [
        (lambda a, b=1, new=0, *, c=2, other=0: 0, True),
        (lambda a=0, b=1, c=2: 0, True),
        (lambda a, b=1: 0, False),
        (lambda renamed, b=1, *, c=2: 0, False),
        (lambda a, new=0, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, /, b=1, *, c=2: 0, False),
        (lambda a, b=5, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, new: 0, False),
    ],
)
def test_only_additions_to_a_signature_count_as_compatible(changed, is_compatible):
    released = set(parameter_facts("f", lambda a, b=1, *, c=2: 0))
    assert (breaks(released, set(parameter_facts("f", changed))) == []) is is_compatible
