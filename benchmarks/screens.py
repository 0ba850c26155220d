"""The groups that measure the workbench, and finding runs."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.lines import Line, faster, under, within
from benchmarks.measuring import Command, Screen, in_turn, megabytes, peak_megabytes, seconds
from benchmarks.programs import (
    BIN,
    INSPECT,
    RELEASE,
    SUBJECTS,
    from_template,
    helpdesk,
    peer_run,
    require_peer_passed,
    silo_run,
)
from benchmarks.shop import add_conversation, create_shop, write_tasks
from silo_core.workers.fork_server import SPARE_SECONDS

FIRST_SCREEN = ("Verifiers", "step 4/4", "Every unassigned open ticket")
LEFT, RIGHT, HOME, END = b"\x1b[D", b"\x1b[C", b"\x1b[H", b"\x1b[F"
ESCAPE, SHIFT_TAB = b"\x1b", b"\x1b[Z"

os.environ["SILO_SETTINGS"] = ""  # The workbench is driven with its default keys.


def saving(scratch: Path) -> Iterator[Line]:
    desk, logs = helpdesk(scratch / "desk", runs=500), scratch / "logs"
    seconds(peer_run(desk, 500, logs), SUBJECTS)
    (log,) = logs.iterdir()
    flags = "--scorer peer_tasks.py@grade --action overwrite --overwrite --display none"
    score = [*INSPECT, "score", log, *flags.split()]
    verifier = desk / ".silo/environments/desk/verifiers/ver_001.py"
    sound, peers, firsts, alls = verifier.read_text(), [], [], []
    with Screen([BIN / "silo-tui"], desk) as screen:
        for _ in range(5):
            screen.rest()
            peers.append(seconds(score, SUBJECTS))
            screen.mark()
            verifier.write_text(sound.replace("len(waiting) > 0", "len(waiting) > 9"))
            firsts.append(screen.until("PASS → FAIL"))
            alls.append(screen.until("500 verdicts flipped"))
            verifier.write_text(sound)
    require_peer_passed(logs)
    yield faster("Save a verifier → 500 runs re-graded on screen", median(peers), median(alls), 30)
    yield faster("… the open run", median(peers), median(firsts), 30)


def launching(scratch: Path) -> Iterator[Line]:
    def launch(command: Command, cwd: Path, *texts: str) -> float:
        with Screen(command, cwd) as screen:
            taken = screen.until(*texts)
        time.sleep(0.3)  # For its workers to go.
        return taken

    few, many = helpdesk(scratch / "few", runs=10), helpdesk(scratch / "many", runs=50_000)
    with Screen([BIN / "silo-tui"], many) as screen:
        screen.until("Runs · 50,000")
        peak, at_rest = screen.rest(), _megabytes_at_rest(screen)
    bare, ten, crowd = in_turn(
        9,
        lambda: launch([sys.executable, "bare_app.py"], SUBJECTS, "bare tree", "bare table"),
        lambda: launch([BIN / "silo-tui"], few, *FIRST_SCREEN),
        lambda: launch([BIN / "silo-tui"], many, *FIRST_SCREEN),
    )
    yield within("Launch → tree, trace and checks on screen", "bare app", bare, ten, 1.5)
    yield within("… with 50,000 stored runs", "10 runs", ten, crowd, 1.5)
    yield under("… peak memory of the workbench's process", "", peak, 250, "MB")
    yield under("… memory at rest, all processes", "", at_rest, 250, "MB")


def finding(scratch: Path) -> Iterator[Line]:
    desk = from_template(RELEASE, "helpdesk", scratch / "desk")  # The release must be able to load it.
    subprocess.run(silo_run("TASK-001", "idle", 25_000), cwd=desk, stdout=subprocess.DEVNULL, check=False)
    seconds(silo_run("TASK-001", "triage", 25_000), desk)
    listing, summary, regrade = ([BIN / "silo", "runs", name, "--json"] for name in ("list", "summary", "regrade"))
    seconds(summary, desk)  # Fills the caches.
    times = in_turn(5, partial(seconds, listing, desk), partial(seconds, summary, desk))
    yield within("A repeated `runs summary` of 50,000 runs", "`runs list`", *times, 3)
    yield under("… memory", "", peak_megabytes(summary, desk), 250, "MB")

    yield from _finding_on_screen(desk)
    released = [RELEASE / "silo", *regrade[1:]]
    theirs, ours = in_turn(3, partial(seconds, released, desk), partial(seconds, regrade, desk))
    yield faster("Re-grading them all", theirs, ours, 3, "release")


def _megabytes_at_rest(screen: Screen) -> float:
    time.sleep(SPARE_SECONDS + 1)  # For the processes that only validation uses to go.
    return megabytes(screen.process.pid)


def _finding_on_screen(desk: Path) -> Iterator[Line]:
    def step() -> float:
        times = []
        for key, number in (LEFT, 3), (RIGHT, 4):
            time.sleep(0.1)
            screen.press(key)
            times.append(screen.until(f"step {number}/4", f"initial → step {number} "))
        return times[0]

    def narrow(query: str) -> float:
        """Time the query's last key, which about halves the list."""
        screen.press(b"/" + query[:-1].encode())
        screen.until(f"/{query[:-1]}"[:20])
        peaks.append(screen.rest())
        screen.press(query[-1].encode())
        taken = screen.until(" of 50,000")
        screen.press(ESCAPE)
        screen.until("Runs · 50,000")
        return taken

    queries = {
        "A key of a query → 50,000 runs narrowed on screen": "verdict:pass",
        "… of plain text": "tr",
        "… of three words, two of them about the traces": "-called:close_ticket -said:sorry verdict:pass",
    }
    with Screen([BIN / "silo-tui"], desk) as screen:
        screen.until("25,000 fail")
        peaks = [screen.rest()]
        screen.press(SHIFT_TAB)
        one_step, *times = in_turn(7, step, *(partial(narrow, query) for query in queries.values()))
        screen.press(b"C")
        screen.until("25,000 of 50,000 runs fail")
        peaks.append(screen.rest())
        at_rest = _megabytes_at_rest(screen)
    for work, taken in zip(queries, times, strict=True):
        yield within(work, "a step", one_step, taken, 3)
    yield under("… peak memory of the workbench's process, with queries and causes", "", max(peaks), 250, "MB")
    yield under("… memory at rest, all processes", "", at_rest, 250, "MB")


