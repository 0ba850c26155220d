import os

import pytest


def test_data_commands(blank):
    assert blank.cli("data", "add", "rows", "--file", "-", input='{"id": 1}\n{"id": 2}\n').returncode == 0
    assert [(one["name"], one["rows"]) for one in blank.json("data", "list")["data"]] == [("rows", 2)]
    assert blank.cli("data", "update", "rows", "--data", '["é"]').stdout == "Updated data/rows.json\n"
    assert blank.json("data", "show", "rows") == ["é"]
    assert blank.json("data", "remove", "rows")["action"] == "removed"


def test_task_commands(desk):
    assert desk.cli("task", "update", "--id", "TASK-001", "--params", "[1]").stdout == "Updated tasks/TASK-001.json\n"
    assert desk.json("task", "show", "TASK-001")["params"] == [1]
    assert desk.cli("task", "remove", "TASK-002").stdout == "Removed tasks/TASK-002.json\n"
    desk.write("tasks/broken.json", "{")
    listed = desk.cli("task", "list")
    assert "TASK-001" in listed.stdout and "TASK-002" not in listed.stdout and "broken.json:1" in listed.stderr


def test_a_case_is_removed_by_its_name_even_if_it_is_unreadable(desk):
    assert desk.cli("case", "remove", "ignores-the-age").stdout == "Removed cases/ignores-the-age.json\n"
    file = desk.write("cases/broken.json", "{")
    assert desk.json("case", "remove", "broken.json")["action"] == "removed" and not file.exists()
    assert "Did you mean ignores-a-refusal?" in desk.cli("case", "remove", "ignores-a-refusl").stderr
    outside = desk.cli("case", "remove", "../tasks/TASK-001")
    assert outside.returncode == 2 and "There is no case" in outside.stderr
    assert len(desk.env.cases.list()) == 3


def test_tool_and_verifier_commands(desk):
    assert "Did you mean TASK-001?" in desk.cli("verifier", "add", "V", "--task", "TSK-001").stderr
    assert [one["id"] for one in desk.json("verifier", "list")["verifiers"]] == ["VER-001", "VER-002", "V"]
    assert "assign_ticket" in desk.cli("tool", "list").stdout


def test_a_verifier_added_without_a_task_grades_any(desk):
    added = desk.cli("verifier", "add", "shared")
    assert (added.returncode, added.stderr) == (0, "")
    assert desk.env.verifiers.list()[-1].task_id is None


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("dat list", "Did you mean data?"),
        ("task shwo", "Did you mean show?"),
        ("data add x", "--file PATH or --data JSON"),
        ("task show A --id B", "one task id"),
        ("task update TASK-001 --params {", "invalid_json: --params"),
    ],
)
def test_mistakes_exit_2_and_say_what_to_do(desk, line, said):
    done = desk.cli(*line.split())
    assert done.returncode == 2 and said in done.stderr


def test_completion_offers_the_project_s_own_names(desk, tmp_path_factory):
    def offered(line, **options):
        typed = {
            "_SILO_COMPLETE": "bash_complete",
            "COMP_WORDS": f"silo {line}",
            "COMP_CWORD": str(line.count(" ") + 1),
        }
        done = desk.cli(env={**os.environ, **typed}, **options)
        assert done.stderr == ""
        return [entry.removeprefix("plain,") for entry in done.stdout.split()]

    run = desk.env.run("TASK-001", "idle")
    assert offered("data list --env ") == ["desk"]
    assert offered("data show t") == ["tickets"]
    assert offered("run --env desk --task ") == ["TASK-001", "TASK-002"]
    assert offered("runs show ") == ["latest", run.id]
    assert offered("task show ", cwd=tmp_path_factory.mktemp("empty")) == []
