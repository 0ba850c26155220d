"""A Chat for Anthropic's Messages API."""

from typing import Any

import anthropic

from silo_core.agents.chat import REQUEST_SECONDS, SILENCE, Chat, Reply, Request, ending_of, text_of, usable
from silo_core.authoring.agents import ToolResult
from silo_core.jsondata.chat_forms import anthropic_result, anthropic_tool
from silo_core.jsondata.values import as_result_text

_MAX_TOKENS = 4096  # The API has no default.
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicChat(Chat):
    @staticmethod
    def connect(base_url: str | None) -> anthropic.Anthropic:
        return anthropic.Anthropic(base_url=base_url, max_retries=0, timeout=REQUEST_SECONDS)

    @staticmethod
    def send(client: anthropic.Anthropic, request: dict[str, Any]) -> Any:
        return client.messages.with_raw_response.create(**request)

    def request(self) -> dict[str, Any]:
        options = self._agent.options
        settings = {
            "model": self._agent.model,
            "messages": self._messages,
            "max_tokens": options.max_tokens or _MAX_TOKENS,
            "system": self._system,
            "tools": [anthropic_tool(tool.name, tool.description, tool.input_schema) for tool in self._tools],
            # Not every version of the SDK has a temperature argument.
            "extra_body": None if options.temperature is None else {"temperature": options.temperature},
        }
        return {name: value for name, value in settings.items() if value}

    def read(self, body: Any) -> Reply:
        text, stop_reason, usage = text_of(body["content"]), body.get("stop_reason"), body.get("usage") or {}
        # Keep every field, since thinking blocks must be sent back with their signatures. The API writes blank text
        # blocks, but refuses them.
        blocks = [one for one in body["content"] if one["type"] != "text" or (one.get("text") or "").strip()]
        calls = [one for one in blocks if one["type"] == "tool_use"]
        ending = ending_of(stop_reason, is_empty=not (text or calls))
        last = blocks[-1]["type"] if blocks else None
        is_cut_after_calls = ending == "cut_off" and last != "tool_use"
        requests = usable([self._take_call(call) for call in calls], "finished" if is_cut_after_calls else ending)
        if last in ("thinking", "redacted_thinking") and not calls and ending != "paused":
            blocks.append({"type": "text", "text": SILENCE})  # The API refuses a message that ends in thinking.
        read = sum(usage.get(name) or 0 for name in _INPUT_COUNTS) if usage else None
        if blocks:
            self._add_assistant({"content": blocks})
        return Reply(text, requests, read, usage.get("output_tokens"), stop_reason, ending == "paused")

    def _take_call(self, call: dict[str, Any]) -> Request:
        """Return a call as the model made it, and repair `call` so that the server will accept it back."""
        request = Request(self._unique_id(call.get("id")), call.get("name") or "", call.get("input"))
        arguments = request.arguments if isinstance(request.arguments, dict) else {}
        call.update(id=request.id, name=self._sendable_name(request.tool), input=arguments)
        return request

    def _asking_for(self, request: Request, text: str) -> dict[str, Any]:
        call = {"type": "tool_use", "id": request.id, "name": request.tool, "input": request.arguments}
        return {"content": [{"type": "text", "text": text}, call] if text else [call]}

    def add_results(self, results: list[tuple[Request, ToolResult]]) -> None:
        blocks = [anthropic_result(request.id, as_result_text(one.output), one.is_error) for request, one in results]
        self._messages.append({"role": "user", "content": blocks})


CHAT = AnthropicChat
