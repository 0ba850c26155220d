"""What a task is, and reading one task file: a `.json` holds one task, and a `.jsonl` one on each line."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.files import decode_text, exact_encoding, locate_error, parse_json, read_json
from silo_core.jsondata.limits import FILE_BYTES, FILE_TOO_LARGE
from silo_core.jsondata.values import Json, decode, encode
from silo_core.project.users import SimulatedUser

_Text = Annotated[str, Meta(min_length=1)]
REQUIRED_FIELDS = "A task needs id, title, instruction and verifierId, as text."
_LEADING_ID = re.compile(rb'\s*\{\s*"id"\s*:\s*"([^"\\]+)"')


class Task(Struct, frozen=True, rename="camel", omit_defaults=True):
    """What an agent is asked to do, as read from `tasks/<id>.json` or from a line of `tasks/*.jsonl`.

    Attributes:
        id: The task's id, unique in its environment.
        title: A short name for lists.
        instruction: The only part that the agent sees.
        verifier_id: The id of the verifier that grades it.
        difficulty: An optional label, such as "easy".
        params: Any JSON. The verifier reads it as `context.task.params`.
        tags: Labels, by which `--tag` selects tasks.
        allowed_tools: The names of the only tools that the agent gets, or None for all.
        initial_changes: An RFC 6902 patch that turns the environment's world into the one that this task starts in.
        simulated_user: The user of a conversation, with `goal`, `persona`, `max_turns` and `script`, or None.
        answer_schema: The JSON Schema of its answer, or None if it has none of its own. The manifest may give one.

    Example:
        >>> env.tasks.get("TASK-001").verifier_id
        'VER-001'
    """

    id: _Text
    title: _Text
    instruction: _Text
    verifier_id: _Text
    difficulty: str = ""
    params: Any = {}
    tags: list[str] = []
    allowed_tools: list[str] | None = None
    initial_changes: list[Any] = []
    simulated_user: SimulatedUser | None = None
    answer_schema: Any = None


_KEYS = frozenset(Task.__struct_encode_fields__)


class TaskEntry(Struct, frozen=True, array_like=True, gc=False):
    """A valid task that is not parsed yet: what a list shows of it, and where it is."""

    id: str
    title: str
    verifier_id: str
    difficulty: str
    tags: tuple[str, ...]
    ignored_keys: tuple[str, ...]
    file_name: str
    line: int
    text: bytes

    def parse(self) -> Task:
        return as_task(decode(self.text))


class InvalidTask(Struct, frozen=True, array_like=True, gc=False):
    """A file or line that is no valid task. `id` is the file's stem or the line's id, or "" if it cannot be told."""

    id: str
    problem: Problem


FileContent = tuple[tuple[TaskEntry, ...], tuple[InvalidTask, ...]]


def is_json_lines(file_name: str) -> bool:
    return file_name.lower().endswith(".jsonl")


def as_task(value: Json) -> Task:
    """Convert JSON to a Task, leaving out `tags` of another shape and optional nulls. Raises ValidationError."""
    if isinstance(value, dict) and not are_tags(value.get("tags", [])):
        value = value | {"tags": []}
    if isinstance(value, dict) and value.get("initialChanges", []) is None:
        value = value | {"initialChanges": []}
    if isinstance(value, dict) and isinstance(user := value.get("simulatedUser"), dict):
        value = value | {"simulatedUser": {key: part for key, part in user.items() if part is not None}}
    return msgspec.convert(value, Task)


def describe_invalid_task(error: msgspec.ValidationError) -> str:
    """Return why a value is no task, and what to do about it."""
    place = re.search(r" - at `\$\.(\w+)", str(error))
    if place is None or place[1] in ("id", "title", "instruction", "verifierId"):
        return f"{error}. {REQUIRED_FIELDS}"
    if place[1] == "simulatedUser":
        rule = '{"when": "…", "say": "…", "calls": [{"tool": "…", "input": {}}], "leave": false, "repeat": false}'
        shape = f'{{"goal": "…", "persona": "…", "maxTurns": 30, "script": [{rule}]}}'
        return f"{error}. Fix that value, or leave simulatedUser out. Its keys, all optional, are {shape}."
    return f"{error}. Fix that value, or leave {place[1]} out."


def are_tags(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(tag, str) for tag in value)


def read_task_file(file: Path, earlier: Iterable[TaskEntry] = ()) -> FileContent:
    """Return a file's valid and invalid tasks. Lines that are among its `earlier` entries are not parsed again."""
    has_lines = is_json_lines(file.name)
    try:
        return _read_lines(file, earlier) if has_lines else ((_read_single(file),), ())
    except (OSError, SiloError) as error:
        problem = (SiloError.from_os(error) if isinstance(error, OSError) else error).problem
        return (), (InvalidTask("" if has_lines else file.stem, problem),)


