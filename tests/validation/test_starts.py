"""Every task is started, and its verifier is tried on that start."""

import json
import re
import threading

import pytest

from silo_core.validation import starts
from silo_core.validation.validate import check_environment, check_starts
from silo_core.workers.pool import Pool
from silo_core.workers.worker import Cancelled
from tests.building import build
from tests.episode.test_starting import set_task

WORLD = """
import datetime, itertools, os, random, uuid
COUNTER, SEEN, SHARED = itertools.count(), {}, []

class Row(CamelModel):
    n: float = 0
    due_on: date | None = None

class Stamped(CamelModel):
    key: str = Field(default_factory=lambda: uuid.uuid4().hex)

class State(CamelModel):
    rows: Table[Row]
    stamped: dict[str, Stamped] = {}
    note: Any = None

def create_state() -> State:
    return State(rows=data.table("rows", Row))

@verifier(id="V")
def grader(final, initial):
    if initial.note == "die":
        os._exit(3)
    return [check("Graded", 1 / initial.rows["a"].n)]

@tool
def do(state):
    "Do."
"""


def setting(path, value, op="replace"):
    return {"initialChanges": [{"op": op, "path": path, "value": value}]}


def make(blank, *tasks, prepare=None):
    """Give `blank` the tasks T1, T2 and so on, each on the line of its number."""
    hook = f"def prepare_task(state, task):\n    {prepare}\n" if prepare else ""
    build(blank, WORLD + hook, rows={"a": {"n": 1}})
    (blank.path / "tasks/T.json").unlink()
    common = {"title": "Try", "instruction": "Try it.", "verifierId": "V"}
    lines = (json.dumps({"id": f"T{number}"} | common | task) for number, task in enumerate(tasks, 1))
    blank.write("tasks/all.jsonl", "\n".join(lines))


def findings(desk, **options):
    with Pool(desk.path) as pool:
        quick = check_environment(pool)
        return quick.including(check_starts(pool, quick.findings, **options)).findings


@pytest.mark.slow
def test_one_bad_task_hides_no_other(blank, monkeypatch):
    make(
        blank,
        {"params": "os._exit(4)"},
        setting("/rows/b/n", 2),
        setting("/rows/a/n", "many"),
        {"allowedTools": ["did"]},
        {"params": "1 / 0"},
        setting("/note", "die"),
        setting("/rows/a/n", 0),
        {"params": "threading.Event().wait()"},
        setting("/rows/a/n", 2),
        {"params": "state.note = SHARED"},
        prepare="import threading; exec(task.params or '')",
    )
    with Pool(blank.path) as pool:
        assert check_environment(pool).findings == []  # Also warms a fork server up, before the short allowance.
    monkeypatch.setenv("SILO_STALL_SECONDS", "4")
    steps = []
    found = findings(blank, on_progress=lambda *step: steps.append(step))
    expected = {1: "crashed", 2: "task_start_invalid", 3: "task_start_invalid", 4: "task_tool_unknown"}
    expected |= {5: "prepare_task_failed", 6: "crashed", 7: "verifier_error", 8: "stalled", 10: "task_start_shared"}
    assert len(found) == len(expected)
    for number, code in expected.items():
        [finding] = [one for one in found if re.search(rf"\bT{number}\b", one.message)]
        assert finding.code == code
        assert re.search(rf"all\.jsonl:{number}\b", str(finding))
    assert steps == sorted(steps) and (steps[0], steps[-1]) == ((0, 10), (10, 10))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "when"),
    [
        ("random.random()", "a second time"),
        ("next(COUNTER)", "a second time"),
        ("list(set('abcdefgh'))", "in another process"),
        ("SEEN['first']", "in another order"),
        ("datetime.date.today().year", "clock moved on"),
    ],
)
def test_a_start_that_is_not_repeatable(blank, value, when):
    make(blank, {}, {}, prepare=f"SEEN.setdefault('first', task.id)\n    if task.id == 'T2': state.note = {value}")
    [finding] = findings(blank)
    assert (finding.code, finding.file) == ("task_start_nondeterministic", str(blank.path / "index.py"))
    assert all(words in finding.message for words in ("T2 differs at /note", when, "all.jsonl:2"))


def test_seeds_and_the_order_of_rows_are_no_difference(blank):
    make(blank, {}, {}, prepare="for key in set('bcdefg'): state.rows[key] = Row(n=random.Random(task.id).random())")
    assert findings(blank) == []


def test_a_patch_that_leaves_a_random_default_to_fill_in(blank):
    make(blank, setting("/stamped/x", {"key": "k"}, "add"), setting("/stamped/x", {}, "add"))
    [finding] = findings(blank)
    assert (finding.code, finding.line) == ("task_start_nondeterministic", 2)


def test_a_shared_mistake_is_counted_and_hides_no_rare_one(blank):
    make(blank, *(setting(f"/rows/r{n}/n", 1) for n in range(300)), setting("/rows/a/n", "many"))
    found = findings(blank)
    assert [finding.line for finding in found] == [1, 2, 3, 4, 5, 301]
    assert "295 more tasks: T6, T7" in found[4].message


