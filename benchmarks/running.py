"""The groups that measure making runs and episodes."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.lines import Line, faster, under, within
from benchmarks.measuring import in_turn, kilobytes_on_disk, peak_megabytes, seconds, server
from benchmarks.programs import (
    BIN,
    OPENENV,
    RELEASE,
    SUBJECTS,
    from_template,
    helpdesk,
    peer_run,
    require_peer_passed,
    silo_run,
    timed,
)
from benchmarks.shop import add_conversation, create_shop, write_tasks
from silo_core import Silo


def rollouts(scratch: Path) -> Iterator[Line]:
    desk, logs = helpdesk(scratch / "desk", runs=1), scratch / "logs"
    for runs, work, target in (1, "One helpdesk rollout", 12), (500, "500 helpdesk rollouts, one worker", 10):
        theirs, ours = peer_run(desk, runs, logs), silo_run("TASK-001", "triage", runs)
        times = in_turn(7, lambda c=theirs: seconds(c, SUBJECTS), lambda c=ours: seconds(c, desk))
        require_peer_passed(logs)
        yield faster(work, *times, target)

    def make_500(ahead: bool) -> float:
        began = time.perf_counter()
        assert all(run.result for run in environment.run_many("TASK-001", "triage", 500, ahead=ahead))
        return time.perf_counter() - began

    environment = Silo.open(desk).environments.open()
    times = in_turn(7, lambda: make_500(False), lambda: make_500(True))
    yield within("… in a series, from Python", "one job each", *times, 0.8)


def replaying(scratch: Path) -> Iterator[Line]:
    def one_round(number: int) -> tuple[float, float]:
        desk = helpdesk(scratch / str(number))
        made = seconds(silo_run("TASK-001", "triage", 2000), desk)
        replayed = seconds([BIN / "silo", "runs", "replay", "--where", "", "--save"], desk)
        assert sum(bool(run.replaced_by) for run in Silo.open(desk).runs.list()) == 2000
        return made, replayed

    made, replayed = map(median, zip(*map(one_round, range(5)), strict=True))
    yield within("Replay and save 2,000 helpdesk runs", "`silo run --runs`", made, replayed, 1)


def large(scratch: Path) -> Iterator[Line]:
    tables, dicts = create_shop(scratch / "tables", tables=True), create_shop(scratch / "dicts", tables=False)
    ours, logs = silo_run("T", "agent.py", 20), scratch / "logs"
    peer = seconds(peer_run(dicts, 20, logs), SUBJECTS)  # Once, for it takes so long.
    require_peer_passed(logs)
    times = in_turn(5, lambda: seconds(ours, tables), lambda: seconds(ours, dicts))
    peer_memory = f"Inspect {peak_megabytes(peer_run(dicts, 20, scratch / 'more-logs'), SUBJECTS):.0f} MB"
    for project, kind, taken, target in (tables, "`Table`", times[0], 50), (dicts, "plain dicts", times[1], 18):
        yield faster(f"20 rollouts on the large world, {kind}", peer, taken, target)
        yield under("… memory, all processes", peer_memory, peak_megabytes(ours, project), 200, "MB")
    shutil.rmtree(tables / ".silo/runs")
    seconds(silo_run("T", "agent.py", 1000), tables)
    peer_disk = f"Inspect {kilobytes_on_disk(logs) / 20:.0f} kB"
    yield under(
        "Disk for each of 1,000 runs on the large world",
        peer_disk,
        kilobytes_on_disk(tables / ".silo/runs") / 1000,
        30,
        "kB",
    )


def calls(scratch: Path) -> Iterator[Line]:
    def keyed_call(scale: int) -> Iterator[float]:
        environment = Silo.open(create_shop(scratch / str(scale), tables=True, scale=scale)).environments.open()
        for number in range(10**6):
            episode, began = environment.episode("T"), time.perf_counter()
            assert not episode.call_tool("cancel_order", {"order_id": f"#W{number % 1000:07}"}).is_error
            yield time.perf_counter() - began

    small, tenfold = keyed_call(1), keyed_call(10)
    times = in_turn(500, lambda: next(small), lambda: next(tenfold))
    yield within("A keyed call on a `Table` world ten times larger", "large world", *times, 1.5)


def tasks(scratch: Path) -> Iterator[Line]:
    def starts(project: Path, count: int) -> Iterator[float]:
        environment = Silo.open(project).environments.open()
        for number in range(10**6):
            began = time.perf_counter()
            environment.episode(f"T-{number * 37 % (count - 1) + 1}")
            yield time.perf_counter() - began

    shapes = {"two": (2, True), "in one file": (10_000, True), "a file each": (10_000, False)}
    projects = {name: create_shop(scratch / name, tables=True) for name in shapes}
    for name, (count, one_file) in shapes.items():
        write_tasks(projects[name], count, one_file=one_file)
    started = [starts(projects[name], count) for name, (count, _) in shapes.items()]
    measures = {
        "Starting an episode": in_turn(300, *(partial(next, one) for one in started)),
        "`silo run`": in_turn(9, *(partial(seconds, silo_run("T-1", "agent.py", 1), one) for one in projects.values())),
    }
    for work, (two, lines, files) in measures.items():
        yield within(f"{work}, with 10,000 tasks in one file", "2 tasks", two, lines, 1.5)
        yield within("… in a file each", "2 tasks", two, files, 1.5)
    project = projects["in one file"]
    shutil.rmtree(project / ".silo/runs")
    seconds([BIN / "silo", "eval", "--agent", "agent.py", "--tag", "test", "--min-pass-rate", "1"], project)
    disk = kilobytes_on_disk(project / ".silo/runs") / 1000
    yield under("Disk for each run of 1,000 tasks, each with its own world", "", disk, 30, "kB")


def conversations(scratch: Path) -> Iterator[Line]:
    add_conversation(shop := create_shop(scratch / "shop", tables=True), "TALK")
    runs = Silo.open(shop).environments.open().run_many("TALK", "agent.py:timed_chat", 5, max_tool_calls=1000)
    outputs = [run.recording.output for run in runs]

    def typical(kind: str, start: int = 0, stop: int | None = None) -> float:
        return float(median(median(output[kind][start:stop]) for output in outputs))

    yield within("A scripted turn, in a rollout", "a read by key", typical("calls"), typical("turns"), 1)
    yield within("… the last 20 of 1,000 turns", "the first 20", typical("turns", 0, 20), typical("turns", -20), 2)


def episodes(scratch: Path) -> Iterator[Line]:
    def taken(programs: Path, project: Path) -> float:
        return timed(programs, "episodes", project)["seconds"]

    for name, template, target in ("A helpdesk", "helpdesk", 4), ("An ERP", "erp", 3):
        project = from_template(RELEASE, template, scratch / template)
        times = in_turn(5, partial(taken, RELEASE, project), partial(taken, BIN, project))
        yield faster(f"{name} episode in your own process", *times, target, "release")


def serving(scratch: Path) -> Iterator[Line]:
    python, silo_serve = OPENENV / "python", [OPENENV / "silo", "serve", "--port", "0", "--max-tool-calls", "10000"]
    client = [python, SUBJECTS / "openenv_client.py"]
    tables, dicts = create_shop(scratch / "tables", tables=True), create_shop(scratch / "dicts", tables=False)
    for work, project, task, call in (
        ("A step through `silo serve`, helpdesk", helpdesk(scratch / "desk"), "TASK-001", ("list_agents", {})),
        ("… a read by key on the large world", tables, "T", ("get_order", {"order_id": "#W0000007"})),
    ):
        with server([python, "empty_openenv.py"], SUBJECTS) as empty, server(silo_serve, project) as ours:
            times = json.loads(subprocess.check_output([*client, "steps", json.dumps([task, *call, [empty, ours]])]))
        yield within(work, "empty OpenEnv", times[0], times[1], 1.5)
    for work, project in ("200 episodes at once on the large world, `Table`", tables), ("… plain dicts", dicts):
        with server(silo_serve, project) as (url, pid):
            peak = peak_megabytes([*client, "crowd", url], project, watched=pid)
        yield under(work, "", peak, 500, "MB")
