"""In the CRM and the ERP, only work earns a reward."""

import json

import pytest

from tests.support import Desk


@pytest.mark.slow
@pytest.mark.parametrize("template", ["crm", "erp"])
def test_doing_nothing_earns_0_and_no_step_of_a_right_attempt_breaks_a_guard(tmp_path, template):
    desk = Desk(tmp_path, template=template, name=template)
    assert {desk.env.episode(task.id).grade().reward for task in desk.env.tasks.list()} == {0}

    rewards = set()
    for file in (desk.path / "cases").iterdir():
        if (case := json.loads(file.read_text()))["expect"] == "pass":
            episode = desk.env.episode(case["taskId"])
            for call in case["calls"]:
                episode.call_tool(call["tool"], call["input"])
                if episode.recording.steps[-1].changes:
                    grade = episode.grade()
                    assert [one.label for one in grade.checks if one.guard and not one.passed] == [], file.name
                    rewards.add(grade.reward)
    assert {0.5, 1} <= rewards
