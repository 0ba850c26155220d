"""What earlier releases stored still opens whole. Add a folder to `released/` for each format, and never edit one."""

import shutil
from pathlib import Path

import pytest

from silo_core import Silo


@pytest.mark.parametrize("stored", sorted((Path(__file__).parent / "released").iterdir()), ids=lambda path: path.name)
def test_a_stored_project_opens_steps_regrades_and_passes_its_cases(stored, tmp_path):
    shutil.copytree(stored, tmp_path / ".silo")
    silo = Silo.open(tmp_path)
    runs = [silo.runs.get(summary.run_id) for summary in silo.runs.list()]
    assert [(run.verdict, run.problems) for run in runs] == [("fail", []), ("pass", [])]
    assert [runs[1].state(step)["tickets"]["TKT-004"]["assigneeId"] for step in (3, 4)] == [None, "AGT-001"]
    assert not any(silo.runs.replay(run).diverged for run in runs)
    regraded = silo.runs.regrade()
    assert (regraded.graded, regraded.flipped) == (2, [])
    assert [case.status for case in silo.environments.open().test().cases] == ["ok"] * 4
