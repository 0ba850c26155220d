"""Playing either side of a conversation by hand, and choosing who plays the user."""

import pytest

from tests.agents.provider import failure, turn
from tests.episode.test_conversations import TIMELINE, library, timeline
from tests.tui.driver import workbench

MARKUP = "[/bold][@click=app.quit]x"


async def say(bench, text):
    await bench.press("p")
    await bench.choose("T by hand", "Say")
    await bench.choose("Say to the user", text)


@pytest.mark.slow
async def test_as_the_agent_each_reply_is_asked_for_once_and_a_failure_loses_nothing(blank, provider):
    library(blank, script=None)
    provider.script(failure(401), turn(MARKUP), turn("Gone"), turn("", [("refresh", {})]), turn("It shows"))
    async with workbench(blank.root) as bench:
        await say(bench, "Who?")
        await bench.sees("has no script")
        await bench.choose("Who plays the user?", "openai:person")
        await bench.sees("The simulated user failed")
        await bench.press("escape", "p")
        await bench.choose("Ask the user", "")
        await bench.sees("Who?", MARKUP, pane="trace")
        await bench.settle()
        await say(bench, "Oops")
        await bench.sees("Gone", pane="trace")
        await bench.press("u")
        await bench.loses("Oops")
        await bench.press("p")
        await bench.sees("T by hand", "renew")
        assert "refresh" not in bench.screen()
        await bench.choose("T by hand", "renew")
        await bench.choose("Step 1: renew", "")
        await say(bench, "Look")
        await bench.sees("It shows", "step 2/2", pane="trace")
        blank.write("policy.md", "Be kind.")
        await bench.sees("reloaded in")
        await bench.press("w")
        await bench.choose("Finish", "Done")
        await bench.sees("Runs · 1")
    run = blank.silo.runs.get("latest")
    assert timeline(run) == (
        f"user:Try it.|assistant:Who?|user:{MARKUP}|agent:renew:1|assistant:Look|user:refresh:2|user:It shows"
    )
    assert (run.passed, run.info.config.user, len(provider.requests)) == (True, "openai:person", 5)


@pytest.mark.slow
async def test_as_the_user_you_reply_call_and_leave_and_a_save_changes_nothing(blank):
    library(blank, goal=f"Renew {MARKUP}", persona="Brief")
    async with workbench(blank.root, (80, 24)) as bench:
        await bench.press("r")
        await bench.choose("Run T with", "talk")
        await bench.choose("Who plays the user?", "by hand")
        await bench.sees("you are the user", f"Renew {MARKUP}", "Brief", "agent    MEMBER?")
        await bench.choose("you are the user", "M-7")
        await bench.sees("agent    Shall I?")
        await bench.press("escape")
        blank.write("policy.md", "Be kind.")
        await bench.sees("your turn, p replies")
        await bench.press("p")
        await bench.choose("you are the user", "Yes")
        await bench.choose("agent    Try the app", "")
        await bench.choose("The user calls refresh", "")
        await bench.sees("refresh → 1")
        await bench.press("down", "enter")
        await bench.choose("last words", "Bye")
        await bench.settle()
    run = blank.silo.runs.get("latest")
    assert (run.passed, timeline(run), run.info.config.user) == (True, TIMELINE, "by hand")


@pytest.mark.slow
async def test_a_fork_goes_on_with_you_as_the_user_and_quitting_keeps_its_calls(blank):
    parent = library(blank).run("T", "talk")
    async with workbench(blank.root) as bench:
        await bench.press("left", "o")
        await bench.choose("Go on from step 1 with", "idle")
        await bench.choose("Who plays the user?", "by hand")
        await bench.choose("agent    Try the app", "")
        await bench.choose("The user calls refresh", "")
        await bench.sees("refresh → 1")
    run = blank.silo.runs.get("latest")
    assert (run.termination_reason, timeline(run)) == ("interrupted", TIMELINE.removesuffix("|user:Bye"))
    assert (run.info.parent.run_id, run.info.parent.step) == (parent.id, 1)


@pytest.mark.slow
async def test_a_sweep_asks_for_the_user_and_remembers_its_base_url(blank, provider, monkeypatch):
    library(blank, script=None)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url("openai") + "/unused")
    provider.answer = lambda body: turn("", [("leave_conversation", {})])
    blank.cli(*f"run --task T --agent talk --user openai:person --user-base-url {provider.url('openai')}".split())
    async with workbench(blank.root) as bench:
        await bench.command("New sweep")
        await bench.sees("New sweep of")
        await bench.press(*"talk", "tab", "T", "tab", "1", "tab", "enter")
        await bench.sees("T's user has no script")
        await bench.press("down", "enter")
        await bench.sees("1 of 1", "Pass rate")
    config = blank.silo.runs.get("latest").info.config
    assert config.sweep and (config.user, config.user_model.base_url) == ("openai:person", provider.url("openai"))
