"""Scripts: fixed calls and a fixed answer. Cases, replays, forks and audit attempts all use them."""

from msgspec import Struct

from silo_core.jsondata.values import Json


class ScriptedCall(Struct, frozen=True):
    tool: str
    input: Json = {}


class ScriptedMessage(Struct, frozen=True):
    """A message, placed after the first `after` calls."""

    role: str
    text: str
    after: int = 0


class Script(Struct, frozen=True):
    calls: list[ScriptedCall] = []
    output: Json = None
    messages: list[ScriptedMessage] = []
    results: list[str | None] = []
    """For an imported conversation, the recorded result of each call."""
