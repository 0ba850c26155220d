"""Marking the open run's verdict as right or wrong, and going on to the next run."""

import asyncio
from collections.abc import Awaitable, Callable

from silo_core.errors import Problem, SiloError
from silo_core.live.background import Topic
from silo_core.live.reviews import keep_review, right_verdict
from silo_tui.flows.selected import open_attempt
from silo_tui.panes.detail import MANY_RUNS_TABS
from silo_tui.targets import ToRun
from silo_tui.workbench import Workbench


def mark(*, is_right: bool) -> Callable[[Workbench], Awaitable[None]]:
    async def review(bench: Workbench) -> None:
        # A key that is typed ahead waits only so long. After that, it would mark the same run again.
        if bench.is_reviewing or bench.session.selection.opening:
            raise SiloError("busy", "Nothing was marked: the next run is not open yet. Press the key again once it is.")
        if bench.has_class("zoomed") and bench.pane.id in MANY_RUNS_TABS and (run_id := bench.session.selection.run_id):
            bench.go(ToRun(run_id))
            bench.say("Nothing was marked: the run was hidden. Press the key again to mark this one.")
            return
        bench.is_reviewing = True
        try:
            await _review(bench, is_right)
        finally:
            bench.is_reviewing = False

    return review


async def _review(bench: Workbench, is_right: bool) -> None:
    selection = bench.session.selection
    attempt, environment = open_attempt(bench)
    while selection.awaits_grade and selection.attempt is attempt:  # The recorded verdict may not be today's.
        await asyncio.sleep(0.005)
    expect = right_verdict(attempt, is_right)
    assert attempt.run
    # Found first, since the run may leave a narrowed list while its case is written.
    listed = [run.run_id for run in bench.runs_pane.shown]
    later = listed[listed.index(attempt.run.id) + 1 :] if attempt.run.id in listed else listed
    result = await asyncio.to_thread(keep_review, environment.path, attempt, expect)
    environment.take_case(result)
    bench.redraw(Topic.ENVIRONMENTS)
    if later and selection.run_id == attempt.run.id:
        bench.go(ToRun(later[0]))
    opinion = f"You agree that it should {expect}" if is_right else f"You disagree: it should {expect}"
    words = f"{opinion}. Saved as cases/{result.file.name}."
    is_unlike_run = is_right and not result.ok
    words += " With today's tools, its calls do not." if is_unlike_run else ""
    words += "" if later else " That was the last run of the list."
    bench.report(Problem("reviewed", words, level="warning" if is_unlike_run else "info"))
