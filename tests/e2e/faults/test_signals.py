"""Killing the command, the workbench or the fork server: nothing outlives it, and the run opens as interrupted."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import pytest

from tests.e2e.faults.misdeeds import all_end, is_running, noted, plan, stage
from tests.support import BIN, PATIENCE, wait_for, warm_mypy
from tests.terminal import Terminal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Processes are found through /proc.")
needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed.")


def descendants(pid):
    listing = subprocess.run(["ps", "-e", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    pairs, found = [tuple(map(int, line.split())) for line in listing.splitlines()], [pid]
    for parent in found:
        found += [child for child, its_parent in pairs if its_parent == parent]
    return found[1:]


def command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


@contextmanager
def silo_run(blank, *options):
    def heed_signals():  # A shell has its background jobs ignore some.
        for number in (SIGINT, SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    command = [BIN / "silo", "run", "--task", "T", "--agent", "risky", *options]
    with subprocess.Popen(
        command, cwd=blank.root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=heed_signals
    ) as host:
        try:
            yield host
        finally:
            host.kill()


def stop(host, how):
    family = descendants(host.pid)
    host.send_signal(how)
    complaints = host.communicate(timeout=PATIENCE)[1]
    all_end(family)
    assert host.returncode == (130 if how == SIGINT else -how)
    assert "Traceback" not in complaints


def endings(blank):
    runs = [blank.silo.runs.get(run.run_id) for run in blank.silo.runs.list()]
    return [(run.termination_reason, run.state()) for run in runs]


@pytest.mark.parametrize(
    ("who", "how"),
    [(who, how) for who in ("import", "tool", "verifier") for how in (SIGINT, SIGKILL)]
    + [("agent", SIGTERM), ("agent", SIGHUP)],
)
def test_the_command_is_stopped(blank, monkeypatch, who, how):
    monkeypatch.setenv("SILO_STALL_SECONDS", "600")  # Ctrl+C must not wait for it.
    stage(blank, who, "wait")
    with silo_run(blank) as host:
        wait_for((blank.root / "waiting").exists)
        stop(host, how)
    all_end(noted(blank))
    assert endings(blank) == ([] if who == "import" else [("interrupted", {"count": 1})])


@pytest.mark.parametrize("how", [SIGINT, SIGKILL])
def test_the_command_is_stopped_as_it_starts(blank, how):
    stage(blank, "import", "sleep")
    with silo_run(blank) as host:
        wait_for(lambda: descendants(host.pid))
        stop(host, how)
    assert endings(blank) == []


@pytest.mark.parametrize("how", [SIGINT, SIGKILL])
def test_the_command_is_stopped_among_many_quick_runs(blank, how):
    stage(blank)
    with silo_run(blank, "--runs", "100000") as host:
        wait_for(lambda: len(list(blank.root.glob(".silo/runs/run_*"))) > 5)
        stop(host, how)
    last, *earlier = endings(blank)
    assert last[0] in ("completed", "interrupted")
    assert earlier == [("completed", {"count": 1})] * len(earlier)


@pytest.mark.parametrize("with_host", [False, True])
def test_a_worker_ends_with_its_fork_server(blank, with_host):
    stage(blank, "tool", "wait")
    with silo_run(blank, "--runs", "2") as host:
        wait_for((blank.root / "waiting").exists)
        worker, server, daemon = noted(blank)
        os.kill(daemon, SIGKILL)  # Without the fork server, nothing could.
        plan(blank)
        if with_host:
            host.send_signal(signal.SIGSTOP)
        os.kill(server, SIGKILL)
        all_end([worker])
        if with_host:
            host.kill()
        host.wait(PATIENCE)
    assert [reason for reason, _ in endings(blank)] == (["interrupted"] if with_host else ["completed", "crashed"])


def open_workbench(blank):
    command = f"trap : INT; sh -c 'echo $$ > host; exec {BIN}/silo-tui'; stty -a | grep -o '.icanon'"
    return Terminal(blank.root / "tmux", command, blank.root)


def host_of(blank):
    file = blank.root / "host"
    return int(wait_for(lambda: file.exists() and file.read_text()))


def assert_restored(terminal):
    screen = terminal.sees("exit code")
    assert "-icanon" not in screen and "icanon" in screen
    assert "Traceback" not in screen
    assert terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{mouse_any_flag}").strip() == "0 1 0"


@needs_tmux
@pytest.mark.parametrize(
    ("who", "how"), [("verifier", "ctrl+c"), *(("tool", how) for how in ("hang up", SIGTERM, SIGHUP, SIGKILL))]
)
def test_the_workbench_is_stopped_during_a_run(blank, who, how):
    stage(blank).run("T", "idle")
    plan(blank, who, "wait")
    warm_mypy(blank.root)
    with open_workbench(blank) as terminal:
        terminal.sees("Counted")
        terminal.press("r")
        terminal.sees("Run T with")
        terminal.press("risky", "Enter")
        wait_for((blank.root / "waiting").exists)
        host = host_of(blank)
        family = descendants(host)
        assert is_running(noted(blank)[0]) and noted(blank)[0] in family
        if how == "ctrl+c":
            terminal.press("C-c")
        elif how == "hang up":
            terminal.tmux("respawn-pane", "-k", "read line")
        else:
            os.kill(host, how)
        all_end([host, *family])
        if how not in ("hang up", SIGKILL):
            assert_restored(terminal)
    assert endings(blank)[0] == ("interrupted", {"count": 1})


@needs_tmux
def test_mypy_ends_with_the_workbench(desk):
    with open_workbench(desk):
        host = host_of(desk)
        wait_for(lambda: any("mypy.__main__" in command_line(pid) for pid in descendants(host)))
        family = descendants(host)
        os.kill(host, SIGKILL)
        all_end(family)


@needs_tmux
@pytest.mark.parametrize("moment", ["start", "load"])
def test_ctrl_c_before_the_workbench_is_ready(blank, moment):
    stage(blank, "import", "wait")
    with open_workbench(blank) as terminal:
        host = host_of(blank)
        wait_for((blank.root / "waiting").exists if moment == "load" else lambda: descendants(host))
        family = descendants(host)
        terminal.press("C-c")
        all_end([host, *family])
        assert_restored(terminal)


CTRL_C_IN_A_FINALIZER = """
import signal, sys
from silo_core.cli.main import main

class Finalized:
    def __del__(self): signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(name, *_):
        if name == "silo_core.cli.run": Finalized()

sys.meta_path.insert(0, Finder)
main()
"""


def test_ctrl_c_within_a_finalizer_is_not_lost(blank):
    stage(blank, "agent", "sleep")
    command = [sys.executable, "-c", CTRL_C_IN_A_FINALIZER, "run", "--task", "T", "--agent", "risky"]
    done = subprocess.run(command, cwd=blank.root, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 130
    assert "Exception ignored" not in done.stderr
