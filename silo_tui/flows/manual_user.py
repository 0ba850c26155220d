"""Playing the user of a run in progress."""

from msgspec.structs import replace

from silo_core.jsondata.values import as_text
from silo_core.live.manual_user import ManualUser
from silo_core.project.scripts import ScriptedCall
from silo_core.runner.wording import brief_arguments
from silo_core.workers.jobs import UserPrompt, UserReply
from silo_tui.dialogs.call_form import call_form, tool_choice
from silo_tui.dialogs.form import Field, Form
from silo_tui.dialogs.picker import Choice
from silo_tui.dialogs.turn import TurnPicker
from silo_tui.targets import ToRun
from silo_tui.workbench import Workbench

_MESSAGES_SHOWN = 40  # The trace has them all.


async def take_turn(bench: Workbench) -> None:
    """Ask for the user's next move: a reply, a call, or leaving. Esc leaves the run waiting."""
    if not ((person := bench.session.waiting_user) and (prompt := person.prompt)):
        bench.say("It is the agent's turn. Yours opens when it speaks.")
        return
    person.is_seen = True
    if bench.session.selection.run_id != person.run_id:
        bench.go(ToRun(person.run_id))
    while chosen := await bench.ask(_turn_picker(person, prompt)):
        if move := await _complete(bench, prompt, chosen):
            person.make(move)
            return


def _turn_picker(person: ManualUser, prompt: UserPrompt) -> TurnPicker[ScriptedCall | UserReply]:
    user = person.task.simulated_user
    brief = [(label, text) for label, text in (("Goal", user.goal), ("Persona", user.persona)) if text] if user else []
    said = [("you" if one.role == "user" else "agent", one.text) for one in prompt.messages[-_MESSAGES_SHOWN:]]
    said += [
        ("call", f"{one.tool} {brief_arguments(one.input)}".rstrip() + f" → {as_text(one.output)}")
        for one in prompt.steps
    ]
    choices: list[Choice[ScriptedCall | UserReply]] = [*map(tool_choice, prompt.tools)]
    choices.append(Choice(UserReply("", leave=True), "Leave", "End the conversation, with or without last words"))
    title = f"{person.task.id}: you are the user"
    return TurnPicker(title, brief, said, choices, lambda typed: Choice(UserReply(typed), "Say", typed))


async def _complete(
    bench: Workbench, prompt: UserPrompt, move: ScriptedCall | UserReply
) -> ScriptedCall | UserReply | None:
    """Ask for a call's arguments, or for last words."""
    if isinstance(move, ScriptedCall):
        tool = next(tool for tool in prompt.tools if tool.name == move.tool)
        world = bench.attempt.recording.world() if bench.attempt and bench.attempt.running else {}
        return await bench.ask(call_form(f"The user calls {tool.name}", tool, {}, world))
    if move.leave:
        field, heard = Field("last words", "May be empty"), prompt.messages[-1].text
        form = Form("Leave", [field], lambda typed: replace(move, text=typed[field.name]), about=heard, verb="Leave")
        return await bench.ask(form)
    return move
