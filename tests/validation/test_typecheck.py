"""Real mypy, and the command."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from silo_core.validation.typecheck import typecheck
from silo_core.workers.worker import Cancelled
from tests.support import Desk, wait_for, warm_mypy


@pytest.fixture
def root(tmp_path):
    warm_mypy(tmp_path)
    return tmp_path


def places(findings):
    return [(finding.code, Path(finding.file).name, finding.line) for finding in findings]


def test_helpdesk_has_no_finding(root):
    done = Desk(root, name="support-desk").cli("env", "validate", "--env", "support-desk")
    assert (done.returncode, done.stdout) == (0, "OK\tsupport-desk\tdata=2 tasks=2 tools=3 verifiers=2\n")


def test_one_pass_reports_everything(root):
    desk = Desk(root, name="json")
    desk.write("data/agents.json", "[1,]")
    desk.write("tasks/TASK-002.json", "{}")
    desk.write("tools/extra.py", "from silo_core import tool\n@tool\ndef extra(state: int) -> None: ...\n")
    desk.write("half-done/not.python.py", "def (")
    desk.write("agents/helper.py", "import json\nTEXT = json.dumps(1)\n")
    desk.write("agents/my-agent.py", "import helper\nx: int = helper.TEXT\n")
    desk.write("lazy.py", "import typing\nif typing.TYPE_CHECKING:\n    from .state import Gone\n")
    report = desk.json("env", "validate", "--env", "json")
    assert (report["ok"], report["counts"]) == (False, {"data": 2, "tasks": 1, "tools": 3, "verifiers": 2})
    assert [(f["code"], f["file"].removeprefix(".silo/environments/json/"), f["line"]) for f in report["findings"]] == [
        ("invalid_json", "data/agents.json", 1),
        ("typecheck", "half-done/not.python.py", 1),
        ("typecheck", "lazy.py", 3),
        ("task_invalid", "tasks/TASK-002.json", 1),
        ("typecheck", "agents/my-agent.py", 2),
        ("tool_unregistered", "tools/extra.py", 2),
    ]
    assert 'Module "json.state"' in report["findings"][2]["message"]


def test_equal_saves_are_not_stale_and_checks_may_overlap(root):
    desk = Desk(root, template="blank", name="123")
    saved = desk.write("a.py", "x: int = 1\n").stat()
    assert typecheck(desk.path) == []
    os.utime(desk.write("a.py", "x: str = 1\n"), ns=(saved.st_atime_ns, saved.st_mtime_ns))
    with ThreadPoolExecutor() as threads:
        assert list(map(places, threads.map(typecheck, [desk.path] * 2))) == [[("typecheck", "a.py", 1)]] * 2


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("missing", None, ["typecheck"]),
        ("unparsed", "strict", ["typecheck", "mypy_config_invalid"]),
        ("unknown", "[mypy]\nstrict = True\nstrikt = 1\n", ["typecheck", "mypy_config_invalid"]),
        ("plugin", "[mypy]\nplugins = absent\n", ["mypy_config_invalid"]),
        ("excluded", "[mypy]\nexclude = .\n", ["typecheck_failed"]),
    ],
)
def test_a_missing_or_broken_configuration(root, name, text, expected):
    desk = Desk(root, template="blank", name=name)
    desk.write("a.py", "def untyped(x): ...\n")
    config = root / ".silo/mypy.ini"
    config.write_text(text or "")
    if text is None:
        config.unlink()
    findings = typecheck(desk.path)
    assert [finding.code for finding in findings] == expected
    assert name not in ("unparsed", "unknown") or "Fix the file" in findings[-1].message


def test_cancelling_ends_mypy(blank):
    started, cancel = blank.root / "pid", threading.Event()
    plugin = f"import os, pathlib, signal\npathlib.Path({str(started)!r}).write_text(str(os.getpid()))\nsignal.pause()"
    (blank.root / ".silo/stuck.py").write_text(plugin)
    (blank.root / ".silo/mypy.ini").write_text("[mypy]\nplugins = stuck.py\n")
    with ThreadPoolExecutor() as threads:
        checking = threads.submit(typecheck, blank.path, cancel)
        try:
            pid = int(wait_for(lambda: started.exists() and started.read_text()))
        finally:
            cancel.set()
        assert isinstance(checking.exception(), Cancelled)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_typescript_is_listed_but_not_validated(desk):
    desk.write("silo.environment.json", json.dumps({"name": "desk", "entrypoint": "./index.ts"}))
    [listed] = desk.json("env", "list")["environments"]
    assert (listed["name"], listed["language"], listed["tasks"]) == ("desk", "typescript", 2)
    done = desk.cli("env", "validate")
    assert done.returncode == 2
    assert done.stderr.startswith("error: environment_typescript: ")


def test_prepare_task_must_take_the_same_state(root):
    desk = Desk(root)
    hooks = "from silo_core import Task\n" + "".join(
        f"def {name}(state: {kind}, task: Task) -> None: ...\n"
        f"EnvironmentModule(create_state, bind_tools, verifiers, {name})\n"
        for name, kind in (("right", "State"), ("wrong", "int"))
    )
    source = (desk.path / "index.py").read_text() + hooks
    desk.write("index.py", source)
    assert set(places(typecheck(desk.path))) == {("typecheck", "index.py", source.count("\n"))}


def test_an_untyped_library_comes_with_a_remedy_that_works(root, tmp_path_factory, monkeypatch):
    desk, site = Desk(root), tmp_path_factory.mktemp("site")
    (site / "vendor").mkdir()
    (site / "vendor/__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(site))
    desk.write("extra.py", "import vendor\n")
    (finding,) = typecheck(desk.path)
    assert "[mypy-vendor.*]" in finding.message and "ignore_missing_imports = True" in finding.message
    with open(root / ".silo/mypy.ini", "a") as config:
        config.write("[mypy-vendor.*]\nignore_missing_imports = True\n")
    assert typecheck(desk.path) == []


def test_an_untyped_agent_is_one_warning(desk):
    warm_mypy(desk.root)
    desk.agent("def agent(ctx):\n    return helper(ctx)\n\ndef helper(ctx):\n    return 1\n")
    desk.agent("def (", name="torn")
    found = typecheck(desk.path)
    assert [one.level for one in found] == ["warning"] * 2 and "and 2 more" in found[0].message
