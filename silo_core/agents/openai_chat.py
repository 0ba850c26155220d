"""A Chat for OpenAI's Chat Completions API, which many other servers also implement."""

import os
from typing import Any

import openai

from silo_core.agents.chat import (
    REQUEST_SECONDS,
    SILENCE,
    Chat,
    Reply,
    Request,
    ending_of,
    raise_reported,
    text_of,
    usable,
)
from silo_core.agents.quirks import meaning
from silo_core.authoring.agents import ToolResult
from silo_core.jsondata.chat_forms import openai_tool, parse_arguments
from silo_core.jsondata.values import as_result_text, compact


class OpenAIChat(Chat):
    @staticmethod
    def connect(base_url: str | None) -> openai.OpenAI:
        return openai.OpenAI(base_url=base_url, max_retries=0, timeout=REQUEST_SECONDS)

    @staticmethod
    def send(client: openai.OpenAI, request: dict[str, Any]) -> Any:
        return client.chat.completions.with_raw_response.create(**request)

    def request(self) -> dict[str, Any]:
        options = self._agent.options
        # Many other servers silently ignore the new name for the limit. One that refuses the old name says so, and
        # Model then switches.
        custom_url = options.base_url or os.environ.get("OPENAI_BASE_URL")
        system = [{"role": "system", "content": self._system}] if self._system else []
        settings = {
            "model": self._agent.model,
            "messages": system + self._messages,
            "tools": [openai_tool(tool.name, tool.description, tool.input_schema) for tool in self._tools] or None,
            "temperature": options.temperature,
            "max_tokens" if custom_url else "max_completion_tokens": options.max_tokens,
        }
        return {name: value for name, value in settings.items() if value is not None}

    def read(self, body: Any) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        raise_reported(choice.get("error"))
        stop_reason, native = choice.get("finish_reason"), choice.get("native_finish_reason")
        if native and meaning("stop_reason", native) in ("bad_output", "cut_off"):
            stop_reason = native  # OpenRouter's own word for these can be "error" or "tool_calls".
        # Keep every field, since some servers expect their own back, such as the model's reasoning.
        message = _without_nulls(choice.get("message") or {})
        text, calls = text_of(message.get("content") or message.get("refusal")), message.pop("tool_calls", [])
        ending = ending_of(stop_reason, is_empty=not (text or calls))
        if ending == "finished" and not choice.get("message"):
            raise LookupError("message")
        requests = usable([self._take_call(call) for call in calls], ending)
        content = message.get("content") or ""
        if not (calls or (content.strip() if isinstance(content, str) else content)):
            message["content"] = text.strip() or SILENCE  # In a conversation, it is sent back.
        tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
        self._add_assistant({"content": None, **message, **({"tool_calls": calls} if calls else {})})
        return Reply(text, requests, *tokens, stop_reason)

    def _take_call(self, call: dict[str, Any]) -> Request:
        """Return a call as the model made it, and repair `call` so that the server will accept it back."""
        function = call["function"]
        given = function.get("arguments")
        request = Request(self._unique_id(call.get("id")), function.get("name", ""), parse_arguments(given))
        call.update(id=request.id, type="function")
        function["name"] = self._sendable_name(request.tool)
        if not isinstance(request.arguments, dict):
            function["arguments"] = "{}"  # The tool's error still quotes them.
        elif not (isinstance(given, str) and given.strip()):
            function["arguments"] = compact(request.arguments)
        return request

    def _asking_for(self, request: Request, text: str) -> dict[str, Any]:
        function = {"name": request.tool, "arguments": compact(request.arguments)}
        return {"content": text or None, "tool_calls": [{"id": request.id, "type": "function", "function": function}]}

    def add_results(self, results: list[tuple[Request, ToolResult]]) -> None:
        for request, result in results:
            self._messages.append(
                {"role": "tool", "tool_call_id": request.id, "content": as_result_text(result.output)}
            )


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """Drop the null fields of a message and its calls, which strict servers refuse. Arguments stay as they are."""
    kept = {name: value for name, value in fields.items() if value is not None}
    if "tool_calls" in kept:
        kept["tool_calls"] = [_without_nulls(call) for call in kept["tool_calls"]]
    if "function" in kept:
        kept["function"] = _without_nulls(kept["function"])
    return kept


CHAT = OpenAIChat
