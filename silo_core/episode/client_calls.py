"""Reading a call by a client that can only call tools, such as an MCP client or a trainer."""

from typing import Any

from silo_core.authoring.answer_schema import AnswerSchema
from silo_core.episode.message_user import MESSAGE_USER, message_text
from silo_core.episode.submit_answer import SUBMIT, refused_answer, submitted_output
from silo_core.errors import SiloError
from silo_core.project.scripts import RefusedAnswer, Said, Script, ScriptedCall
from silo_core.project.tasks import Task


def action_of(
    name: str, arguments: dict[str, Any], task: Task, schema: AnswerSchema | None
) -> ScriptedCall | Said | RefusedAnswer | Script:
    """Return a call of the environment's tool, a message, a refused answer, or a script that holds only the answer.

    Raises SiloError, `invalid_input`, if a call of `message_user` is refused.
    """
    if name == SUBMIT:
        try:
            return Script(output=submitted_output(schema, arguments))
        except SiloError as error:
            return refused_answer(arguments, error)
    if name == MESSAGE_USER.name and task.simulated_user:
        return Said("assistant", message_text(arguments))
    return ScriptedCall(name, arguments)
