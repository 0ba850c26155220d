"""Parse a file of conversations into scripts."""

from pathlib import Path
from typing import NamedTuple

from silo_core.errors import SiloError
from silo_core.jsondata.chat_forms import parse_arguments
from silo_core.jsondata.files import read_json
from silo_core.jsondata.values import Json, compact
from silo_core.project.scripts import Script, ScriptedCall, ScriptedMessage

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_EXPECTED_FORMAT = 'Expected a list of messages, or {"messages": [...]} on each line.'


class Transcript(NamedTuple):
    number: int
    task_id: str | None
    script: Script


class _Malformed(Exception):
    pass


def read_transcripts(file: Path) -> list[Transcript]:
    """Read every conversation in `file`. Raise SiloError if any is malformed, so that no import is partial."""
    value = read_json(file, rows=True)
    is_single = not isinstance(value, list) or any(isinstance(item, dict) and "role" in item for item in value)
    transcripts = []
    for number, entry in enumerate([value] if is_single else value, 1):
        conversation = {"messages": entry} if isinstance(entry, list) else entry
        try:
            messages = conversation.get("messages") if isinstance(conversation, dict) else None
            if not (isinstance(messages, list) and messages):
                raise _Malformed(f"It has no messages. {_EXPECTED_FORMAT}")
            if not isinstance(task_id := conversation.get("taskId"), str | None):
                raise _Malformed("Its taskId is not a string. Put it in quotes.")
            transcripts.append(Transcript(number, task_id, _script(conversation)))
        except _Malformed as error:
            raise SiloError("transcript_invalid", f"Conversation {number}: {error}", file) from None
    if not transcripts:
        raise SiloError("transcript_invalid", f"The file has no conversations. {_EXPECTED_FORMAT}", file, 1)
    return transcripts


def _script(conversation: dict[str, Json]) -> Script:
    reader = _ConversationReader()
    reader.add_message("system", _text(conversation.get("system")))
    for position, message in enumerate(conversation["messages"], 1):
        try:
            reader.read(message)
        except (LookupError, TypeError, AttributeError):
            excerpt = compact(message)[:120]
            raise _Malformed(f"Message {position} is not in the OpenAI or Anthropic format: {excerpt}") from None
    answers = [message.text for message in reader.messages if message.role == "assistant"]
    return Script(reader.calls, answers[-1] if answers else None, reader.messages, reader.results)


class _ConversationReader:
    def __init__(self) -> None:
        self.calls: list[ScriptedCall] = []
        self.messages: list[ScriptedMessage] = []
        self.results: list[str | None] = []
        # Real files reuse call ids, so a result goes to the latest turn's first unanswered call with that id.
        self._unanswered: list[tuple[Json, int]] = []

    def add_message(self, role: str, text: str) -> None:
        if text.strip():
            self.messages.append(ScriptedMessage(role, text, len(self.calls)))

    def read(self, message: dict[str, Json]) -> None:
        content = message.get("content")
        if message["role"] in ("tool", "function"):
            self._add_result(message.get("tool_call_id"), content)
            return
        role, blocks = _ROLES[message["role"]], content if isinstance(content, list) else []
        if role == "assistant":
            self._unanswered = []
        if not blocks:
            self.add_message(role, _text(content))
        for block in blocks:
            kind = block["type"] if isinstance(block, dict) else "text"
            if kind == "tool_use":
                self._add_call(block.get("id"), block["name"], block.get("input"))
            elif kind == "tool_result":
                self._add_result(block.get("tool_use_id"), block.get("content"))
            else:
                self.add_message(role, _text([block]))
        for call in message.get("tool_calls") or ():
            self._add_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        if legacy := message.get("function_call"):
            self._add_call(None, legacy["name"], legacy.get("arguments"))

    def _add_call(self, call_id: Json, name: Json, arguments: Json) -> None:
        if not isinstance(name, str):
            raise TypeError
        self._unanswered.append((call_id, len(self.calls)))
        self.calls.append(ScriptedCall(name, parse_arguments(arguments)))
        self.results.append(None)

    def _add_result(self, call_id: Json, content: Json) -> None:
        if match := next((call for call in self._unanswered if call_id in (call[0], None)), None):
            self._unanswered.remove(match)
            self.results[match[1]] = _text(content)
        else:
            self.add_message("tool", _text(content))  # Keep a result that matches no call.


def _text(content: Json) -> str:
    """Return a message's content as plain text."""
    if content is None or isinstance(content, str):
        return content or ""
    is_parts = isinstance(content, list) and all(isinstance(part, str) or "type" in part for part in content)
    return "\n".join(filter(None, map(_part_text, content))) if is_parts else compact(content)


def _part_text(part: Json) -> str:
    if isinstance(part, str):
        return part
    if part["type"] in ("thinking", "redacted_thinking"):
        return ""  # Reasoning is not shown to the user, so a verifier must not see it as an answer.
    return str(part.get("text") or part.get("refusal") or ("" if part["type"] == "text" else f"[{part['type']}]"))