def test_lines_with_one_fault_are_counted(blank):
    make(blank, {}, *[{"title": 1}] * 50, {"instruction": 1})
    found = findings(blank)
    assert [finding.line for finding in found] == [2, 3, 4, 5, 6, 52]
    assert "45 more tasks: all.jsonl:7" in found[4].message


def test_a_missing_verifier_is_counted(blank):
    make(blank, {}, *({"verifierId": "W"} for _ in range(50)))
    found = findings(blank)
    assert len(found) == 5 and "45 more tasks" in found[-1].message


def test_a_verifier_that_always_crashes_is_given_up(blank, monkeypatch):
    monkeypatch.setitem(starts._MOST_LOSSES, "crashed", 2)
    make(blank, *[setting("/note", "die")] * 5, setting("/rows/b/n", 2))
    found = findings(blank)
    assert [finding.code for finding in found] == ["crashed", "crashed", "task_start_invalid", "tasks_untried"]
    assert "4 more tasks" in found[-1].message


def test_broken_tools_hide_no_task(blank):
    make(blank, setting("/rows/a/n", 0) | {"allowedTools": ["do"]})
    blank.edit("index.py", "return bind(", "return 1 / 0, bind(")
    assert sorted(finding.code for finding in findings(blank) if finding.level == "error") == [
        "bind_tools_failed",
        "verifier_error",
    ]


def test_it_stops_when_cancelled(blank):
    make(blank, {}, {"params": 1}, prepare="while task.params: pass")
    cancel = threading.Event()
    with Pool(blank.path) as pool, pytest.raises(Cancelled):
        check_starts(pool.until(cancel), on_progress=lambda done, total: cancel.set())


def test_a_prepare_task_that_is_no_function_is_only_mentioned(desk):
    file = desk.write("index.py", "prepare_task = 3\n" + (desk.path / "index.py").read_text())
    [finding] = findings(desk)
    assert (finding.code, finding.level, finding.file, finding.line) == (
        "prepare_task_ignored",
        "info",
        str(file),
        1,
    )


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_misread_data_is_a_warning_for_each_field(blank, suffix):
    source = """
    import datetime
    class Row(BaseModel):
        id: str
        made_at: datetime.datetime | None = None
        days: list[date] = []
        size: float = 0
        count: int = 20260316
    class State(BaseModel):
        renamed: Table[Row]
    def create_state() -> State:
        return State(renamed=data.table("rows", Row))
    """
    build(blank, source)
    rows = [
        {"id": "a", "made_at": "1970-08-23T11:51:56Z", "days": ["2026-03-16"], "size": 2**53, "count": 20260316},
        {"id": "b", "made_at": "20260316"},
        {"id": "c", "made_at": 1773619200123, "days": ["2026-03-16", 86400]},
        {"id": "d", "size": 2**53 + 1},
    ]
    lines = list(map(json.dumps, rows))
    blank.write(f"data/rows.{suffix}", "\n".join(lines) if suffix == "jsonl" else "[" + ",\n".join(lines) + "]")
    found = [finding for finding in findings(blank) if finding.code == "value_misread"]
    assert [(finding.level, finding.line) for finding in found] == [("warning", 2), ("warning", 3), ("warning", 4)]
    assert "1970-08-23" in found[0].message and "1 more value" in found[0].message
    assert "1970-01-02" in found[1].message and str(2**53) in found[2].message


def test_misread_initial_changes(blank):
    dated = setting("/rows/b", {"due_on": 86400}, "add")
    make(blank, setting("/rows/a/dueOn", "2026-03-16"), dated, setting("/rows/a/n", 2**53 + 1), dated)
    first, second = findings(blank)
    assert (first.code, first.level, first.line, second.line) == ("value_misread", "warning", 2, 3)
    assert all(words in first.message for words in ("T2", "/rows/b/due_on", "1970-01-02", "1 more task: T4"))


def test_a_refused_reference_call_is_named_with_its_task(desk):
    calls = [{"tool": "assign_ticket", "input": {"ticketId": "TKT-001", "agentId": "AGT-001"}}]
    desk.edit("verifiers/ver_002.py", "    days = context", f"    context.world_after({calls})\n    days = context")
    assert findings(desk) == []
    set_task(desk, "TASK-002", initialChanges=[{"op": "remove", "path": "/tickets/TKT-001"}])
    [finding] = findings(desk)
    assert finding.code == "reference_failed"
    assert "TASK-002" in finding.message and "assign_ticket" in finding.message


def test_one_object_in_two_places_of_a_start_is_a_warning(blank):
    twice, apart = "state.note = [[]] * 2", "state.note = [[], []]"
    rows = "state.rows['b'] = state.rows['a']"
    make(blank, {"params": twice}, {"params": apart}, {"params": rows}, prepare="exec(task.params)")
    found = [(one.level, re.findall(r"T\d|/[\w/]+", one.message)) for one in findings(blank)]
    assert found == [("warning", ["T1", "/note/0", "/note/1"]), ("warning", ["T3", "/rows/a", "/rows/b"])]
