"""The difference between two worlds, arranged by collection, row and field."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import ABSENT, Json, KeyPath, children, compact, lookup, pointer, split
from silo_core.store.recording import Recording
from silo_core.views.filtering import has_words

_TITLE_FIELDS = ("name", "title", "subject", "label", "summary", "description", "action", "email", "status")


class Line(NamedTuple):
    """One line of an outline."""

    kind: Literal["collection", "row", "field"]
    depth: int
    label: str
    key_path: KeyPath
    change: Change | None = None
    """A row's line has a change only if the whole row was added or removed."""
    title: str = ""

    def matches(self, words: str) -> bool:
        """Return True if each of `words` occurs in the line's path, title or values, ignoring case."""
        values = (self.change.before, self.change.value) if self.change and self.kind == "field" else ()
        return has_words(words, *self.key_path, self.title, *(compact(one) for one in values if one is not ABSENT))


def row_title(row: Json) -> str:
    """Return a readable title for a row, such as its name or subject, or "" if it has none."""
    if not isinstance(row, dict):
        return ""
    for name in _TITLE_FIELDS:
        value = row.get(name)
        if isinstance(value, dict):  # Such as a first and a last name.
            value = " ".join(part for part in value.values() if isinstance(part, str))
        if isinstance(value, str) and value:
            return value
    return next((value for value in row.values() if isinstance(value, str) and " " in value), "")


RowCache = dict[KeyPath, tuple[Json, Json, list[Line]]]
"""Caches (row before, row after, lines) by path. Most rows are the same objects from one step to the next."""


def outline(before: Json, after: Json, bookkeeping: Paths | None = None, cache: RowCache | None = None) -> list[Line]:
    """Return the diff of two worlds as lines. Bookkeeping collections come last, without the fields of their rows."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return _lines(diff(before, after), after)
    main_lines, bookkeeping_lines = list[Line](), list[Line]()
    for name in {**before, **after}:
        old, new = before.get(name, ABSENT), after.get(name, ABSENT)
        if old is not new and isinstance(old, dict) and isinstance(new, dict):
            lines = _keyed_lines(name, old, new, after, {} if cache is None else cache)
        else:
            lines = _lines(diff(old, new, pointer([name])), after)
        if bookkeeping and bookkeeping.cover((name,)):
            bookkeeping_lines += [line for line in lines if len(line.key_path) < 3]
        else:
            main_lines += lines
    return main_lines + bookkeeping_lines


def start_outline(recording: Recording, bookkeeping: Paths | None = None, cache: RowCache | None = None) -> list[Line]:
    """Return what the start of a recording's task changed in the base world."""
    start = recording.world(0)
    assert recording.initial is not None
    return outline(recording.initial.value, start, bookkeeping, cache)


def _keyed_lines(name: str, old: dict[str, Json], new: dict[str, Json], after: Json, cache: RowCache) -> list[Line]:
    lines: list[Line] = []
    for key in {**old, **new}:
        was, now = old.get(key, ABSENT), new.get(key, ABSENT)
        if was is not now:
            cached = cache.get((name, key))
            if cached is None or cached[0] is not was or cached[1] is not now:
                cached = cache[name, key] = was, now, _lines(diff(was, now, pointer([name, key])), after)[1:]
            lines += cached[2]
    return [Line("collection", 0, name, (name,)), *lines] if lines else []


def _lines(changes: list[Change], after: Json) -> list[Line]:
    lines: list[Line] = []
    for top, grouped in groupby(((split(change.path), change) for change in changes), key=lambda pair: pair[0][:1]):
        located = list(grouped)
        if len(located[0][0]) < 2:
            lines += [Line("field", 0, "".join(top) or "world", key_path, change) for key_path, change in located]
            continue
        lines.append(Line("collection", 0, top[0], top))
        in_list = isinstance(lookup(after, top), list)
        for at, row_changes in groupby(located, key=lambda pair: pair[0][:2]):
            lines += _row_lines(f"[{at[1]}]" if in_list else at[1], lookup(after, at), list(row_changes), after)
    return lines


def _row_lines(name: str, row: Json, changes: list[tuple[KeyPath, Change]], world: Json) -> Iterator[Line]:
    has_heading = False
    for key_path, change in changes:
        whole = change.value if change.op == "add" else change.before
        if len(key_path) > 2:
            if not has_heading:
                has_heading = True
                yield Line("row", 1, name, key_path[:2], title=row_title(row))
            yield Line("field", 2, field_name(world, key_path, 2), key_path, change, row_title(row))
        elif change.op == "replace" or not isinstance(whole, dict):
            yield Line("field", 1, name, key_path, change)
        else:
            title = row_title(whole)
            yield Line("row", 1, name, key_path, change, title)
            for key, value in children(change.value):
                yield Line("field", 2, key, (*key_path, key), Change("add", change.path + pointer([key]), value), title)


def field_name(world: Json, key_path: KeyPath, start: int = 0) -> str:
    """Format `key_path[start:]` as an expression, such as `items[2].price`."""
    parent, parts = lookup(world, key_path[:start]), []
    for key in key_path[start:]:
        parts.append(f"[{key}]" if isinstance(parent, list) else f".{key}")
        parent = lookup(parent, [key])
    return "".join(parts).removeprefix(".")


def common_prefix_length(a: Sequence[object], b: Sequence[object]) -> int:
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def changed_part(before: str, after: str, context: int = 12) -> tuple[str, str, str, str]:
    """Split two strings into (common prefix, old part, new part, common suffix).

    The prefix and suffix are cut to `context` characters.
    """
    start = common_prefix_length(before, after)
    end = common_prefix_length(before[start:][::-1], after[start:][::-1])
    head, tail = before[:start], before[len(before) - end :]
    return (
        head if len(head) <= context else "…" + head[-context:],
        before[start : len(before) - end],
        after[start : len(after) - end],
        tail if len(tail) <= context else tail[:context] + "…",
    )
