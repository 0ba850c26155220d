"""A Chat for OpenAI's Chat Completions API, which many other servers also implement."""

import os
from typing import Any

import openai

from silo_core.agents.conversation import REQUEST_SECONDS, Reply, Request
from silo_core.authoring.agents import AgentInput, ToolResult
from silo_core.jsondata.chat_forms import openai_tool, parse_arguments
from silo_core.jsondata.values import as_result_text
from silo_core.project.models import ModelAgent, ModelOptions


def connect(options: ModelOptions) -> openai.OpenAI:
    return openai.OpenAI(base_url=options.base_url, max_retries=options.max_retries, timeout=REQUEST_SECONDS)


class OpenAIChat:
    def __init__(self, client: openai.OpenAI, agent: ModelAgent, ctx: AgentInput) -> None:
        self._client = client
        self._messages: list[Any] = [{"role": "system", "content": ctx.policy}] if ctx.policy else []
        self._messages.append({"role": "user", "content": ctx.task})
        options = agent.options
        # OpenAI's newer models take only the new name for the limit, and many other servers only the old.
        custom_url = options.base_url or os.environ.get("OPENAI_BASE_URL")
        settings: dict[str, Any] = {
            "model": agent.model,
            "tools": [openai_tool(tool.name, tool.description, tool.input_schema) for tool in ctx.tools] or None,
            "temperature": options.temperature,
            "max_tokens" if custom_url else "max_completion_tokens": options.max_tokens,
        }
        self._settings = {name: value for name, value in settings.items() if value is not None}

    def reply(self) -> Reply:
        completion = self._client.chat.completions.create(messages=self._messages, **self._settings)
        choice, usage = completion.choices[0], completion.usage
        # Keep every field, since some servers expect their own back, such as the model's reasoning.
        message: dict[str, Any] = choice.message.to_dict(exclude_none=True, warnings=False)
        requests = []
        for number, call in enumerate(message.get("tool_calls") or ()):
            call_id, function = call.setdefault("id", f"call_{len(self._messages)}_{number}"), call["function"]
            requests.append(Request(call_id, function.get("name", ""), parse_arguments(function.get("arguments"))))
            if not isinstance(requests[-1].arguments, dict) or not function.get("arguments"):
                # Some servers reject a history with invalid arguments. The tool's error still quotes them.
                function["arguments"] = "{}"
        self._messages.append({"content": None, **message, "role": "assistant"})
        read, written = (usage.prompt_tokens, usage.completion_tokens) if usage else (None, None)
        return Reply(
            choice.message.content or choice.message.refusal or "", requests, read, written, choice.finish_reason
        )

    def add_results(self, results: list[tuple[Request, ToolResult]]) -> None:
        for request, result in results:
            self._messages.append(
                {"role": "tool", "tool_call_id": request.id, "content": as_result_text(result.output)}
            )


start_chat = OpenAIChat
