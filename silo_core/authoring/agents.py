"""What an agent is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool = False


@dataclass(frozen=True, slots=True)
class ToolResult:
    """A tool's output as JSON values. With `is_error`, it is `{"code", "message", "details"?}`."""

    output: Any
    is_error: bool = False


class ProviderError(Exception):
    """Raise it from an agent whose model cannot be reached. The run is set apart, and stays out of pass rates."""


class _Briefing(Protocol):
    @property
    def task(self) -> str:
        """The instruction."""

    @property
    def policy(self) -> str:
        """The environment's `policy.md`, or empty."""

    @property
    def tools(self) -> list[ToolSpec]:
        """Each with a `name`, `description` and `input_schema`."""

    @property
    def trial(self) -> int:
        """Which repeat this is, from 0."""

    @property
    def cancelled(self) -> bool:
        """Time is up: return now."""

    def report_step(
        self,
        text: str = "",
        *,
        model: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        latency_ms: float | None = None,
        stop_reason: str | None = None,
    ) -> None:
        """Put one turn of your model in the trace, before making the calls that it asked for."""


class AgentInput(_Briefing, Protocol):
    """The argument of `def agent(ctx)`."""

    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        """Call a tool. A refusal is a result with `is_error`, not an exception."""


class AsyncAgentInput(_Briefing, Protocol):
    """The argument of `async def agent(ctx)`."""

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        """Call a tool. A refusal is a result with `is_error`, not an exception."""
