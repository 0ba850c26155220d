"""Changing an environment's files, so that a failure leaves nothing half made."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from silo_core.errors import SiloError
from silo_core.jsondata.files import parse_json, write_whole
from silo_core.jsondata.values import Json
from silo_core.project.manifest import require_python


@contextmanager
def changing(environment: Path) -> Iterator[None]:
    """One writer at a time: two that read the same registry would lose an entry between them."""
    require_python(environment)
    try:
        descriptor = os.open(environment, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
    except OSError as error:
        raise SiloError.from_os(error) from None


def create_file(file: Path, content: bytes) -> Path:
    if os.path.lexists(file):
        raise SiloError("file_exists", "This file exists already. Choose another name, or remove it.", file)
    file.parent.mkdir(exist_ok=True)
    write_whole(file, content)
    return file


def replace_file(file: Path, content: bytes) -> Path:
    """A link stays a link, and the file keeps its permissions."""
    target = file.resolve()
    if not os.access(target, os.W_OK):
        raise SiloError("io_error", "This file is read-only. Make it writable, and try again.", file)
    mode = target.stat().st_mode
    write_whole(target, content)
    target.chmod(mode)
    return file


def as_json(value: object, code: str, what: str) -> Json:
    """A Python value as JSON. The standard encoder refuses NaN, where the fast one would write null."""
    try:
        return parse_json(json.dumps(value, allow_nan=False, ensure_ascii=False).encode(), what)
    except (TypeError, ValueError, RecursionError) as error:
        remedy = "Use only dicts, lists, valid text, finite numbers, booleans and None."
        raise SiloError(code, f"{what} cannot be written as JSON: {error}. {remedy}") from None
