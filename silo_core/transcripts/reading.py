"""A file of conversations, as scripts."""

from pathlib import Path
from typing import NamedTuple

from silo_core.errors import SiloError
from silo_core.jsondata.chat_forms import parse_arguments
from silo_core.jsondata.files import read_json
from silo_core.jsondata.values import Json, compact
from silo_core.project.scripts import Script, ScriptedCall, ScriptedMessage

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_SHAPE = 'Give a list of messages, or {"messages": [...]} on each line.'


class Transcript(NamedTuple):
    number: int
    task_id: str | None
    script: Script


class _Malformed(Exception):
    pass


def read_transcripts(file: Path) -> list[Transcript]:
    """All of them or none, so that a fault on the last line does not leave half an import."""
    value = read_json(file, rows=True)
    is_one = not isinstance(value, list) or any(isinstance(item, dict) and "role" in item for item in value)
    transcripts = []
    for number, entry in enumerate([value] if is_one else value, 1):
        holder = {"messages": entry} if isinstance(entry, list) else entry
        try:
            if not (isinstance(holder, dict) and isinstance(holder.get("messages"), list) and holder["messages"]):
                raise _Malformed(f"It has no messages. {_SHAPE}")
            if not isinstance(task_id := holder.get("taskId"), str | None):
                raise _Malformed("Its taskId is not text. Put it in quotes.")
            transcripts.append(Transcript(number, task_id, _script(holder)))
        except _Malformed as fault:
            raise SiloError("transcript_invalid", f"Conversation {number}: {fault}", file) from None
    if not transcripts:
        raise SiloError("transcript_invalid", f"It holds no conversation. {_SHAPE}", file, 1)
    return transcripts


def _script(holder: dict[str, Json]) -> Script:
    reader = _ConversationReader()
    reader.say("system", _text(holder.get("system")))
    for position, message in enumerate(holder["messages"], 1):
        try:
            reader.read(message)
        except (LookupError, TypeError, AttributeError):
            raise _Malformed(
                f"Message {position} is in neither OpenAI's form nor Anthropic's: {compact(message)[:120]}"
            ) from None
    answers = [message.text for message in reader.messages if message.role == "assistant"]
    return Script(reader.calls, answers[-1] if answers else None, reader.messages, reader.results)


class _ConversationReader:
    def __init__(self) -> None:
        self.calls: list[ScriptedCall] = []
        self.messages: list[ScriptedMessage] = []
        self.results: list[str | None] = []
        # Real files use an id again, so a result goes to the first unanswered call of the latest turn that has it.
        self._waiting: list[tuple[Json, int]] = []

    def say(self, role: str, text: str) -> None:
        if text.strip():
            self.messages.append(ScriptedMessage(role, text, len(self.calls)))

    def read(self, message: dict[str, Json]) -> None:
        content = message.get("content")
        if message["role"] in ("tool", "function"):
            self._answer(message.get("tool_call_id"), content)
            return
        role, blocks = _ROLES[message["role"]], content if isinstance(content, list) else []
        if role == "assistant":
            self._waiting = []
        if not blocks:
            self.say(role, _text(content))
        for block in blocks:
            kind = block["type"] if isinstance(block, dict) else "text"
            if kind == "tool_use":
                self._call(block.get("id"), block["name"], block.get("input"))
            elif kind == "tool_result":
                self._answer(block.get("tool_use_id"), block.get("content"))
            else:
                self.say(role, _text([block]))
        for call in message.get("tool_calls") or ():
            self._call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        if legacy := message.get("function_call"):
            self._call(None, legacy["name"], legacy.get("arguments"))

    def _call(self, call_id: Json, name: Json, arguments: Json) -> None:
        if not isinstance(name, str):
            raise TypeError
        self._waiting.append((call_id, len(self.calls)))
        self.calls.append(ScriptedCall(name, parse_arguments(arguments)))
        self.results.append(None)

    def _answer(self, call_id: Json, content: Json) -> None:
        if match := next((waiting for waiting in self._waiting if call_id in (waiting[0], None)), None):
            self._waiting.remove(match)
            self.results[match[1]] = _text(content)
        else:
            self.say("tool", _text(content))  # It answers no call, and is still part of what was said.


def _text(content: Json) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    is_parts = isinstance(content, list) and all(isinstance(part, str) or "type" in part for part in content)
    return "\n".join(filter(None, map(_part_text, content))) if is_parts else compact(content)


def _part_text(part: Json) -> str:
    if isinstance(part, str):
        return part
    if part["type"] in ("thinking", "redacted_thinking"):
        return ""  # Not said to anyone, so no verifier should take it for an answer.
    return str(part.get("text") or part.get("refusal") or ("" if part["type"] == "text" else f"[{part['type']}]"))
