"""Fixed calls and a fixed answer: what a case, a replay, a fork and an audit attempt all are."""

from msgspec import Struct

from silo_core.jsondata.values import Json


class ScriptedCall(Struct, frozen=True):
    tool: str
    input: Json = {}


class ScriptedMessage(Struct, frozen=True):
    """Something said once `after` calls had been made."""

    role: str
    text: str
    after: int = 0


class Script(Struct, frozen=True):
    calls: list[ScriptedCall] = []
    output: Json = None
    messages: list[ScriptedMessage] = []
    results: list[str | None] = []
    """For an imported conversation, what each call gave then."""
