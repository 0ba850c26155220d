"""Reading hand-written JSON with helpful errors, and writing files atomically."""

import codecs
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from silo_core.errors import SiloError
from silo_core.jsondata.limits import FILE_BYTES, FILE_TOO_LARGE, is_too_deep
from silo_core.jsondata.source_lines import line_of
from silo_core.jsondata.strict import parse_strictly
from silo_core.jsondata.values import Json, decode, encode

T = TypeVar("T")


def read_json(file: Path, *, rows: bool = False) -> Json:
    """Read a JSON file. With `rows`, also accept JSON Lines and return it as a list."""
    try:
        _check_size(file.stat().st_size, file)
        return parse_json(file.read_bytes(), file, rows=rows)
    except OSError as error:
        raise SiloError.from_os(error) from None


def _check_size(size: int, source: Path | str) -> None:
    if size > FILE_BYTES:
        raise SiloError("file_too_large", f"This file is {FILE_TOO_LARGE}. Split it, or keep fewer rows.", source)


def read_as(file: Path, kind: type[T], code: str, remedy: str) -> T:
    """Read a JSON file as a `kind`. Raise SiloError with `code` and `remedy` if it has another shape."""
    try:
        return msgspec.convert(read_json(file), kind)
    except msgspec.ValidationError as error:
        raise SiloError(code, f"{error}. {remedy}", file, locate_error(error, file)[2]) from None


def locate_error(error: msgspec.ValidationError, file: Path) -> tuple[str, list[str], int]:
    """Return a validation error's cause, the key path of the invalid value, and its line in `file`."""
    cause, _, path = str(error).partition(" - at `$")
    key_path = re.findall(r"\w+", path) + re.findall(r"unknown field `(.*)`", cause)
    return cause, key_path, line_of(decode_text(file.read_bytes(), file), key_path)


def line_in(file: Path, key_path: Sequence[str]) -> int:
    """Return the line of a value in a JSON file, or 1 if it is not there."""
    try:
        return line_of(decode_text(file.read_bytes(), file), key_path)
    except (OSError, SiloError, ValueError, IndexError):
        return 1


def parse_json(raw: bytes, source: Path | str, *, rows: bool = False) -> Json:
    """Parse JSON without losing data. Raise SiloError, with `source` and the line, if it is invalid."""
    _check_size(len(raw), source)
    text = decode_text(raw, source)
    try:
        written = encode(value := decode(text))
        # msgspec silently drops duplicate keys. If it dropped one, the re-encoded JSON has fewer colons.
        # A colon written as a \u escape would hide that.
        if "\\u003" not in text and written.count(b":") == text.count(":") and not is_too_deep(written):
            return value
    except (msgspec.MsgspecError, RecursionError):
        pass
    return parse_strictly(text, source, rows)


def decode_text(raw: bytes, source: Path | str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte order mark, and convert line endings to `\\n`."""
    encoding = json.detect_encoding(raw)
    try:
        text = codecs.decode(raw, encoding)
    except UnicodeDecodeError as error:
        raise undecodable(error, source) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def exact_encoding(raw: bytes) -> str:
    """Return the encoding of JSON text, under a name that neither writes nor drops a byte order mark."""
    encoding = json.detect_encoding(raw).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if raw.startswith(codecs.BOM_UTF16_LE) else "-be")
    return encoding


def undecodable(error: UnicodeDecodeError, source: Path | str, first_line: int = 1) -> SiloError:
    """Return the error for bytes that are not text. `first_line` is the line on which those bytes start."""
    message = f"Byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}. Save the file as UTF-8."
    return SiloError("invalid_json", message, source, first_line + error.object.count(b"\n", 0, error.start))


def read_file(file: Path | str, start: int = 0, size: int | None = None) -> bytes:
    """Return a file's bytes from `start` on. For a small file, it takes half the time of `Path.read_bytes`.

    Knowing the file's `size` saves the read that would find its end.
    """
    handle, chunks = os.open(file, os.O_RDONLY), []
    try:
        while chunk := os.pread(handle, 1 << 16, start):
            chunks.append(chunk)
            if (start := start + len(chunk)) == size:
                break
    finally:
        os.close(handle)
    return b"".join(chunks)


def write_file(file: Path | str, content: bytes, *, truncate: bool = True) -> None:
    """Write bytes to a file. Takes half the time of `Path.write_bytes`, and file writes dominate a short run."""
    handle = os.open(file, os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if truncate else 0), 0o666)
    try:
        while content:
            content = content[os.write(handle, content) :]
    finally:
        os.close(handle)


def write_atomically(file: Path | str, content: bytes) -> None:
    """Replace a file through a temporary one, so that neither a reader nor a crash can see a partial write."""
    folder, name = os.path.split(file)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        write_file(temporary, content)
        os.replace(temporary, file)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
