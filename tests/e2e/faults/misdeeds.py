"""Ways for user code to go wrong, and an environment in which an agent, a tool or a verifier commits one."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tests.building import build
from tests.support import wait_for

SOURCE = """
    import ctypes, multiprocessing, os, resource, subprocess, sys, threading, time
    from pathlib import Path

    def note(pid): print(pid, file=open("pids", "a"), flush=True)
    def behave(): pass
    def loop():
        while True: pass
    def sleep(): time.sleep(300)
    def wait():
        note(os.getpid()); note(os.getppid()); leave_daemon(); Path("waiting").touch(); sleep()
    def exit(): sys.exit(3)
    def hard_exit(): os._exit(7)
    def segfault():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)
    def segfault_among_threads():
        def descend(n): return descend(n - 1) if n else sleep()
        for _ in range(60): threading.Thread(target=descend, args=[40]).start()
        segfault()
    def recurse(): recurse()
    def read_stdin(): input()
    def flood():
        for _ in range(20_000): print("x" * 100)
        for fd in (1, 2): os.write(fd, b"x" * 1_000_000)
        subprocess.run(["head", "-c", "1000000", "/dev/zero"], stdout=sys.stdout, check=True)
    def leave_thread():
        def chatter():
            while True: print("still here"); time.sleep(0.001)
        threading.Thread(target=chatter).start()
    def leave_child(): note(subprocess.Popen(["sleep", "300"]).pid)
    def leave_daemon():
        command = "sleep 300 >/dev/null & echo $!"
        note(int(subprocess.run(command, shell=True, start_new_session=True, stdout=subprocess.PIPE).stdout))
    def print_in_fork():
        child = multiprocessing.get_context("fork").Process(target=print, args=["still here"])
        child.start(); child.join()
    def return_junk(): return object()

    def commit(role):
        who, what = Path("misdeed").read_text().split()
        return globals()[what]() if who == role else None
"""
_PARTS = """
    from misdeeds import commit
    commit("import")

    @tool
    def bump(state): state["count"] += 1

    @tool
    def risk(state): return commit("tool")

    @verifier(id="V")
    def grader(final, initial):
        return (final["count"] and commit("verifier")) or [check("Counted", final["count"] == 1)]
"""
_AGENT = """
    from misdeeds import commit

    def agent(ctx):
        ctx.call_tool("bump")
        ctx.call_tool("risk")
        return commit("agent")
"""


def stage(blank, who="nobody", what="behave"):
    """The task T, for the agent "risky", which makes two calls."""
    blank.write(blank.root / "misdeeds.py", SOURCE)
    blank.agent(_AGENT, "risky")
    plan(blank, who, what)
    return build(blank, _PARTS)


def plan(blank, who="nobody", what="behave"):
    (blank.root / "misdeed").write_text(f"{who} {what}")


def noted(blank):
    """The processes that the misdeeds have named."""
    file = blank.root / "pids"
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def is_running(pid):
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def all_end(pids):
    try:
        wait_for(lambda: not any(map(is_running, pids)))
    finally:
        for pid in filter(is_running, pids):
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
