"""Manual attempts, in which the user makes the agent's calls."""

import asyncio

from rich.text import Text

from silo_core.errors import SiloError
from silo_core.jsondata.values import ABSENT, Json, as_text
from silo_core.live.unsaved_attempt import UnsavedAttempt
from silo_core.project.scripts import ScriptedCall
from silo_core.runner.wording import brief_arguments
from silo_core.text import count
from silo_core.views.argument_fields import arguments_of, payload_of, suggestions, texts_of
from silo_core.workers.jobs import ToolInfo
from silo_tui.dialogs.form import Field, Form, Values
from silo_tui.dialogs.picker import Choice, Picker, confirmation
from silo_tui.flows.running import open_attempt, refuse, selected_task
from silo_tui.text import line, value
from silo_tui.workbench import Workbench


async def play(bench: Workbench) -> None:
    """Start a manual attempt or return to the current one, then ask for its next call."""
    session = bench.session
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
        tool = tools.get(upcoming.tool) if upcoming else None
        await (_fill_in(bench, manual, tool, upcoming.input) if tool and upcoming else _choose_call(bench, manual))


def undo(bench: Workbench) -> None:
    if (manual := _manual_attempt(bench)).script.calls:
        manual.undo()
        bench.go(manual)
    else:
        bench.say("There is no call to undo.")


async def finish(bench: Workbench) -> None:
    manual = _manual_attempt(bench)
    _require_runnable(bench, manual)
    field = Field("answer", "What the agent would say at the end; may be empty", as_text(manual.script.output))
    form = Form(
        "Finish", [field], lambda typed: manual.store(typed["answer"]), about=manual.task.instruction, verb="Store"
    )
    if run := await bench.ask(form):
        bench.session.selection.end_manual_attempt(run)
        bench.watch_run()


async def stop(bench: Workbench) -> None:
    if bench.session.launching:
        bench.session.stop_launch()
    elif bench.session.sweep.running:
        bench.session.sweep.stop()
    elif bench.session.selection.manual_attempt is None:
        bench.say("Nothing that was started here is in progress.")
    elif await _may_discard(bench):
        bench.session.selection.end_manual_attempt()


async def leave(bench: Workbench) -> None:
    if await _may_discard(bench):
        bench.app.exit()


def _manual_attempt(bench: Workbench) -> UnsavedAttempt:
    if bench.session.selection.manual_attempt is None:
        raise SiloError("no_manual_attempt", "No manual attempt is open. Press p to start, or f to fork this step.")
    return bench.session.selection.manual_attempt


def _require_runnable(bench: Workbench, manual: UnsavedAttempt) -> None:
    if environment := bench.session.environments.get(manual.environment.name):
        refuse(environment.obstacle(manual.task.id))


async def _may_discard(bench: Workbench) -> bool:
    manual = bench.session.selection.manual_attempt
    if manual is None or not manual.has_own_calls:
        return True
    calls = count(len(manual.script.calls), "call")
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
    if (tools := await _allowed_tools(bench, manual)) is None:
        return
    choices: list[Choice[ScriptedCall | str]] = [
        Choice(ScriptedCall(name), name, tool.description.partition("\n")[0], "reads" if tool.read_only else "")
        for name, tool in tools.items()
    ]
    if (upcoming := manual.next_call) and upcoming.tool in tools:
        choices.insert(0, Choice(upcoming, upcoming.tool, brief_arguments(upcoming.input), "as before"))
    choices.append(Choice("finish", "Finish", "Give an answer and store the run", "w"))
    chosen = await bench.ask(Picker(f"{manual.task.id} by hand: call", choices, about=manual.task.instruction))
    if isinstance(chosen, ScriptedCall):
        await _fill_in(bench, manual, tools[chosen.tool], chosen.input)
    elif chosen:
        await finish(bench)


async def _fill_in(bench: Workbench, manual: UnsavedAttempt, tool: ToolInfo, example: Json) -> None:
    arguments = arguments_of(tool.input_schema, example)
    texts, world = texts_of(arguments, example), manual.world
    fields = [
        Field(
            argument.name,
            argument.hint,
            texts.get(argument.name, ""),
            argument.required and argument.default is ABSENT,
            [Choice(text, text, note) for text, note in suggestions(argument, world)],
        )
        for argument in arguments
    ]

    def preview(values: Values) -> Text:
        return line(("sends ", "muted"), value(payload_of(arguments, values)))

    def submit(values: Values) -> ScriptedCall:
        return ScriptedCall(tool.name, payload_of(arguments, values))

    title = f"Step {len(manual.script.calls) + 1}: {tool.name}"
    if call := await bench.ask(Form(title, fields, submit, about=tool.description, verb="Send", preview=preview)):
        manual.add(call)
        bench.go(manual)
