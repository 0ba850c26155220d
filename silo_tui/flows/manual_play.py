"""Manual attempts, in which a person plays the agent."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from silo_core.errors import SiloError
from silo_core.jsondata.values import Json, as_text
from silo_core.live.players import lacks_script
from silo_core.live.unsaved_attempt import UnsavedAttempt
from silo_core.project.agents import SCRIPT
from silo_core.project.scripts import Said, ScriptedCall
from silo_core.runner.wording import brief_arguments
from silo_core.store.run import Run
from silo_core.text import count
from silo_core.views.answer_fields import AnswerFields
from silo_core.workers.jobs import ToolInfo
from silo_tui.dialogs.call_form import call_form, schema_form, tool_choice
from silo_tui.dialogs.dialog import Dialog
from silo_tui.dialogs.form import Field, Form
from silo_tui.dialogs.picker import Choice, Picker, confirmation
from silo_tui.flows.manual_user import take_turn
from silo_tui.flows.navigation import briefing
from silo_tui.flows.running import choose_user
from silo_tui.flows.selected import open_attempt, refuse, selected_task
from silo_tui.keys import key_for
from silo_tui.workbench import Workbench

T = TypeVar("T")
_Move = Callable[[Workbench, UnsavedAttempt], Awaitable[None]]


async def play(bench: Workbench) -> None:
    """Start a manual attempt or return to the current one, then ask for its next move. As a user, take that turn."""
    session = bench.session
    if session.plays_user:
        await take_turn(bench)
        return
    if session.selection.manual_attempt is None:
        if not (selected := await selected_task(bench)):
            return
        bench.go(UnsavedAttempt(selected[0].path, selected[1]))
    elif not (bench.attempt and bench.attempt.playing):
        bench.go(session.selection.manual_attempt)
    if session.selection.manual_attempt:
        await _choose_call(bench, session.selection.manual_attempt)


async def fork(bench: Workbench) -> None:
    attempt, environment = open_attempt(bench)
    manual = attempt.fork(environment.path)
    if attempt.playing or await _may_discard(bench):
        bench.go(manual)
        if (tools := await _allowed_tools(bench, manual)) is None:
            return
        upcoming = manual.next_call
        tool = tools.get(upcoming.tool) if upcoming and not manual.awaits_user else None
        await (_fill_in(bench, manual, tool, upcoming.input) if tool and upcoming else _choose_call(bench, manual))


def undo(bench: Workbench) -> None:
    if bench.session.selection.undo(manual := _manual_attempt(bench)):
        bench.go(manual)
    else:
        bench.say("There is nothing to undo.")


async def finish(bench: Workbench) -> None:
    await _finish(bench, _manual_attempt(bench))


async def _finish(bench: Workbench, manual: UnsavedAttempt) -> None:
    _require_runnable(bench, manual)
    _require_reply(bench)
    if run := await _ask(bench, _answer_form(manual)):
        bench.session.selection.end_manual_attempt(run)
        bench.watch_run()


def _answer_form(manual: UnsavedAttempt) -> Form[Run]:
    if (schema := manual.answer_schema) is None:
        field = Field("answer", "What the agent would say at the end; may be empty", as_text(manual.script.output))
        return Form("Finish", [field], lambda typed: manual.store(typed["answer"]), about=manual.heard, verb="Store")
    fields = AnswerFields(schema)

    def store(values: Json) -> Run:
        return manual.store(fields.output_of(values))

    example = fields.values_of(manual.script.output)
    return schema_form("Finish", fields.input_schema, example, manual.world, store, about=manual.heard, verb="Store")


async def stop(bench: Workbench) -> None:
    if bench.session.launching:
        bench.session.stop_launch()
    elif bench.session.judging.running:
        bench.session.judging.stop()
    elif bench.session.replays.running:
        bench.session.replays.stop()
    elif bench.session.sweep.running:
        bench.session.sweep.stop()
    elif bench.session.selection.manual_attempt is None:
        bench.say("Nothing that was started here is in progress.")
    elif await _may_discard(bench):
        bench.session.selection.end_manual_attempt()


async def leave(bench: Workbench) -> None:
    if await _may_discard(bench):
        bench.app.exit()


async def _ask(bench: Workbench, dialog: Dialog[T]) -> T | None:
    """Ask for a move, with the instruction and the policy a key away."""
    return await bench.ask(dialog.with_help("policy", partial(briefing, bench)))


def _manual_attempt(bench: Workbench) -> UnsavedAttempt:
    if bench.session.selection.manual_attempt is None:
        raise SiloError(
            "no_manual_attempt",
            f"No manual attempt is open. Press {key_for('play')} to start, or {key_for('fork')} to fork this step.",
        )
    return bench.session.selection.manual_attempt


def _require_runnable(bench: Workbench, manual: UnsavedAttempt) -> None:
    if environment := bench.session.environments.get(manual.environment.name):
        refuse(environment.obstacle(manual.task.id))


async def _may_discard(bench: Workbench) -> bool:
    manual = bench.session.selection.manual_attempt
    if manual is None or not manual.has_own_moves:
        return True
    calls = count(len(manual.script.calls), "call")
    if manual.task.simulated_user:
        calls += f", {count(len(manual.script.messages), 'message')}"
    return bool(await bench.ask(confirmation(f"The manual attempt ({calls}) is not stored", "Discard it")))


async def _allowed_tools(bench: Workbench, manual: UnsavedAttempt) -> dict[str, ToolInfo] | None:
    """Wait until the attempt is on screen, and return its tools. Return None if it could not start."""
    selection = bench.session.selection
    while selection.opening:
        await asyncio.sleep(0.005)
    if manual.tools is None or selection.manual_attempt is not manual:
        return None
    return {tool.name: tool for tool in manual.tools}


async def _choose_call(bench: Workbench, manual: UnsavedAttempt) -> None:
    _require_runnable(bench, manual)
    _require_reply(bench)
    if (tools := await _allowed_tools(bench, manual)) is None:
        return
    choices: list[Choice[ScriptedCall | _Move]] = []
    if manual.awaits_user:
        choices.append(Choice(_ask_user, "Ask the user", "Your last message has no reply yet"))
    else:
        if (upcoming := manual.next_call) and upcoming.tool in tools:
            choices.append(Choice(upcoming, upcoming.tool, brief_arguments(upcoming.input), "as before"))
        if not manual.silence:
            choices.append(Choice(_say, "Say", "Speak to the user"))
        choices += map(tool_choice, tools.values())
    if manual.awaits_user or not manual.silence:
        choices.append(Choice(_change_user, "Change the user", f"Now: {manual.players.user or SCRIPT}"))
    choices.append(Choice(_finish, "Finish", "Give an answer and store the run", key_for("finish")))
    title = f"{manual.task.id} by hand: call"
    if manual.task.simulated_user:
        title += f" · {manual.silence}" if manual.silence else " or say"
    chosen = await _ask(bench, Picker(title, choices, about=manual.heard))
    if isinstance(chosen, ScriptedCall):
        await _fill_in(bench, manual, tools[chosen.tool], chosen.input)
    elif chosen:
        await chosen(bench, manual)


async def _fill_in(bench: Workbench, manual: UnsavedAttempt, tool: ToolInfo, example: Json) -> None:
    title = f"Step {len(manual.script.calls) + 1}: {tool.name}"
    if call := await _ask(bench, call_form(title, tool, example, manual.world)):
        manual.add(call)
        bench.go(manual)


async def _say(bench: Workbench, manual: UnsavedAttempt) -> None:
    field = Field("text", "What the agent says", required=True)
    form = Form("Say to the user", [field], lambda typed: typed["text"], about=manual.heard, verb="Send")
    if text := await _ask(bench, form):
        manual.add(Said("assistant", text))
        bench.go(manual)
        await _ask_user(bench, manual)


async def _ask_user(bench: Workbench, manual: UnsavedAttempt) -> None:
    if manual.players.user or not lacks_script(manual.task) or await _pick_user(bench, manual):
        bench.session.selection.ask_user(manual)


async def _change_user(bench: Workbench, manual: UnsavedAttempt) -> None:
    if await _pick_user(bench, manual):
        await _choose_call(bench, manual)


async def _pick_user(bench: Workbench, manual: UnsavedAttempt) -> bool:
    if user := await choose_user(bench, manual.environment, manual.task, by_hand=False):
        manual.players = bench.session.players(user=user)
    return user is not None


def _require_reply(bench: Workbench) -> None:
    if bench.session.selection.asker.busy:
        raise SiloError(
            "busy", f"The user has not replied yet. Wait, or take your message back with {key_for('undo')}."
        )
