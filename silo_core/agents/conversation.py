"""The agent loop shared by all providers: get a reply, make its tool calls, repeat."""

import re
import time
from importlib import import_module
from types import ModuleType
from typing import NamedTuple, Protocol

from silo_core.authoring.agents import AgentInput, ProviderError, ToolResult
from silo_core.errors import SiloError
from silo_core.jsondata.values import Json
from silo_core.project.models import ModelAgent, require_access
from silo_core.redaction import redact

# Long, because the run's timeout ends slow requests. Setting it also lifts Anthropic's cap on non-streaming replies.
REQUEST_SECONDS = 3600.0

_CONTEXT_ERROR = re.compile("context_length|context length|context size|context window|prompt is too long")
_ADVICE = {401: "Check the API key.", 403: "Check the API key.", 404: "Check the model's name and the base URL."}


class Request(NamedTuple):
    """A tool call requested by the model. Malformed or truncated arguments are kept as text, which no tool accepts."""

    id: str
    tool: str
    arguments: Json


class Reply(NamedTuple):
    text: str
    requests: list[Request]
    input_tokens: int | None
    output_tokens: int | None
    stop_reason: str | None
    is_paused: bool = False
    """The provider paused the turn, and expects another request to continue it."""


class Chat(Protocol):
    """A conversation in one provider's message format."""

    def reply(self) -> Reply: ...

    def add_results(self, results: list[tuple[Request, ToolResult]]) -> None: ...


class ModelDriver:
    """An agent backed by a model. It reuses one client, and its connections, for every run in the worker."""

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
            if reply.requests:  # Run in order, because a world handles one call at a time.
                chat.add_results([(one, ctx.call_tool(one.tool, one.arguments)) for one in reply.requests])
            elif not reply.is_paused:
                return reply.text
        return ""

    def _ask(self, chat: Chat) -> Reply:
        """Return the model's next reply. Raise ProviderError if the request fails, or SiloError if it is too long.

        The SDK has already retried 408, 409, 429, 5xx and lost connections.
        """
        provider = self._agent.provider
        try:
            return chat.reply()
        except self._sdk.APIStatusError as error:
            cause = redact(str(error.message), min_length=4)[:1000]
            if error.status_code == 413 or (error.status_code == 400 and _CONTEXT_ERROR.search(cause.lower())):
                raise SiloError("context_exceeded", f"The conversation outgrew the model: {cause}") from None
            failure = f"{provider} answered {error.status_code}: {cause} {_ADVICE.get(error.status_code, '')}"
        except self._sdk.APIError as error:
            failure = f"{provider} could not be reached: {redact(str(error), min_length=4)} Check the base URL."
        except (AttributeError, LookupError, TypeError, ValueError):
            # The SDKs do not validate a reply, so one of another shape fails only when it is read.
            failure = f"The reply is not in the form of {provider}'s API. Check the base URL."
        raise ProviderError(failure.strip())
