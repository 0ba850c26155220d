"""Parse a file of conversations into scripts."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec

from silo_core.errors import SiloError
from silo_core.jsondata.files import decode_text, read_json
from silo_core.jsondata.source_lines import line_of
from silo_core.jsondata.values import ABSENT, Json, KeyPath, compact, lookup
from silo_core.project.scripts import Entry, Reason, Said, Script, UserLeaves
from silo_core.transcripts.messages import CONVERT, MessageReader, Unreadable, plain_text
from silo_core.transcripts.unread import unread_in_conversation
from silo_core.transcripts.user_side import USER_SIDE, UserCall, UserSide

_EXPECTED_FORMAT = 'Expected a list of messages, or {"messages": [...]} on each line.'
_READ_KEYS = ("messages", "system", "taskId", "terminationReason", "answered", USER_SIDE)


@dataclass(frozen=True)
class Source:
    """Where a conversation is in its file."""

    file: Path
    number: int
    key_path: KeyPath
    value: Json

    def error(self, code: str, message: str, *key_path: str) -> SiloError:
        """Return an error at the line of the value that `key_path` leads to from the conversation."""
        if isinstance(self.value, list):  # A bare list of messages.
            key_path = key_path[1:]
        while lookup(self.value, key_path) is ABSENT:
            key_path = key_path[:-1]
        text, path = decode_text(self.file.read_bytes(), self.file), [*self.key_path, *key_path]
        if not text.lstrip().startswith("["):  # In brackets, JSON Lines are located like a list.
            text, path = f"[{text}]", path if self.key_path or isinstance(self.value, list) else ["0", *path]
        return SiloError(code, f"Conversation {self.number}: {message}", self.file, line_of(text, path))


@dataclass(frozen=True)
class Transcript:
    source: Source
    task_id: str | None
    script: Script
    script_with_user: Script
    """The same for a task that has a user, where it matters which texts were delivered."""
    call_messages: list[int]
    """For each call, the index of the message that made it."""
    is_export: bool
    """Whether Silo wrote it."""


def read_transcripts(file: Path) -> list[Transcript]:
    """Read every conversation in `file`. Raise SiloError if any is malformed, so that no import is partial."""
    value = read_json(file, rows=True)
    if not isinstance(value, (list, dict)) or value == []:
        raise SiloError("transcript_invalid", f"The file has no conversations. {_EXPECTED_FORMAT}", file, 1)
    if isinstance(value, dict) or any(isinstance(item, dict) and "role" in item for item in value):
        return [_read(Source(file, 1, (), value))]
    return [_read(Source(file, index + 1, (str(index),), entry)) for index, entry in enumerate(value)]


def _read(source: Source) -> Transcript:
    def invalid(message: str, *key_path: str) -> SiloError:
        return source.error("transcript_invalid", message, *key_path)

    conversation = source.value if isinstance(source.value, dict) else {"messages": source.value}
    if not (isinstance(messages := conversation.get("messages"), list) and messages):
        raise invalid(f"It has no messages. {_EXPECTED_FORMAT}")
    if not isinstance(task_id := conversation.get("taskId"), str | None):
        raise invalid("Its taskId is not a string. Put it in quotes.", "taskId")
    reason: Json = conversation.get("terminationReason") or "completed"
    if reason not in get_args(Reason):
        remedy = f"Use one of {', '.join(get_args(Reason))}."
        raise invalid(f"Its terminationReason, {compact(reason)}, is unknown. {remedy}", "terminationReason")
    is_export = conversation.keys() >= {"runId", "terminationReason"}

    reader, call_messages = MessageReader(is_export=is_export), list[int]()
    reader.add_text("system", plain_text(conversation.get("system")))
    side = _user_side(source, conversation.get(USER_SIDE), len(messages))
    user_calls, unheard = defaultdict[int, list[UserCall]](list), set(side.unheard)
    for call in side.calls:
        user_calls[call.after].append(call)

    def add_user_actions(after: int) -> None:
        for call in user_calls[after]:
            reader.add_user_call(call.tool, call.input)
        if side.left_after == after:
            reader.timeline.append(UserLeaves())

    add_user_actions(0)
    for index, message in enumerate(messages):
        try:
            reader.read(message, is_heard=index not in unheard)
        except Unreadable as error:
            raise invalid(f"Message {index + 1} {error}", "messages", str(index), *error.key_path) from None
        add_user_actions(index + 1)
        call_messages += [index] * (len(reader.calls) - len(call_messages))

    answer = reader.last_text if is_export else reader.answer
    others = {key: value for key, value in conversation.items() if key not in _READ_KEYS}
    if key := unread_in_conversation(others, answer):
        cause = f'Its field "{key}" may hold a call or an answer, and only "messages" is read'
        raise invalid(f'{cause}. {CONVERT}, in "messages". If it holds neither, move it into "metadata".', key)
    if not conversation.get("answered", reason == "completed"):
        answer = None
    # Elsewhere a blank message is padding, but Silo exports one only if it was said.
    turns = [
        one for one in reader.timeline if not _is_padding(one, keep_blanks=conversation.get(USER_SIDE) is not None)
    ]
    plain = [one for one in turns if not isinstance(one, Said) or one.text.strip()]
    script, with_user = (Script(timeline, answer, reason, reader.results) for timeline in (plain, turns))
    return Transcript(source, task_id, script, with_user, call_messages, is_export)


def _is_padding(entry: Entry, *, keep_blanks: bool) -> bool:
    if not isinstance(entry, Said) or entry.text.strip() or not entry.is_delivered:
        return False
    return entry.role == "system" or not keep_blanks


def _user_side(source: Source, value: Json, length: int) -> UserSide:
    try:
        side = msgspec.convert({} if value is None else value, UserSide)
    except msgspec.ValidationError as error:
        shape = '{"calls": [{"after", "tool", "input"}], "leftAfter", "unheard"}'
        raise source.error("transcript_invalid", f"In its {USER_SIDE}: {error}. Expected {shape}.", USER_SIDE) from None
    if max([side.left_after or 0, *(call.after for call in side.calls), *(one + 1 for one in side.unheard)]) > length:
        message = f"Its {USER_SIDE} names a place beyond its {length} messages. If you removed some, count again."
        raise source.error("transcript_invalid", message, USER_SIDE)
    return side
