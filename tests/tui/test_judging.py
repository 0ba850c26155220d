"""Judged checks in the workbench."""

import json
import threading

import pytest

from tests.agents.provider import failure
from tests.runner.test_judging import fairly, judged, unjudged_runs
from tests.support import PATIENCE
from tests.tui.driver import workbench


@pytest.mark.slow
async def test_missing_judgements_are_counted_fetched_and_shown_without_a_reload(blank, provider):
    env, go_on = judged(blank), threading.Event()
    env.cases.add(unjudged_runs(blank, "Go away.", "Sorry!")[1], "pass")
    async with workbench(blank.root) as bench:
        await bench.sees("3 unjudged", "? Kind", "J fetches it", "1 case broken")
        assert not provider.requests
        provider.answer = lambda body: (
            fairly(body) if "Sorry" in json.dumps(body) else go_on.wait(PATIENCE) and failure(401)
        )
        await bench.press("J")
        await bench.sees("judging 1/2", "✓ Kind", "It says sorry.")
        go_on.set()
        await bench.sees("Fetched 1 judgement; 1 still missing")
        await bench.press("escape")
        await bench.sees("1 unjudged")

        provider.answer = fairly
        await bench.command("Judge")
        await bench.sees("Fetched 1 judgement.")
        await bench.loses("unjudged")
        await bench.loses("case broken")
        session = bench.app.session
        assert session.environments["desk"].saves == 1 and session.runs.tally("desk", "T") == (1, 2)

        blank.edit("judgements.jsonl", "true", "false")
        await bench.sees("✗ Kind", "1 case broken")


@pytest.mark.slow
async def test_a_run_started_here_asks_the_judge(blank, provider):
    judged(blank).run("T", "idle")
    provider.answer = fairly
    async with workbench(blank.root, (80, 24)) as bench:
        await bench.press("r")
        await bench.choose("Run T with", "kind")
        await bench.sees("✓ Kind", "It says sorry.")
        await bench.press("left")
        await bench.settle()
        assert bench.app.session.selection.attempt.check_history.grades[0].checks[0].is_unjudged
        assert len(provider.requests) == 1