def split_lines(file: Path) -> tuple[list[bytes], str]:
    """Return a file's lines in UTF-8, with their ends and any byte order mark, and the encoding that restores it."""
    raw = file.read_bytes()
    if (encoding := exact_encoding(raw)) != "utf-8":
        decode_text(raw, file)  # Reports a file that is not in that encoding.
        raw = raw.decode(encoding).encode()
    return raw.splitlines(keepends=True), encoding  # Unlike str's, this method does not split at U+2028.


def line_content(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


def _read_single(file: Path) -> TaskEntry:
    value = read_json(file)
    try:
        return _entry(value, file.name, 1, encode(value))
    except msgspec.ValidationError as error:
        several = f"{error}. Put several tasks in a .jsonl file, one on each line."
        message = several if isinstance(value, list) else describe_invalid_task(error)
        raise SiloError("task_invalid", message, file, locate_error(error, file)[2]) from None


def _read_lines(file: Path, earlier: Iterable[TaskEntry]) -> FileContent:
    """Read a `.jsonl`. One with no `verifierId` on any line is some other data, and gives nothing."""
    if not file.is_file():
        return (), ()
    if file.stat().st_size > FILE_BYTES:
        with file.open("rb") as content:
            if b"verifierId" not in content.read(1 << 20):
                return (), ()
        raise SiloError("file_too_large", f"This file is {FILE_TOO_LARGE}. Split it.", file)
    lines, _ = split_lines(file)
    if not any(b"verifierId" in line for line in lines):
        return (), ()
    known, name = {entry.text: entry for entry in earlier}, file.name
    valid, invalid, holds_tasks = [], [], False
    for number, text in enumerate(map(line_content, lines), 1):
        if entry := known.get(text):
            valid.append(entry if entry.line == number else replace(entry, line=number))
        elif text:
            value = None
            try:
                value = parse_json(text, name)
                valid.append(_line_entry(value, name, number, text))
            except SiloError as error:
                message = error.problem.message.replace("The file ends", "The line ends")
                if error.code == "invalid_json":
                    message += " A .jsonl file holds one whole task on each line."
                invalid.append(InvalidTask(_id_in(value, text), Problem(error.code, message, str(file), number)))
                holds_tasks |= "verifierId" in value if isinstance(value, dict) else b"verifierId" in text
    if not (valid or holds_tasks):
        return (), ()
    if len(invalid) > 1 and _is_one_document(b"".join(lines)):
        message = "This is one JSON value over many lines. A .jsonl file holds one whole task on each line. Convert it."
        raise SiloError("task_invalid", message, file, 1)
    return tuple(valid), tuple(invalid)


def _is_one_document(content: bytes) -> bool:
    try:
        decode(line_content(content))
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return False
    return True


def _line_entry(value: Json, file_name: str, line: int, text: bytes) -> TaskEntry:
    try:
        entry = _entry(value, file_name, line, text)
    except msgspec.ValidationError as error:
        raise SiloError("task_invalid", describe_invalid_task(error)) from None
    if "\n" in entry.id or "\r" in entry.id or "\0" in entry.id:
        raise SiloError("task_invalid", f"The id {entry.id!r} is not one line of text. Give the task another.")
    return entry


def _entry(value: Json, file_name: str, line: int, text: bytes) -> TaskEntry:
    task = as_task(value)
    ignored = tuple(key for key in value if key not in _KEYS or (key == "tags" and value[key] != task.tags))
    return TaskEntry(
        task.id, task.title, task.verifier_id, task.difficulty, tuple(task.tags), ignored, file_name, line, text
    )


def _id_in(value: Json, text: bytes) -> str:
    if isinstance(value, dict):
        return value["id"] if isinstance(value.get("id"), str) else ""
    return match[1].decode(errors="replace") if (match := _LEADING_ID.match(text)) else ""
