"""The types that an agent function receives and raises."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the agent sees it. `input_schema` is the JSON Schema of its arguments."""

    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool = False


@dataclass(frozen=True, slots=True)
class ToolResult:
    """The result of one tool call.

    Attributes:
        output: The tool's output as JSON values. For an error it is `{"code", "message", "details"?}`.
        is_error: Whether the call was refused or failed.

    Example:
        >>> result = env.episode("TASK-001").call_tool("assign_ticket", {"ticketId": "TKT-9", "agentId": "AGT-001"})
        >>> result.is_error, result.output
        (True, {'code': 'not_found', 'message': 'No ticket TKT-9.'})
    """

    output: Any
    is_error: bool = False


class ProviderError(Exception):
    """Raised by an agent whose model is unreachable. The run ends as `provider_error`, and stays out of pass rates.

    Example:
        >>> _ = (env.path / "agents/offline.py").write_text('''
        ... from silo_core import ProviderError
        ... def agent(ctx):
        ...     raise ProviderError("The model server returned 503.")
        ... ''')
        >>> env.run("TASK-001", agent="offline").termination_reason
        'provider_error'
    """


class _Briefing(Protocol):
    """The members that sync and async agents share."""

    @property
    def task(self) -> str:
        """The task's instruction. In a conversation, it is the user's opening message."""

    @property
    def policy(self) -> str:
        """The text of the environment's `policy.md`, or "" if there is none."""

    @property
    def tools(self) -> list[ToolSpec]:
        """The tools that the agent may call, each with a `name`, `description` and `input_schema`."""

    @property
    def answer_schema(self) -> dict[str, Any] | None:
        """The JSON Schema that the answer must fit, or None if the task asks for no structure."""

    @property
    def trial(self) -> int:
        """The number of this repeat of the task, from 0."""

    @property
    def cancelled(self) -> bool:
        """True once the run's time is up. The agent should then return."""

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
        """Record one turn of your model in the trace. Call it before making the calls that the turn asked for.

        Args:
            text: What the model said.
            model: The model's name.
            input_tokens: The tokens in the request.
            output_tokens: The tokens in the reply.
            latency_ms: How long the reply took, in milliseconds.
            stop_reason: Why the model stopped, in the provider's words.
        """


class AgentInput(_Briefing, Protocol):
    """The argument of `def agent(ctx)`: the task, the tools and a way to call them. The agent returns its answer.

    Example:
        >>> _ = (env.path / "agents/count_staff.py").write_text('''
        ... def agent(ctx):
        ...     ctx.say("One moment, please.")
        ...     ctx.report_step("I will list the staff.", model="my-model", output_tokens=6)
        ...     return len(ctx.call_tool("list_agents").output["results"])
        ... ''')
        >>> env.run("TASK-002", agent="count_staff").result.agent_output
        2
    """

    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        """Call a tool and return its result. A refusal is a result with `is_error`, not an exception.

        Args:
            name: The tool's name.
            arguments: Its arguments as JSON values, named as in its schema.
        """

    def say(self, text: str) -> str | None:
        """Speak to the task's user and return the reply, or None if the user has left or the task has none.

        Args:
            text: What to say.
        """


class AsyncAgentInput(_Briefing, Protocol):
    """The argument of `async def agent(ctx)`. It is like `AgentInput`, but `call_tool` and `say` are awaited.

    Example:
        >>> _ = (env.path / "agents/count_staff.py").write_text('''
        ... async def agent(ctx):
        ...     await ctx.say("One moment, please.")
        ...     ctx.report_step("I will list the staff.")
        ...     return len((await ctx.call_tool("list_agents")).output["results"])
        ... ''')
        >>> env.run("TASK-002", agent="count_staff").result.agent_output
        2
    """

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        """Call a tool and return its result. A refusal is a result with `is_error`, not an exception.

        Args:
            name: The tool's name.
            arguments: Its arguments as JSON values, named as in its schema.
        """

    async def say(self, text: str) -> str | None:
        """Speak to the task's user and return the reply, or None if the user has left or the task has none.

        Args:
            text: What to say.
        """
