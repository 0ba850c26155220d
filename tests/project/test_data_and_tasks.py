import json

import pytest

from silo_core import SiloError

ROWS = [{"id": "A", "name": "Zoë"}, {"id": "B", "name": "x: y"}]
TASK = {"title": "Zoë", "instruction": "Do it.", "verifier": "V"}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]


def saved(text, encoding):
    return text.replace("\n", "\r\n").encode(encoding)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("lines", [False, True])
def test_rows_read_the_same_however_they_were_saved(blank, encoding, lines):
    text = "\n\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS) if lines else json.dumps(ROWS, indent=1)
    (blank.path / "data/dropped.json").write_bytes(saved(text, encoding))
    assert blank.env.data.show("dropped") == ROWS
    made = blank.env.data.add_file("added", ".silo/environments/desk/data/dropped.json")
    assert json.loads(made.read_text("utf-8")) == ROWS


@pytest.mark.parametrize("encoding", ENCODINGS[1:])
def test_tasks_and_the_manifest_read_the_same_however_they_were_saved(desk, encoding):
    before = desk.env.tasks.list()
    for file in (desk.path / "tasks/TASK-001.json", desk.path / "silo.environment.json"):
        file.write_bytes(saved(file.read_text(), encoding))
    assert desk.env.tasks.list() == before
    desk.env.tasks.update("TASK-001", title="Zoë")
    assert desk.env.tasks.get("TASK-001").title == "Zoë"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[\n{"id": 1},\n]', ":2: Trailing comma"),
        ("[\n// note\n]", ":2: JSON has no comments"),
        ('[\n{"n": NaN}]', ":2: NaN"),
        ('{"a": 1,\n"a": 2}', ':2: Duplicate key "a"'),
        ("id,name\n1,x\n", ":1: This looks like CSV"),
        ("```json\n[]\n```\n", ":1: This is a Markdown code fence"),
        ("", ":1: The file is empty"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(blank, refused, text, said):
    file = blank.write("data/bad.json", text)
    assert f"bad.json{said}" in refused("invalid_json", blank.env.data.add_file, "rows", file)
    assert f"bad.json{said}" in str(blank.env.data.list()[0].problem)


def test_data_is_never_overwritten_or_bent(blank, refused):
    data = blank.env.data
    data.add("rows", ROWS)
    refused("data_exists", data.add, "ROWS", [])
    refused("invalid_name", data.add, "../rows", [])
    for value in ([float("nan")], {1, 2}, "\udcff"):
        refused("data_invalid", data.update, "rows", value)
    assert '"A" in rows 1 and 3' in refused("data_duplicate_id", data.update, "rows", ROWS * 2)
    assert "Did you mean rows?" in refused("data_not_found", data.remove, "row")
    refused("data_not_found", data.remove, "../silo.environment")
    assert not data.remove("rows").exists()


def test_json_lines_stay_json_lines(blank, refused):
    file = blank.write("data/rows.jsonl", '{"id": "Z"}\n')
    blank.env.data.update("rows", ROWS)
    assert [json.loads(line) for line in file.read_text().splitlines()] == ROWS
    refused("data_invalid", blank.env.data.update, "rows", {"a": 1})


def test_an_update_keeps_unknown_keys_and_can_mend_a_task(blank):
    written = {"id": "T", "tags": ["x"], "title": "t", "instruction": "i"}
    file = blank.write("tasks/T.json", json.dumps(written))
    assert (blank.env.tasks.list(), len(blank.env.tasks.problems())) == ([], 1)
    blank.env.tasks.update("T", verifier="V", params=0)
    assert json.loads(file.read_text()) == {**written, "verifierId": "V", "params": 0}


def test_tasks_go_by_their_id_and_not_their_file(blank, refused):
    tasks = blank.env.tasks
    file = tasks.add(id="TASK-1", **TASK).rename(blank.path / "tasks/first.json")
    for taken in ("task-1", "first"):
        refused("task_exists", tasks.add, id=taken, **TASK)
    refused("invalid_name", tasks.add, id="../T", **TASK)
    refused("task_invalid", tasks.update, "TASK-1", title=" ")
    assert "Did you mean TASK-1?" in refused("task_not_found", tasks.remove, "TASK-2")
    assert tasks.remove("TASK-1") == file and tasks.list() == []


def test_typescript_can_be_read_but_not_changed(desk, refused):
    desk.edit("silo.environment.json", "index.py", "index.ts")
    env = desk.env
    assert env.data.show("agents") and env.tasks.show("TASK-001") and env.data.list() and env.tasks.list()
    for change in (
        lambda: env.data.add("new", []),
        lambda: env.data.update("agents", []),
        lambda: env.data.remove("agents"),
        lambda: env.tasks.add(id="T", **TASK),
        lambda: env.tasks.update("TASK-001", title="t"),
        lambda: env.tasks.remove("TASK-001"),
        lambda: env.tools.scaffold("new"),
        lambda: env.verifiers.scaffold("new", task="T"),
    ):
        refused("environment_typescript", change)


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ('"2026-03-02"', '"02/03/2026"', "openedDate"),
        ('"high"', '"High"', "priority"),
        ('"high"', '"high", "remarks": "seen"', "remarks"),
    ],
)
def test_a_row_that_does_not_fit_is_named_with_its_field(desk, old, new, field):
    desk.edit("data/tickets.json", old, new)
    with pytest.raises(SiloError, match=f'tickets.json.*Row "TKT-001", field "{field}"'):
        desk.env.episode("TASK-001")
