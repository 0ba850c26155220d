"""The groups that measure validation, reading answers and the audit."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.lines import Line, faster, under, within
from benchmarks.measuring import Command, in_turn, peak_megabytes, seconds
from benchmarks.programs import BIN, RELEASE, from_template, timed
from benchmarks.shop import add_references, create_shop, write_tasks
from silo_core import check_choice, check_date, check_number


def validating(scratch: Path) -> Iterator[Line]:
    validate: Command = [BIN / "silo", "env", "validate"]
    few, many = create_shop(scratch / "few", tables=True), create_shop(scratch / "many", tables=True)
    write_tasks(few, 1000)
    write_tasks(many, 10_000)
    seconds(validate, few)  # Fills mypy's cache.
    peak = peak_megabytes(validate, many)  # mypy needs most while its cache is empty.
    times = in_turn(3, lambda: seconds(validate, few), lambda: seconds(validate, many))
    yield within("Validate 10,000 tasks on the large world", "1,000 tasks", *times, 10)
    yield under("… memory, all processes", "", peak, 250, "MB")


def answers(scratch: Path) -> Iterator[Line]:
    def taken(check: partial, text: str) -> float:
        began = time.process_time()
        check(text)
        return time.process_time() - began

    typical = "Of the 9 orders from Birch, **4** were late on March 16, 2026. Let me know if you need the list."
    checks = {
        "check_number": partial(check_number, "", expected=4),
        "check_choice": partial(check_choice, "", expected="Birch", among=["Alder", "Birch"]),
        "check_date": partial(check_date, "", expected="2026-03-16"),
    }
    for name, check in checks.items():
        yield under(
            f"`{name}` on a typical answer", "", median(taken(check, typical) for _ in range(200)) * 1e6, 1000, "µs"
        )
        short, long = (taken(check, "It is on order A-1. " * 50_000 * size + typical) for size in (1, 16))
        yield within("… on 16 MB", "1 MB", short, long, 24)


def auditing(scratch: Path) -> Iterator[Line]:
    def shop(name: str, tasks: int, calls: int, *, tables: bool) -> Path:
        add_references(root := create_shop(scratch / name, tables=tables), tasks, calls)
        return root

    projects = {
        "the ERP": from_template(RELEASE, "erp", scratch / "erp"),
        "the large world, `Table`": shop("tables", 20, 10, tables=True),
        "the large world, plain dicts": shop("dicts", 20, 10, tables=False),
    }
    for name, project in projects.items():
        theirs, ours = timed(RELEASE, "audit", project), timed(BIN, "audit", project)
        each = (one["seconds"] / one["attempts"] for one in (theirs, ours))
        yield faster(f"An attempt of the audit, on {name}", *each, 10, "release")
        if name == "the ERP":
            ours = timed(BIN, "audit", from_template(BIN, "erp", scratch / "todays-erp"))
            yield within("… the whole audit of today's ERP", "release", theirs["seconds"], ours["seconds"], 0.5)
        yield under(
            "… memory, the largest worker", f"release {theirs['megabytes']:.0f} MB", ours["megabytes"], 250, "MB"
        )
    short, long = (timed(BIN, "audit", shop(str(calls), 1, calls, tables=True))["seconds"] for calls in (100, 1000))
    yield within("Auditing a reference of 1,000 calls", "100 calls", short, long, 15)
