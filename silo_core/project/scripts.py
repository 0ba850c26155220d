"""Scripts: fixed calls and a fixed answer. Cases, replays, forks and audit attempts all use them."""

from typing import Literal

from msgspec import Struct

from silo_core.jsondata.values import Json

Reason = Literal["completed", "max_tool_calls", "timeout", "agent_error", "provider_error", "crashed", "interrupted"]
"""Why a run ended."""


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
    termination_reason: Reason = "completed"
    """How the attempt ends once its calls are made."""
