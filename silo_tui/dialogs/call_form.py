"""The form in which a person makes a call."""

from typing import Any

from rich.text import Text

from silo_core.jsondata.values import ABSENT, Json
from silo_core.project.scripts import ScriptedCall
from silo_core.views.argument_fields import arguments_of, payload_of, suggestions, texts_of
from silo_core.workers.jobs import ToolInfo
from silo_tui.dialogs.form import Field, Form, Values
from silo_tui.dialogs.picker import Choice
from silo_tui.text import line, value


def call_form(title: str, tool: ToolInfo, example: Json, world: Json) -> Form[ScriptedCall]:
    """Return a form for a tool's arguments. It starts from `example`, and suggests ids from `world`."""
    arguments = arguments_of(tool.input_schema, example)
    texts = texts_of(arguments, example)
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

    return Form(title, fields, submit, about=tool.description, verb="Send", preview=preview)


def tool_choice(tool: ToolInfo) -> Choice[Any]:
    note, key = tool.description.partition("\n")[0], "reads" if tool.read_only else ""
    return Choice(ScriptedCall(tool.name), tool.name, note, key)
