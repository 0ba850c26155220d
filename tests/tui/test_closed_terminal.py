"""The terminal is closed, and no SIGHUP is sent, as under make."""

import os
import pty
import select
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.e2e.faults.misdeeds import all_end
from tests.support import BIN, PATIENCE, wait_for, warm_mypy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Processes are found through /proc.")

STUCK = """
    import os, pathlib, time

    def agent(ctx):
        ctx.call_tool("list_agents", {})
        pathlib.Path("worker").write_text(str(os.getpid()))
        time.sleep(600)
"""


@contextmanager
def closing_terminal(folder, *arguments, **variables):
    """Yield a function that types keys and reads the screen until a condition holds. Then close the terminal."""
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "36"} | variables
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    host = subprocess.Popen(
        [BIN / "silo-tui", *arguments], cwd=folder, env=variables, start_new_session=True, **streams
    )
    os.close(theirs)
    shown = bytearray()

    def read():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return shown

    def press(keys, until):
        os.write(ours, keys)
        return wait_for(lambda: until(read()))

    try:
        yield press
        os.close(ours)
        assert host.wait(PATIENCE) == 129
    finally:
        host.kill()
        host.wait()


def pid_in(file):
    return lambda _: file.exists() and int(file.read_text() or 0)


@pytest.mark.slow
@pytest.mark.parametrize("over", ["dialog", "editor"])
def test_everything_ends_and_the_run_is_stored(desk, over):
    desk.agent(STUCK, "stuck")
    desk.env.run("TASK-001", "idle")
    warm_mypy(desk.root)
    with closing_terminal(desk.root, VISUAL="sh -c 'echo $$ > editor; exec sleep 600'") as press:
        press(b"", lambda shown: b"TASK-002" in shown and b"FAIL" in shown)
        children = [press(b"rstuck\r", pid_in(desk.root / "worker"))]
        if over == "dialog":
            press(b"?", lambda shown: b"Previous step" in shown)
        else:
            children.append(press(b"\t\t\te", pid_in(desk.root / "editor")))
    all_end(children)
    result = desk.silo.runs.get("latest").result
    assert (result.termination_reason, result.tool_calls) == ("interrupted", 1)


@pytest.mark.slow
def test_the_demo_leaves_no_folder(tmp_path):
    with closing_terminal(tmp_path, "--demo", TMPDIR=str(tmp_path)) as press:
        press(b"", lambda _: list(tmp_path.glob("silo-demo-*")))
    assert list(tmp_path.glob("silo-demo-*")) == []
