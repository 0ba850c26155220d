"""Weights and guards: the reward, what is stored, and where they are shown."""

import json
from decimal import Decimal
from functools import partial

import pytest

from silo_core import Check, Grade, check, check_equal, check_number, check_says, check_unchanged, optional
from tests.building import build, read, trace

MAKERS = [
    partial(Check, "c", True),
    partial(check, "c", True),
    partial(check_equal, "c", 1, 1),
    partial(check_number, "c", "1", 1),
    partial(check_says, "c", "yes", "yes"),
    partial(check_unchanged, "c", {}, {}),
]
HOLDS, BROKEN = check("g", True, guard=True), check("g", False, guard=True)


def weighed(passed, failed):
    return [check("c", weights is passed, weight=weight) for weights in (passed, failed) for weight in weights]


def graded_by(blank, checks):
    return build(blank, f"@verifier(id='V')\ndef grader(final, initial):\n    return [{checks}]\n")


@pytest.mark.parametrize(
    ("checks", "verdict", "reward"),
    [
        (weighed([3], [1]), "fail", 0.75),
        (weighed([0.1], [0.7]), "fail", 0.13),
        (weighed([0.285], [0.715]), "fail", 0.29),  # In floats, 100 * 0.285 is just under 28.5.
        (weighed([Decimal("0.1")] * 3, [0.1] * 5), "fail", 0.38),
        (weighed([1e308, 1e308], [5e-324]), "fail", 1),
        ([check("c", True), optional("o", False, weight=3)], "pass", 0.25),
        ([check("c", False), HOLDS], "fail", 0),
        ([check("c", True), BROKEN], "fail", 0),
        ([check("c", True), HOLDS], "pass", 1),
        ([HOLDS, HOLDS], "pass", 1),
        ([HOLDS, BROKEN], "fail", 0),
        ([HOLDS, optional("o", False)], "pass", 0),
    ],
)
def test_the_reward_is_the_weight_that_passed_unless_a_guard_fails(checks, verdict, reward):
    assert (Grade(checks).verdict, Grade(checks).reward) == (verdict, reward)


@pytest.mark.parametrize("make", MAKERS, ids=lambda make: make.func.__name__)
def test_every_check_takes_a_weight_or_a_guard_but_not_both(make):
    assert (make(weight=2.5).weight, make(guard=True).guard, make().weight, make().guard) == (2.5, True, 1, False)
    with pytest.raises(ValueError, match='"c" is a guard, which earns nothing'):
        make(guard=True, weight=2)
    if make.func is not check:
        with pytest.raises(ValueError, match="Remove required=False"):
            make(guard=True, required=False)


@pytest.mark.parametrize(
    "weight", [0, -1, True, "2", None, float("nan"), float("inf"), 10**400], ids=lambda weight: repr(weight)[:8]
)
def test_a_weight_is_a_positive_finite_number(weight):
    with pytest.raises((TypeError, ValueError), match='weight of the check "c" must be a positive number'):
        optional("c", True, weight=weight)


@pytest.mark.parametrize(
    ("keywords", "written", "version"),
    [("", {}, 1), ("weight=1.0", {}, 1), ("weight=0.1", {"weight": 0.1}, 2), ("guard=True", {"guard": True}, 2)],
)
def test_only_a_run_with_a_weight_or_a_guard_is_format_2(blank, keywords, written, version):
    run = graded_by(blank, f"check('c', True, {keywords})").episode("T").save()
    result = read(run, "result.json")
    expected = [{"label": "c", "passed": True, "detail": "", "required": True, **written}]
    assert result["checks"] == trace(run, "verifier_result")[0]["checks"] == expected
    assert read(run, "run.json")["formatVersion"] == version
    assert result.get("verdict") == ("pass" if version == 2 else None)
    assert run.grade.checks == run.result.checks == [Check("c", True, **written)]


def test_a_run_whose_worker_died_is_format_2_too(blank):
    graded_by(blank, "check('c', True, guard=True)")
    agent = blank.agent("import os\ndef agent(ctx):\n    os._exit(1)\n")
    blank.cli("run", "--task", "T", "--agent", agent)
    run = blank.silo.runs.get("latest")
    assert (read(run, "run.json")["formatVersion"], read(run, "result.json")["verdict"]) == (2, "pass")


def test_reports_and_baselines_show_weights_and_guards(blank):
    before = graded_by(blank, "check('Done', True), check('Safe', True)").episode("T").save()
    blank.write("cases/idle.json", json.dumps({"taskId": "T", "expect": "pass", "calls": []}))
    assert blank.cli("test", "--update").returncode == 0
    after = graded_by(blank, "check('Done', True, weight=2), check('Safe', True, guard=True)").episode("T").save()

    (case,) = blank.env.test().cases
    assert (case.status, case.diff[2:]) == ("changed", ["+ check ✓ Done (weight 2)", "+ check ✓ Safe (guard)"])
    shown = blank.cli("runs", "show", after.id).stdout
    assert "Done (weight 2)" in shown
    assert "Safe (guard)" in shown
    compared = blank.cli("runs", "compare", before.id, after.id).stdout.splitlines()
    assert [line.split() for line in compared[-2:]] == [["✓", "✓", "weight", "2", "Done"], ["✓", "✓", "guard", "Safe"]]
