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
    """Text as it is, nothing as no text, and anything else as compact JSON."""
    return value if isinstance(value, str) else "" if value is None else compact(value)


def as_result_text(value: Json) -> str:
    """A tool's output as a model is given it."""
    return value if isinstance(value, str) else compact(value)


def storable(text: str) -> str:
    """Text that can be written as JSON: half of a surrogate pair becomes its escape."""
    return text.encode(errors="backslashreplace").decode()


def copy(value: Json) -> Json:
    return decode(encode(value))


def same(a: Json, b: Json) -> bool:
    """Equal as JSON. Unlike `==`, it tells `1` from `true`; key order does not count."""
    if a is b:
        return True
    if type(a) is not type(b) or a != b:
        return False
    return not isinstance(a, dict | list) or encode(a) == encode(b) or identity(a) == identity(b)


def identity(value: Json) -> bytes:
    """Bytes that are equal exactly when the values are the `same`."""
    return _encode_sorted(value)


def pointer(key_path: Iterable[object]) -> str:
    return "".join(["/" + str(key).replace("~", "~0").replace("/", "~1") for key in key_path])


def split(path: str) -> KeyPath:
    keys = path.split("/")[1:]
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in keys) if "~" in path else tuple(keys)


def lookup(value: Json, key_path: Iterable[str]) -> Json:
    """The value at the end of a key_path, or ABSENT."""
    for key in key_path:
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return ABSENT
    return value


def children(value: Json) -> Iterable[tuple[str, Json]]:
    if isinstance(value, dict):
        return value.items()
    return ((str(index), item) for index, item in enumerate(value)) if isinstance(value, list) else ()