def task_screens(scratch: Path) -> Iterator[Line]:
    def create(count: int) -> Path:
        write_tasks(shop := create_shop(scratch / str(count), tables=True), count)
        seconds(silo_run("T", "agent.py", 1), shop)
        return shop

    def launch(shop: Path) -> float:
        with Screen([BIN / "silo-tui"], shop) as screen:
            taken = screen.until("T-1 Cancel", "step 4/4", "Refunded")
        time.sleep(0.3)  # For its workers to go.
        return taken

    def save(shop: Path) -> float:
        rules = shop / ".silo/environments/shop/index.py"
        sound = rules.read_text()
        with Screen([BIN / "silo-tui"], shop) as screen:
            screen.until("Refunded")
            screen.rest()
            screen.mark()
            rules.write_text(sound.replace("== 2", "== 3"))
            taken = screen.until("PASS → FAIL")
        rules.write_text(sound)
        return taken

    two, many = create(2), create(10_000)
    times = in_turn(9, lambda: launch(two), lambda: launch(many))
    yield within("Launch → tree, trace and checks, with 10,000 tasks", "2 tasks", *times, 1.5)
    times = in_turn(5, lambda: save(two), lambda: save(many))
    yield within("Save a verifier → the open run, with 10,000 tasks", "2 tasks", *times, 1.5)


def stepping(scratch: Path) -> Iterator[Line]:
    def key_times(agent: str, last: int, task: str = "T") -> list[float]:
        subprocess.run(silo_run(task, agent, 1), cwd=shop, stdout=subprocess.DEVNULL, check=False)
        with Screen([BIN / "silo-tui"], shop) as screen:
            screen.until(f"step {last}/{last}")
            screen.rest()

            def press(key: bytes, step: int) -> float:
                time.sleep(0.05)
                screen.press(key)
                return screen.until(f"step {step}/{last}", f"initial → step {step} ")

            keys = ((LEFT, last - 1), (RIGHT, last), (HOME, 0), (END, last))
            return in_turn(25, *(lambda pair=pair: press(*pair) for pair in keys))

    shop = create_shop(scratch / "shop", tables=True)
    short, long = key_times("agent.py", 4), key_times("agent.py:long", 10_000)
    yield within("A step in a 10,000-call run", "4 calls", short[0], long[0], 2)
    yield within("… a jump from its first step to its last", "4 calls", short[3], long[3], 2)
    add_conversation(shop, "TALK")
    short, long = key_times("agent.py:chat", 4, "TALK"), key_times("agent.py:long_chat", 1000, "TALK")
    yield within("A step in a 1,000-turn conversation", "4 turns", short[0], long[0], 2)
