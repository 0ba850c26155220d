"""Applying an RFC 6902 patch that a person wrote: all six operations, with errors that say what does not fit."""

import re
from typing import Literal

from silo_core.errors import did_you_mean
from silo_core.jsondata.patch import Change, apply
from silo_core.jsondata.values import ABSENT, Json, KeyPath, compact, pointer, split
from silo_core.text import one_line

_OPERANDS = {"add": "value", "remove": None, "replace": "value", "move": "from", "copy": "from", "test": "value"}
_POINTER = re.compile(r"(/([^~/]|~[01])*)*")
_INDEX = re.compile(r"0|[1-9][0-9]{0,17}")


class PatchError(ValueError):
    """An operation that is malformed or does not fit. `index` is its position in the patch, from 0."""

    index = 0


def apply_operations(value: Json, operations: list[Json]) -> Json:
    """Return the patched value. The original is not altered, and the result shares all that did not change."""
    for index, operation in enumerate(operations):
        try:
            value = _apply_one(value, operation)
        except PatchError as error:
            error.index = index
            raise
    return value


def _apply_one(value: Json, operation: Json) -> Json:
    if not isinstance(operation, dict) or not isinstance(op := operation.get("op"), str) or op not in _OPERANDS:
        raise PatchError(f'An operation is an object whose "op" is one of: {", ".join(_OPERANDS)}.')
    for name in ("path", _OPERANDS[op]):
        if name and name not in operation:
            raise PatchError(f'"{op}" needs a "{name}".')
    path = _key_path(operation["path"])
    if op == "add":
        return _add(value, path, operation["value"])
    if op in ("move", "copy"):
        source = _key_path(operation["from"])
        moved = _get(value, source)
        if op == "copy" or source == path:
            return _add(value, path, moved) if op == "copy" else value
        if path[: len(source)] == source:
            raise PatchError(f"{pointer(source) or 'The world'} cannot be moved into itself.")
        return _add(_change(value, "remove", source), path, moved)
    found = _get(value, path)
    if op == "test":
        if not _equal(found, operation["value"]):
            expected, actual = (one_line(compact(one), 80) for one in (operation["value"], found))
            raise PatchError(f"The test expects {expected} at {pointer(path) or '/'}, but it is {actual}.")
        return value
    if op == "remove" and not path:
        raise PatchError("The whole world cannot be removed.")
    return _change(value, "remove", path) if op == "remove" else _change(value, "replace", path, operation["value"])


def _key_path(path: Json) -> KeyPath:
    if not (isinstance(path, str) and _POINTER.fullmatch(path)):
        rule = 'Start each key with "/", and within a key write "/" as "~1" and "~" as "~0".'
        raise PatchError(f"{one_line(compact(path), 80)} is not a JSON Pointer. {rule}")
    return split(path)


def _get(value: Json, path: KeyPath) -> Json:
    for depth, key in enumerate(path):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and _INDEX.fullmatch(key) and int(key) < len(value):
            value = value[int(key)]
        else:
            raise PatchError(f"There is no {pointer(path[: depth + 1])}.{_hint(value, key)}")
    return value


def _hint(parent: Json, key: str) -> str:
    if isinstance(parent, dict):
        return did_you_mean(key, parent)
    if isinstance(parent, list):
        return f" That list has a length of {len(parent)}, and its indexes start at 0."
    return " The value before it is not an object or a list."


def _add(value: Json, path: KeyPath, added: Json) -> Json:
    if not path:
        return added
    parent, key = _get(value, path[:-1]), path[-1]
    if isinstance(parent, list) and key == "-":
        key = str(len(parent))
    fits_list = isinstance(parent, list) and _INDEX.fullmatch(key) and int(key) <= len(parent)
    if not (fits_list or isinstance(parent, dict)):
        raise PatchError(f"Nothing can be added at {pointer(path)}.{_hint(parent, key)}")
    return _change(value, "add", (*path[:-1], key), added)


def _change(value: Json, op: Literal["add", "remove", "replace"], path: KeyPath, new: Json = ABSENT) -> Json:
    return apply(value, [Change(op, pointer(path), new)])


def _equal(a: Json, b: Json) -> bool:
    """Compare as the RFC does: 1 equals 1.0, but not true."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_equal, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)
