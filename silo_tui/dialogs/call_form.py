"""The forms in which a person makes a call, or gives a structured answer."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from rich.text import Text

from silo_core.jsondata.values import ABSENT, Json
from silo_core.project.scripts import ScriptedCall
from silo_core.views.argument_fields import arguments_of, payload_of, suggestions, texts_of
from silo_core.workers.jobs import ToolInfo
from silo_tui.dialogs.form import Field, Form, Values
from silo_tui.dialogs.picker import Choice
from silo_tui.text import line, value

T = TypeVar("T")


def call_form(title: str, tool: ToolInfo, example: Json, world: Json) -> Form[ScriptedCall]:
    """Return a form for a tool's arguments. It starts from `example`, and suggests ids from `world`."""
    make = partial(ScriptedCall, tool.name)
    return schema_form(title, tool.input_schema, example, world, make, about=tool.description, verb="Send")


def schema_form(
    title: str,
    schema: dict[str, Any],
    example: Json,
    world: Json,
    submit: Callable[[Json], T],
    *,
    about: str,
    verb: str,
) -> Form[T]:
    """Return a form with a field for each property of `schema`. `submit` gets the object that they make."""
    arguments = arguments_of(schema, example)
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

    def send(values: Values) -> T:
        return submit(payload_of(arguments, values))

    return Form(title, fields, send, about=about, verb=verb, preview=preview)


def tool_choice(tool: ToolInfo) -> Choice[Any]:
    note, key = tool.description.partition("\n")[0], "reads" if tool.read_only else ""
    return Choice(ScriptedCall(tool.name), tool.name, note, key)
