import json

import pytest

from tests.episode.test_conversations import library


def findings(env):
    return [one for one in env.validate().findings if one.code.startswith(("user_", "task_"))]


@pytest.mark.slow
def test_each_fault_of_a_user_is_named_with_its_task_and_line(blank):
    script = [
        {"when": "(", "say": "a"},
        {"when": "\byes", "says": "b"},
        {"when": "1", "calls": [{"tool": "refrsh"}]},
        {"when": "2", "calls": [{"tool": "renew"}]},
        {"when": "3", "calls": [{"tool": "refresh", "input": {"now": 1}}, {"tool": "refresh", "args": {}}]},
        {"when": "4", "calls": [{"tool": "refresh"}] * 21},
        {"when": "1", "say": "Reached, once rule 3 is used."},
        {"say": "And?", "repeat": True},
        {"when": "never"},
    ]
    env = library(blank, script=script, max_turns=3)
    file = env.tasks.update("T", allowed_tools=["renew", "refresh"])
    lines = file.read_text().splitlines()
    expected = {
        "not valid": ("user_pattern_invalid", "error", '"("'),
        "backspace": ("user_pattern_invalid", "warning", "yes"),
        "Did you mean say?": ("user_unknown_key", "warning", "says"),
        "Did you mean maxTurns?": ("user_unknown_key", "warning", "max_turns"),
        '"args"': ("user_unknown_key", "warning", "args"),
        "Did you mean refresh?": ("user_call_invalid", "error", "refrsh"),
        "is the agent's": ("user_call_invalid", "error", "renew"),
        "invalid arguments": ("user_call_invalid", "error", "refresh"),
        "more than 20": ("user_call_invalid", "error", "calls"),
        "rule 8 always matches first": ("user_rule_unreachable", "warning", "{"),
        "allowedTools": ("task_tool_of_user", "warning", "refresh"),
    }
    found = findings(env)
    assert len(found) == len(expected)
    for words, (code, level, written) in expected.items():
        (one,) = (one for one in found if words in one.message)
        assert (one.code, one.level, one.file) == (code, level, str(file)) and one.message.startswith("In T, ")
        assert written in lines[one.line - 1]


@pytest.mark.slow
def test_many_tasks_with_one_fault_are_counted_and_a_sound_one_has_none(blank):
    env = library(blank)
    task = {"title": "T", "instruction": "Hi", "verifierId": "V", "simulatedUser": {"script": [{"when": "["}]}}
    blank.write("tasks/many.jsonl", "\n".join(json.dumps({"id": f"T-{n}", **task}) for n in range(40)))
    found = findings(env)
    assert [one.line for one in found] == [1, 2, 3, 4, 5] and "35 more tasks" in found[-1].message


@pytest.mark.slow
def test_the_users_tools_are_mentioned_if_no_task_has_a_user(blank):
    env = library(blank)
    env.tasks.remove("T")
    env.tasks.add("T", title="T", instruction="Hi", verifier="V")
    assert [(one.code, one.level) for one in findings(env)] == [("user_tools_unused", "info")]


@pytest.mark.parametrize("user", ["A customer", {"script": [{"say": 5}]}, {"maxTurns": -1}])
def test_a_user_of_the_wrong_shape_is_shown_the_right_one(blank, user):
    task = {"id": "T", "title": "T", "instruction": "Hi", "verifierId": "V", "simulatedUser": user}
    blank.write("tasks/T.json", json.dumps(task))
    (problem,) = blank.env.tasks.problems()
    assert "$.simulatedUser" in problem.message and '"maxTurns": 30' in problem.message


def test_adding_and_updating_a_task_keep_its_user_whole(blank):
    user = {"goal": "G", "mine": [1], "script": [{"when": r"\bé", "calls": [{"tool": "refresh"}], "note": "x"}]}
    file = library(blank).tasks.add("U", title="T", instruction="Hi", verifier="V", simulated_user=user)
    assert blank.cli("task", "update", "U", "--title", "New").returncode == 0
    assert json.loads(file.read_text())["simulatedUser"] == user
    shown = blank.cli("task", "show", "U").stdout
    assert "a script of 1 rule; at most 30 turns" in shown and "refresh" in shown
    assert ["refresh", "user"] in [line.split() for line in blank.cli("tool", "list").stdout.splitlines()]
