"""Comparing the open run with another, replaying it, and evaluating expressions against its world."""

import asyncio
import threading
from functools import partial

from silo_core.errors import SiloError
from silo_core.live.background import Topic
from silo_core.runner.expressions import evaluate
from silo_core.store.crashes import CRASH_TAG
from silo_core.store.run import Run
from silo_core.text import count
from silo_core.workers.jobs import ExpressionResult
from silo_core.workers.worker import Cancelled
from silo_tui.dialogs.picker import Choice, Picker
from silo_tui.dialogs.prompt import Prompt
from silo_tui.dialogs.reader import TextDialog
from silo_tui.flows.selected import open_attempt, refuse
from silo_tui.keys import key_for
from silo_tui.panes.comparison import Side, add_comparison, column_headings
from silo_tui.targets import ToRun, ToStep
from silo_tui.text import age, line, mark
from silo_tui.widgets.rows import Row, Rows
from silo_tui.workbench import Workbench

_RUNS_OFFERED = 2000
_STORE = "store"


async def compare_runs(bench: Workbench) -> None:
    session, attempt, open_id = bench.session, bench.attempt, bench.session.selection.run_id
    others = [run for run in session.runs.newest_first if run.run_id != open_id and run.status != "unreadable"]
    if attempt is None or not others:
        raise SiloError("no_run", f"Comparing takes two runs. Press {key_for('run')} to make another.")
    agent_label = session.runs.agent_names.label
    parent = attempt.parent.run_id if attempt.parent else None
    others.sort(
        key=lambda run: (run.run_id != parent, run.environment != attempt.environment, run.task_id != attempt.task.id)
    )
    choices = [
        Choice(
            run.run_id,
            f"{mark(run.verdict)[0]} {run.reward:.2f} {agent_label(run.agent)}",
            " · ".join(filter(None, [CRASH_TAG if run.crashed_after_writing else "", run.task_id, run.run_id])),
            "parent" if run.run_id == parent else age(run.started_at),
        )
        for run in others[:_RUNS_OFFERED]
    ]
    if run_id := await bench.ask(Picker("Compare with", choices)):
        other = await asyncio.to_thread(Run, session.project.runs / run_id)
        recording = await asyncio.to_thread(lambda: other.recording)
        for side in (attempt.recording, recording):
            if side.initial:
                side.world()  # Raises for a damaged run now, before drawing starts.
        left: Side = (agent_label(attempt.agent), attempt.recording, attempt.recorded or attempt.today)
        right: Side = (f"{agent_label(other.info.config.agent_path)} {other.id}", recording, other.grade)
        fill = partial(add_comparison, left=left, right=right)
        dialog = TextDialog("Compare, as recorded", fill, wide=True, heading=partial(column_headings, left, right))
        if isinstance(chosen := await bench.ask(dialog), ToStep):
            bench.go(chosen)


async def replay_listed(bench: Workbench) -> None:
    """Save a replay of each run that the Runs pane lists."""
    if not bench.session.runs.listed:
        raise SiloError("busy", "The runs are still being listed. Try again in a moment.")
    if not (runs := [run for run in bench.runs_pane.shown if not run.replaced_by]):
        raise SiloError("no_run", "The Runs pane lists no run to replay.")
    choices = [Choice(True, "Replay and save"), Choice(False, "Cancel")]
    about = "Each replay takes its run's place in pass rates. The run itself is kept."
    question = f"Replay {count(len(runs), 'run')} on today's environment?"
    if await bench.ask(Picker(question, choices, placeholder="", about=about)):
        bench.session.replays.start(runs)
        bench.session.inbox.post(Topic.RUNS)


async def show_replay(bench: Workbench) -> None:
    attempt, environment = open_attempt(bench)
    refuse(attempt.unreplayable_reason)

    if attempt.recording.initial:
        attempt.recording.world()  # Raises for a damaged run now, before drawing starts.
    result = await asyncio.to_thread(attempt.run_replay, environment.path)
    recorded: Side = ("recorded", attempt.recording, attempt.recorded or attempt.today)
    today: Side = ("today", result.current, result.current.grade)

    def fill(rows: Rows) -> None:
        rows.add(Row(line(("Store today's side as a new run", "name underline")), target=_STORE))
        if result.initial_world_differs:
            rows.hint("Today's initial world differs from the recorded one.")
        add_comparison(rows, recorded, today)

    outcome = f"first differs at step {result.first_divergence}" if result.diverged else "every call does the same"
    heading = partial(column_headings, recorded, today)
    chosen = await bench.ask(TextDialog(f"Replay: {outcome}", fill, wide=True, heading=heading))
    if isinstance(chosen, ToStep):
        bench.go(chosen)
    elif chosen == _STORE:
        bench.go(ToRun((await asyncio.to_thread(attempt.store_replay, environment.path)).id))


async def expression(bench: Workbench) -> None:
    attempt, environment = open_attempt(bench, needs_task=False)
    closed = threading.Event()

    def answer(source: str) -> ExpressionResult:
        try:
            return evaluate(environment.pool.until(closed), source, attempt.task, attempt.recording, attempt.step)
        except Cancelled:
            return ExpressionResult("The environment was saved meanwhile. Try again.", is_error=True)

    try:
        await bench.ask(Prompt(f"Python at step {attempt.step}", answer, bench.expressions))
    finally:
        closed.set()
