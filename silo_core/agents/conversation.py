"""The loop that every model goes through: reply, call, reply."""

import time
from importlib import import_module
from types import ModuleType
from typing import NamedTuple, Protocol

from silo_core.authoring.agents import AgentInput, ProviderError, ToolResult
from silo_core.errors import SiloError
from silo_core.jsondata.values import Json
from silo_core.project.models import ModelAgent, require_access
from silo_core.redaction import redact

# The run's own limit is what ends a slow request. Naming one also lifts Anthropic's cap on unstreamed replies.
REQUEST_SECONDS = 3600.0

_TOO_LONG = ("context_length", "context length", "context size", "context window", "prompt is too long")


class Request(NamedTuple):
    """A call that the model asks for. Arguments that are malformed or cut off are text, which no tool accepts."""

    id: str
    tool: str
    arguments: Json


class Reply(NamedTuple):
    text: str
    requests: list[Request]
    input_tokens: int | None
    output_tokens: int | None
    stop_reason: str | None
    goes_on: bool = False
    """The provider paused the turn, and wants to be asked again."""


class Chat(Protocol):
    """One conversation, in one provider's form."""

    def reply(self) -> Reply: ...

    def hand_back(self, results: list[tuple[Request, ToolResult]]) -> None: ...


class ModelDriver:
    """An agent. It keeps one client, and so its connections, for all the runs of its worker."""

    def __init__(self, agent: ModelAgent) -> None:
        require_access(agent.provider)
        self._agent = agent
        self._sdk: ModuleType = import_module(agent.provider)
        self._provider = import_module(f"silo_core.agents.{agent.provider}_chat")
        self._client = self._provider.connect(agent.options)

    def __call__(self, ctx: AgentInput) -> str:
        chat: Chat = self._provider.start_chat(self._client, self._agent, ctx)
        while not ctx.cancelled:
            began = time.perf_counter()
            reply = self._ask(chat)
            ctx.report_step(
                reply.text,
                model=self._agent.model,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                latency_ms=(time.perf_counter() - began) * 1000,
                stop_reason=reply.stop_reason,
            )
            if reply.requests:  # In the order given: a world takes one call at a time.
                chat.hand_back([(one, ctx.call_tool(one.tool, one.arguments)) for one in reply.requests])
            elif not reply.goes_on:
                return reply.text
        return ""

    def _ask(self, chat: Chat) -> Reply:
        """The SDK has done the retrying by the time that it raises: 408, 409, 429, 5xx and lost connections."""
        provider = self._agent.provider
        try:
            return chat.reply()
        except self._sdk.APIStatusError as error:
            cause = redact(str(error.message), shortest=4)[:1000]
            if error.status_code == 413 or (error.status_code == 400 and any(s in cause.lower() for s in _TOO_LONG)):
                raise SiloError("context_exceeded", f"The conversation outgrew the model: {cause}") from None
            advice = {
                401: "Check the API key.",
                403: "Check the API key.",
                404: "Check the model's name and the base URL.",
            }
            failure = f"{provider} answered {error.status_code}: {cause} {advice.get(error.status_code, '')}"
        except self._sdk.APIError as error:
            failure = f"{provider} could not be reached: {redact(str(error), shortest=4)} Check the base URL."
        except (AttributeError, LookupError, TypeError, ValueError):
            # The SDKs do not validate a reply, so one of another shape fails only when it is read.
            failure = f"The reply is not in the form of {provider}'s API. Check the base URL."
        raise ProviderError(failure.strip())
