"""Deciding whether a field that import does not read could hold a call or an answer.

Logs carry all sorts of extra fields, so a field is let through if its name is known to be harmless, or if its value
can be neither. Import refuses the rest.
"""

import re

from silo_core.jsondata.values import Json, as_text, children

ARGUMENT_KEYS = frozenset({"arguments", "args", "input", "parameters", "params"})

_HARMLESS = re.compile(
    r"(.*_)?(ids?|usage|tokens|cost|reason|at|time|timestamp|signature|logprobs|version|format|mode|plan)"
    r"|(reasoning|thinking|expected|gold|reference|ground_truth|content_filter)(_.*)?"
    r"|annotations|citations|images|parsed|cache_control|container|context_management|diagnostics|stop_details"
    r"|input_transformations|tools|functions|available_tools|tool_(choice|config|names|schemas|definitions|defs)"
    r"|output_config|model"
)
# Fields in which libraries keep whatever else they know. They are searched for calls.
_CONTAINER = re.compile(
    r"(.*_)?(meta|metadata|info|extras?|kwargs|fields|options)|extra_.*|raw(_.*)?"
    r"|author|task|config|settings|feedback|ratings?|scores?|labels?|tags|metrics|stats|timings?|latency"
)
_CALL = re.compile(
    r"(.*_)?(tool|function|(tool|function)?calls?|actions?|invocations?|recipient|commands?)(_.*)?|tools_(called|used)"
)
_ANSWER = re.compile(
    r"((final|last|agent|model|assistant|generated|output|response|structured)_)*"
    r"(answer|outputs?|responses?|completions?|reply|choices|parts|text|content|messages?)"
)


def unread_in_message(fields: dict[str, Json], text: str, has_calls: bool) -> str | None:
    """Return the first of an assistant message's unread fields that could hold a call or an answer.

    `text` and `has_calls` say what was read from the message's other fields.
    """
    for key, name, value in _candidates(fields):
        if _CONTAINER.fullmatch(name):
            is_suspect = not has_calls and (_holds_call(value, text) or (not text and _holds_answer(value)))
        elif _ANSWER.fullmatch(name):
            is_suspect = as_text(value).strip() != text.strip()
        else:
            is_suspect = _has_text(value) and (
                bool(_CALL.fullmatch(name)) or name in ARGUMENT_KEYS or _has_object(value)
            )
            is_suspect |= not (text or has_calls) and isinstance(value, str) and name != "status"
        if is_suspect:
            return key
    return None


def unread_in_conversation(fields: dict[str, Json], answer: str | None) -> str | None:
    """Return the first of a conversation's unread fields that could hold a call, or an answer other than `answer`."""
    for key, name, value in _candidates(fields):
        if _CONTAINER.fullmatch(name) or (name == "function_call" and value in ("auto", "none")):
            continue  # A benchmark's metadata often lists the calls that it expects.
        if _ANSWER.fullmatch(name):
            # Beside a reply, data sets keep the right answer in "answer", and the whole conversation in "text".
            is_suspect = as_text(value).strip() != (answer or "").strip() and not (
                name in ("answer", "text") and answer
            )
        else:
            is_suspect = _holds_call({key: value})
        if is_suspect:
            return key
    return None


def unread_call(fields: dict[str, Json]) -> str | None:
    """Return the first field that looks like a call, among those of a block or of a message that cannot answer."""
    return next((key for key, _, value in _candidates(fields) if _holds_call({key: value})), None)


def _candidates(fields: dict[str, Json]) -> list[tuple[str, str, Json]]:
    """Return the key, its snake_case form and the value of each field that is neither empty nor known as harmless."""
    named = [(key, re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", key).lower(), value) for key, value in fields.items()]
    return [
        (key, name, value)
        for key, name, value in named
        if not (value in (None, "", [], {}) or isinstance(value, bool) or _HARMLESS.fullmatch(name))
    ]


def _holds_call(value: Json, text: str = "") -> bool:
    """Return True if anything in the value is named like a call, or shaped like a call or an assistant's message.

    A message that says `text` is only a copy of one that was read, as in a provider's raw response.
    """
    if not isinstance(value, dict):
        return any(_holds_call(item, text) for _, item in children(value))
    is_other_reply = value.get("role") == "assistant" and not (text and value.get("content") == text)
    if ("name" in value and ARGUMENT_KEYS & value.keys()) or is_other_reply:
        return True
    fields = _candidates(value)
    return any((_CALL.fullmatch(name) and _has_text(item)) or _holds_call(item, text) for _, name, item in fields)


def _holds_answer(value: Json) -> bool:
    fields = _candidates(value) if isinstance(value, dict) else []
    return any(name == "refusal" or _ANSWER.fullmatch(name) for _, name, _ in fields)


def _has_text(value: Json) -> bool:
    return bool(value) if isinstance(value, str) else any(_has_text(item) for _, item in children(value))


def _has_object(value: Json) -> bool:
    return isinstance(value, dict) or any(_has_object(item) for _, item in children(value))
