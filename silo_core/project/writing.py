"""Helpers for editing an environment's files, so that a failure leaves no partial change."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from silo_core.errors import SiloError
from silo_core.jsondata.files import parse_json, write_atomically
from silo_core.jsondata.values import Json
from silo_core.project.manifest import require_python


@contextmanager
def lock_for_edit(environment: Path) -> Iterator[None]:
    """Lock the environment, so that concurrent edits cannot overwrite each other. Raise OSError as SiloError."""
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
    write_atomically(file, content)
    return file


def replace_file(file: Path, content: bytes) -> Path:
    """Replace a file's content atomically, keeping its permissions and following symlinks."""
    target = file.resolve()
    if not os.access(target, os.W_OK):
        raise SiloError("io_error", "This file is read-only. Make it writable, and try again.", file)
    mode = target.stat().st_mode
    write_atomically(target, content)
    target.chmod(mode)
    return file


def as_json(value: object, code: str, what: str) -> Json:
    """Convert a Python value to JSON values, or raise SiloError with `code`. `what` names the value in the message."""
    try:
        # The standard encoder rejects NaN, which msgspec would write as null.
        return parse_json(json.dumps(value, allow_nan=False, ensure_ascii=False).encode(), what)
    except (TypeError, ValueError, RecursionError) as error:
        remedy = "Use only dicts, lists, valid text, finite numbers, booleans and None."
        raise SiloError(code, f"{what} cannot be written as JSON: {error}. {remedy}") from None
