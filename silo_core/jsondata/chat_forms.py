"""Parts of the OpenAI and Anthropic message formats, shared by agents and by transcript import and export."""

import re
from typing import Any

from silo_core.jsondata.values import Json, decode

# The second form has no opening tag, which some chat templates put in the prompt.
_THINKING = re.compile(r"\A\s*<(think|thinking|thought)>.*?(</\1>\s*|\Z)|\A((?!<think>).)*?</think>(?!`)\s*", re.DOTALL)


def without_thinking(text: str) -> str:
    """Remove the thinking that a server with no reasoning parser leaves at the start. It may be cut off."""
    return _THINKING.sub("", text)


def parse_arguments(arguments: object) -> Json:
    """Parse a tool call's arguments, which OpenAI sends as JSON text.

    Text that is not a JSON object is returned unchanged, so the call is later rejected as invalid input.
    """
    if not isinstance(arguments, str):
        return {} if arguments is None else arguments
    try:
        parsed = decode(arguments) if arguments.strip() else {}
    except (ValueError, RecursionError):
        return arguments
    return parsed if isinstance(parsed, dict) else arguments


def openai_tool(name: str, description: str, schema: Json) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def anthropic_tool(name: str, description: str, schema: Json) -> dict[str, Any]:
    return {"name": name, "description": description, "input_schema": schema}


def anthropic_result(call_id: str, text: str, is_error: bool) -> dict[str, Any]:
    return {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
