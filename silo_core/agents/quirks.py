"""What providers' errors and stop reasons mean, and so who is to blame when a request fails."""

import re
from typing import Literal, NamedTuple

Fault = Literal["outage", "setup", "old_limit_name", "overflow", "bad_output"]
"""Why a request failed.

- outage: the service failed, and may work if asked again.
- setup: the account, the key or the options are at fault, or the cause is unknown.
- old_limit_name: the server wants `max_completion_tokens` for `max_tokens`.
- overflow: the conversation is too long for the model.
- bad_output: the server rejected what the model wrote, in this reply or an earlier one.
"""

Ending = Literal["finished", "paused", "cut_off", "withdrawn"]
"""How a reply ended. The last call of a `cut_off` reply is not made, nor is any call of a `withdrawn` one."""


class Quirk(NamedTuple):
    found_in: Literal["error", "stop_reason"]
    pattern: str
    """A regular expression, searched for in lower-case text."""
    means: Fault | Ending
    source: str
    """An SDK, or a GitHub issue that quotes the words. "Unconfirmed" marks those that have neither."""


_PI = "pi-ai's utils/overflow"

# The first match wins. Errors that quote the model come first, since the model may have written anything. Quotas come
# before overflows, since both speak of too many tokens.
QUIRKS = [
    Quirk(
        "error",
        r"tool_use_failed|output_parse_failed|failed_generation|failed to call a function"
        r"|tool call validation failed",
        "bad_output",
        "Groq: groq/groq-typescript#28",
    ),
    Quirk(
        "error",
        r"(error parsing|(failed|unable) to parse|could not parse) (the )?(tool|function)[ _]call"
        r"|invalid tool call arguments",
        "bad_output",
        "ollama/ollama#12064",
    ),
    Quirk(
        "error",
        r"(malformed|unexpected)[ _](function|tool)[ _]call|model (produced|generated) (an )?invalid",
        "bad_output",
        "Gemini: googleapis/python-genai#1836; Bedrock: strands-agents/harness-sdk#649",
    ),
    Quirk("error", r"output blocked by content filter", "bad_output", "anthropics/claude-code#6195"),
    Quirk(
        "error",
        r"function\.arguments|invalid function arguments|arguments\W+(\w+ ){0,3}must be (a |in )?(valid )?json",
        "bad_output",
        "Arguments sent back: lambda-symbolics/autolith#56, justrach/codegraff#752",
    ),
    Quirk(
        "error",
        r"tool_calls\W+\d+\W+function\W+name|tool_use\.(name|input)",
        "bad_output",
        "Calls sent back. OpenAI: mcp-use/mcp-use#90. Unconfirmed: Anthropic's tool_use.name and .input",
    ),
    Quirk(
        "error",
        r"rate.?limit|per (minute|hour|day)|\b(tpm|tpd|rpm)\b|quota|throttl|too many requests|please wait"
        r"|credit|billing|balance",
        "setup",
        "Groq's 413: openclaw/openclaw#147644; no credit: anthropics/claude-code#4684. Unconfirmed: Bedrock's words",
    ),
    Quirk(
        "error",
        r"max_(completion_)?tokens\W+ must be less than",
        "setup",
        "Groq: RooCodeInc/Roo-Code#5136. Unconfirmed: that it goes on to name the context window",
    ),
    Quirk(
        "error",
        r"context[ _](length|size|window|limit|overflow)|contextwindowexceeded",
        "overflow",
        f"OpenAI, Anthropic, Mistral, vLLM, llama.cpp: {_PI}",
    ),
    Quirk(
        "error",
        r"(prompt|input|conversation|messages?) (\(\d+ tokens\) )?(is |are |was )?too (long|large)|request_too_large",
        "overflow",
        f"Anthropic, Bedrock, Ollama: {_PI}; vllm-project/vllm#525",
    ),
    Quirk(
        "error",
        r"(input|prompt) (token count|tokens|length).{0,40} exceed|max(imum)? (allowed )?(prompt|input|model) len"
        r"|reduce the length of the (messages|prompt)|model token limit|too many (input )?tokens|token limit exceeded",
        "overflow",
        f"Gemini, xAI, Copilot, Groq, Kimi: {_PI}",
    ),
    Quirk(
        "error",
        r"`inputs` tokens \+|`inputs` must have less|range of input length|max_tokens must be at least 1, got -"
        r"|messages\W+\d+\W+content\W+string too long",
        "overflow",
        "TGI: huggingface/chat-ui#1149; DashScope: QwenLM/qwen-code#98; vllm-project/vllm#36789. "
        "Unconfirmed: TGI's 'must have less' and OpenAI's 'string too long'",
    ),
    Quirk(
        "error",
        r"use \W*max_completion_tokens|unsupported\W+parameter\W+max_tokens|max_tokens\W+ is not supported",
        "old_limit_name",
        "The openai SDK's docstring for max_tokens",
    ),
    Quirk(
        "stop_reason", r"(malformed|unexpected)_(function|tool)_call", "bad_output", "Gemini: mozilla-ai/any-llm#1202"
    ),
    Quirk("stop_reason", r"refusal|content_filter|schema_enforcement_failed", "withdrawn", "Both SDKs' docstrings"),
    Quirk(
        "stop_reason",
        r"safety|sensitive|recitation|prohibited|blocklist|spii|guardrail",
        "withdrawn",
        "Gemini: epam/ai-dial-adapter-vertexai#85; Z.ai: mozilla-ai/any-llm#1204. Unconfirmed: Bedrock's guardrail",
    ),
    Quirk(
        "stop_reason",
        r"length|max_(output_)?tokens|context_window",
        "cut_off",
        "Both SDKs. Unconfirmed: Mistral's model_length",
    ),
    Quirk(
        "stop_reason",
        r"error|insufficient|resource|abort|cancel|interrupt|time_?out|overload|unavailable|fail",
        "outage",
        "OpenRouter and DeepSeek: maximhq/bifrost#5425. Unconfirmed: vLLM's abort",
    ),
    Quirk("stop_reason", r"^pause_turn$", "paused", "The anthropic SDK's docstring for stop_reason"),
    Quirk(
        "stop_reason",
        r"^(stop|end|eos|complete|tool_|function_call)",
        "finished",
        "Both SDKs. Unconfirmed: Together's and TGI's eos",
    ),
]


def meaning(found_in: Literal["error", "stop_reason"], text: str) -> Fault | Ending | None:
    """Return what an error's text or a stop reason means, or None if the table does not know it."""
    text = text.lower()
    return next((one.means for one in QUIRKS if one.found_in == found_in and re.search(one.pattern, text)), None)


def fault_of(status: int | None, text: str) -> Fault | Ending:
    """Return why a request failed. `status` is None for an error inside a 200 that gives no status of its own."""
    if status in (401, 402, 403, 404):
        return "setup"
    if status in (408, 409, 429):
        return "outage"
    known = meaning("error", text)
    if status is None or status >= 500:
        return known if known in ("overflow", "bad_output", "old_limit_name") else "outage"
    return known or ("overflow" if status == 413 else "setup")
