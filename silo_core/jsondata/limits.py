"""Size and depth limits for JSON. Keep docs/limits.md in step with them."""

import re

_MB = 1024 * 1024

FILE_BYTES = 256 * _MB
PAYLOAD_BYTES = 16 * _MB
LEVELS = 100
TASKS = 250_000

FILE_TOO_LARGE = f"larger than the limit of {FILE_BYTES // _MB} MB"
PAYLOAD_TOO_LARGE = f"larger than the limit of {PAYLOAD_BYTES // _MB} MB"
TOO_MANY_TASKS = f"An environment may have at most {TASKS:,} tasks. Move some to another environment."
TOO_DEEP = f"nested too deeply, past the limit of {LEVELS} levels"

_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STRING = re.compile(rb'"[^"]*"')


class LimitExceeded(ValueError):
    """A value is too large or too deep. The message is a phrase that follows "is", such as `TOO_DEEP`."""


def is_too_deep(raw: bytes, levels: int = LEVELS) -> bool:
    """Return True if valid JSON nests deeper than `levels`. Scans the bytes, which is faster than walking the value."""
    if len(raw) <= 2 * levels:
        return False
    if b"\\" in raw:
        raw = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = raw.translate(_AS_BRACKETS, _NOT_STRUCTURE)
    if brackets.count(b"[") <= levels:
        return False
    brackets = _STRING.sub(b"", brackets.replace(b'""', b""))
    for _ in range(levels):
        brackets = brackets.replace(b"[]", b"")  # Each pass removes the innermost level.
    return bool(brackets)
