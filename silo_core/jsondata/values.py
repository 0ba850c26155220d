"""Encoding, comparing and addressing JSON values."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import msgspec

Json: TypeAlias = Any
KeyPath: TypeAlias = tuple[str, ...]
"""The keys and list indexes that lead to a value: a JSON Pointer, split and unescaped."""

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode

ABSENT: Any = msgspec.UNSET


def pretty(value: object) -> bytes:
    return msgspec.json.format(encode(value), indent=2) + b"\n"


def compact(value: object) -> str:
    return encode(value).decode()


def as_text(value: Json) -> str:
    """Return a string unchanged, None as "", and anything else as compact JSON."""
    return value if isinstance(value, str) else "" if value is None else compact(value)


def as_result_text(value: Json) -> str:
    """Return a tool's output as the text that is sent to a model."""
    return value if isinstance(value, str) else compact(value)


def storable(text: str) -> str:
    """Escape lone surrogates, which cannot be written as JSON."""
    return text if type(text) is str and text.isascii() else text.encode(errors="backslashreplace").decode()


def copy(value: Json) -> Json:
    return decode(encode(value))


def same(a: Json, b: Json) -> bool:
    """Return True if the values are equal as JSON. Unlike `==`, `1` and `true` differ. Key order is ignored."""
    if a is b:
        return True
    if type(a) is not type(b) or a != b:
        return False
    return not isinstance(a, (dict, list)) or encode(a) == encode(b) or identity(a) == identity(b)


def identity(value: Json) -> bytes:
    """Return a hashable key that is equal for two values exactly when `same` is true of them."""
    return _encode_sorted(value)


def pointer(key_path: Iterable[object]) -> str:
    """Join keys into a JSON Pointer."""
    return "".join(["/" + str(key).replace("~", "~0").replace("/", "~1") for key in key_path])


def split(path: str) -> KeyPath:
    """Split a JSON Pointer into unescaped keys."""
    keys = path.split("/")[1:]
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in keys) if "~" in path else tuple(keys)


def lookup(value: Json, key_path: Iterable[str]) -> Json:
    """Return the value at `key_path`, or ABSENT if there is none."""
    for key in key_path:
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return ABSENT
    return value


def replaced(value: Json, key_path: KeyPath, part: Json) -> Json:
    """Return `value` with `part` in place of what is at `key_path`. Only what lies on that path is copied."""
    if not key_path:
        return part
    key, changed = int(key_path[0]) if type(value) is list else key_path[0], value.copy()
    changed[key] = part if len(key_path) == 1 else replaced(value[key], key_path[1:], part)
    return changed


def children(value: Json) -> Iterable[tuple[str, Json]]:
    """Return the (key, value) pairs of an object or list. A scalar has none."""
    if isinstance(value, dict):
        return value.items()
    return ((str(index), item) for index, item in enumerate(value)) if isinstance(value, list) else ()
