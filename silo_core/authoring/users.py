"""The type that a user function receives."""

from collections.abc import Mapping
from typing import Any, Protocol

from silo_core.authoring.agents import ToolResult, ToolSpec
from silo_core.authoring.context import Message


class UserInput(Protocol):
    """The argument of `def user(ctx)`, which is called once a turn and returns the user's reply.

    The user hears what the agent says, and never sees the agent's calls.

    Example:
        >>> def user(ctx):
        ...     if "restart" in ctx.messages[-1].text:
        ...         return f"It now says: {ctx.call_tool('restart_phone').output}"
        ...     if "anything else" in ctx.messages[-1].text:
        ...         ctx.leave()
        ...     return "No, thanks."
    """

    @property
    def goal(self) -> str:
        """What the user wants, from the task's `simulatedUser`."""

    @property
    def persona(self) -> str:
        """How the user behaves, from the task's `simulatedUser`."""

    @property
    def messages(self) -> list[Message]:
        """The conversation so far, from the instruction to the agent's latest message."""

    @property
    def tools(self) -> list[ToolSpec]:
        """The user's own tools: those declared with `actor="user"`."""

    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        """Call one of the user's tools and return its result. A turn may make up to 20 calls.

        Args:
            name: The tool's name.
            arguments: Its arguments as JSON values, named as in its schema.
        """

    def leave(self) -> None:
        """Leave the conversation when this turn ends. The text that the turn returns is still delivered."""
