"""A Chat for Anthropic's Messages API."""

from typing import Any

import anthropic

from silo_core.agents.conversation import REQUEST_SECONDS, Reply, Request
from silo_core.authoring.agents import AgentInput, ToolResult
from silo_core.jsondata.chat_forms import anthropic_result, anthropic_tool
from silo_core.jsondata.values import as_result_text, compact
from silo_core.project.models import ModelAgent, ModelOptions

_MAX_TOKENS = 4096  # The API has no default.
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


def connect(options: ModelOptions) -> anthropic.Anthropic:
    return anthropic.Anthropic(base_url=options.base_url, max_retries=options.max_retries, timeout=REQUEST_SECONDS)


class AnthropicChat:
    def __init__(self, client: anthropic.Anthropic, agent: ModelAgent, ctx: AgentInput) -> None:
        self._client = client
        self._messages: list[Any] = [{"role": "user", "content": ctx.task}]
        options = agent.options
        settings: dict[str, Any] = {
            "model": agent.model,
            "max_tokens": options.max_tokens or _MAX_TOKENS,
            "system": ctx.policy,
            "tools": [anthropic_tool(tool.name, tool.description, tool.input_schema) for tool in ctx.tools],
            # Not every version of the SDK has a temperature argument.
            "extra_body": None if options.temperature is None else {"temperature": options.temperature},
        }
        self._settings = {name: value for name, value in settings.items() if value}

    def reply(self) -> Reply:
        message = self._client.messages.create(messages=self._messages, **self._settings)
        # Keep every field, since thinking blocks must be sent back with their signatures.
        blocks: list[dict[str, Any]] = [block.to_dict(exclude_none=False, warnings=False) for block in message.content]
        requests = [Request(one["id"], one["name"], one.get("input")) for one in blocks if one["type"] == "tool_use"]
        if requests and message.stop_reason in _CUT_OFF and blocks[-1]["type"] == "tool_use":
            # Truncated arguments still arrive as valid JSON. Make them invalid, so that the call is rejected.
            requests[-1] = requests[-1]._replace(arguments=compact(requests[-1].arguments).removesuffix("}"))
        self._messages.append({"role": "assistant", "content": [one for one in blocks if one.get("text") != ""]})
        text = "".join(one["text"] for one in blocks if one["type"] == "text")
        usage, is_paused = message.usage, message.stop_reason == "pause_turn"
        if usage is None:
            return Reply(text, requests, None, None, message.stop_reason, is_paused)
        read = usage.input_tokens + (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        return Reply(text, requests, read, usage.output_tokens, message.stop_reason, is_paused)

    def add_results(self, results: list[tuple[Request, ToolResult]]) -> None:
        blocks = [anthropic_result(request.id, as_result_text(one.output), one.is_error) for request, one in results]
        self._messages.append({"role": "user", "content": blocks})


start_chat = AnthropicChat
