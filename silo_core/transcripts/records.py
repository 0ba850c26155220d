"""Taking a file apart into records, each of which holds one conversation or some spans. One is in memory at a time."""

import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path
from typing import TypeVar

import msgspec

from silo_core.errors import SiloError
from silo_core.jsondata.files import decode_text, parse_json
from silo_core.jsondata.limits import FILE_BYTES, FILE_TOO_LARGE
from silo_core.jsondata.scanning import Scanner
from silo_core.jsondata.source_lines import line_of
from silo_core.jsondata.values import ABSENT, Json, lookup

T = TypeVar("T")

# The lists in which logs keep their conversations, and the keys by which an entry is recognised.
_LOG_LISTS = {"samples": {"id", "epoch"}, "simulations": {"task_id"}}
_SAMPLE_NAME = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_HEADER_NAMES = ("header.json", "_journal/start.json")  # An unfinished log has only the second.
_STRING_OR_CONSTANT = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|NaN|-?Infinity')


@dataclass(frozen=True)
class Record:
    file: Path
    line: int
    text: str
    value: Json
    within: str = ""
    """The key of the log's list that it is an entry of."""
    number: int = 0
    """Which of the file's conversations it is, from 1."""
    header: Json = None
    """The log's fields that come before its list."""

    def error(self, message: str, *key_path: object, code: str = "transcript_invalid") -> SiloError:
        """Return an error at the line of the value that `key_path` leads to, or as near to it as there is one."""
        path = list(map(str, key_path))
        while lookup(self.value, path) is ABSENT:
            path.pop()
        line = self.line + line_of(self.text, path) - 1
        return SiloError(code, f"Conversation {self.number}: {message}", self.file, line)

    def parse(self, kind: type[T], form: str) -> T:
        """Return the value as a `kind`, or raise an error that names the `form` and the part that does not fit."""
        try:
            return msgspec.convert(self.value, kind)
        except msgspec.ValidationError as error:
            path = re.findall(r"\w+", str(error).partition(" - at `$")[2])
            raise self.error(f"It is not valid as {form}: {error}. Correct that part.", *path) from None


def read_records(file: Path) -> Iterator[Record]:
    try:
        with open(file, "rb") as stream:
            yield from _zipped_samples(stream, file) if stream.peek(4)[:4] == b"PK\3\4" else _records(stream, file)
    except OSError as error:
        raise SiloError.from_os(error) from None


def _records(stream: BufferedReader, file: Path) -> Iterator[Record]:
    scanner, is_first = Scanner(stream, file), True
    while (opener := scanner.peek()) or is_first:
        if opener not in ("[", "{") and not is_first:
            raise scanner.error("Expecting value")
        scanner.take()
        if opener == "[" and not _is_message(scanner.first_item()):
            yield from _entries(scanner, file)
        elif opener == "{":
            yield from _object_records(scanner, file, is_first)
        elif isinstance(scanner.value(), list):
            yield _record(file, *scanner.take())
        elif scanner.peek():
            raise scanner.error("Extra data")
        is_first = False


def _object_records(scanner: Scanner, file: Path, is_first: bool) -> Iterator[Record]:
    """Yield the entries of a log, or else the object itself."""
    fields, is_log = dict[str, Json](), False
    for key in scanner.keys():  # noqa: SIM118
        first = scanner.first_item() if key in _LOG_LISTS and "messages" not in fields else None
        if isinstance(first, dict) and first.keys() >= _LOG_LISTS[key]:
            is_log = True
            yield from (replace(entry, header=fields) for entry in _entries(scanner, file, key))
        else:
            fields[key] = scanner.value()
    if is_log:
        return
    # One conversation, with a message on each line. A reply alone may hold a whole turn, with its MCP calls.
    if is_first and _is_message(fields) and (scanner.peek() or fields.get("role") == "assistant"):
        scanner.skip_rest()
        record = _record(file, *scanner.take())
        messages = record.value if isinstance(record.value, list) else [record.value]
        yield replace(record, text=f"[{record.text}]", value=messages)  # In brackets, lines are located like a list.
    elif "samples" not in fields and fields.keys() >= {"eval", "plan", "status"}:
        return  # An Inspect log that was written without its samples.
    elif fields.keys() >= {"tasks", "simulation_index"}:  # tau2 may give each simulation a file.
        for part in sorted(file.with_name("simulations").glob("*.json")):
            yield from (replace(entry, header=fields) for entry in read_records(part))
    else:
        yield _record(file, *scanner.take())


def _entries(scanner: Scanner, file: Path, within: str = "") -> Iterator[Record]:
    for _ in scanner.items():
        if scanner.peek() == "]":
            raise scanner.error("Expecting value")  # Before the comma is dropped, which explains it.
        scanner.take()
        scanner.value()
        yield _record(file, *scanner.take(), within)


def _is_message(value: Json) -> bool:
    if not isinstance(value, dict) or "messages" in value:
        return False
    is_item = "type" in value and not value.keys() & {"traj", "steps", "attributes", "input", "completion"}
    return "role" in value or is_item


def _record(file: Path, text: str, line: int, within: str = "") -> Record:
    if within and ("NaN" in text or "Infinity" in text):  # As in the score of a sample that was not scored.
        text = _STRING_OR_CONSTANT.sub(lambda match: match[1] or "null", text)
    try:
        return Record(file, line, text, parse_json(text.encode(), file, rows=True), within)
    except SiloError as error:
        raise SiloError(error.code, error.problem.message, file, line + (error.problem.line or 1) - 1) from None


def _zipped_samples(stream: BufferedReader, file: Path) -> Iterator[Record]:
    """Yield the samples of an Inspect `.eval` log, which is a ZIP archive, in the order of a `.json` log."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(stream) as archive:
            header = None
            name = next((one for one in _HEADER_NAMES if one in archive.namelist()), None)
            if name and archive.getinfo(name).file_size <= FILE_BYTES:
                with suppress(SiloError):  # The samples can be read without it.
                    header = _record(file / name, decode_text(archive.read(name), file / name), 1, "samples").value
            # A sample that was run again is there twice, and its name opens the later one.
            for name in sorted(set(filter(_SAMPLE_NAME.fullmatch, archive.namelist())), key=_sample_order):
                if archive.getinfo(name).file_size > FILE_BYTES:
                    raise SiloError("file_too_large", f"This sample is {FILE_TOO_LARGE}. Remove it.", file / name)
                sample = _record(file / name, decode_text(archive.read(name), file / name), 1, "samples")
                yield replace(sample, header=header)
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
        message = f"It cannot be read as an Inspect .eval log: {error}. If it is still being written, wait."
        raise SiloError("transcript_invalid", message, file) from None


def _sample_order(name: str) -> tuple[int, str]:
    sample_id, _, epoch = name.removeprefix("samples/").removesuffix(".json").rpartition("_epoch_")
    return int(epoch), sample_id.zfill(20) if sample_id.isdecimal() else sample_id
