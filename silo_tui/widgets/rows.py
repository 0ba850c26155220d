"""The rows of a list. They can be built lazily, so that only those on screen cost anything."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from rich.text import Text

from silo_core.jsondata.values import Json, pretty
from silo_tui.text import Part, json_line, line
from silo_tui.wrapping import wrap

T = TypeVar("T")
FindRow = Callable[[Hashable], int | None]
"""Returns the position of a key's row among some lazy rows, or None."""


class FileLine(NamedTuple):
    file: str
    line: int | None = None


@dataclass(slots=True)
class Row:
    text: Text
    right: Text | None = None
    target: object = None
    """What Enter leads to."""
    key: Hashable = None
    """Finds the same row again after a refresh."""
    place: FileLine | None = None
    copy: str | Callable[[], str] | None = None
    selectable: bool = True

    @property
    def identity(self) -> Hashable:
        """The key or, without one, the content. What is copied is preferred, since it has no line number."""
        return self.key or (self.copy if isinstance(self.copy, str) else self.text.plain)


class Rows:
    def __init__(self, width: int = 80) -> None:
        self.width = max(width, 12)
        self._starts: list[int] = []
        self._parts: list[tuple[Sequence[Any], Callable[[Any], Row] | None]] = []
        self._length = 0
        self._keys: dict[Hashable, int] = {}
        self._finders: list[tuple[int, FindRow]] = []

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Row:
        part = bisect_right(self._starts, index) - 1
        items, make = self._parts[part]
        item = items[index - self._starts[part]]
        return make(item) if make else item

    def index_of(self, key: Hashable) -> int | None:
        if key is None or key in self._keys:
            return self._keys.get(key)
        return next((start + at for start, find in self._finders if (at := find(key)) is not None), None)

    def add(self, row: Row) -> None:
        if row.key is not None:
            self._keys.setdefault(row.key, self._length)
        self.lazily([row], None)

    def lazily(self, items: Sequence[T], make: Callable[[T], Row] | None, find: FindRow | None = None) -> None:
        """Add a row for each item, built by `make` when it is read. With None, the items are rows already."""
        if items:
            if find:
                self._finders.append((self._length, find))
            self._starts.append(self._length)
            self._parts.append((items, make))
            self._length += len(items)

    def extend(self, other: "Rows") -> None:
        """Add rows that were built earlier."""
        self.lazily(range(len(other)), other.__getitem__, other.index_of)

    def unselectable(self, *parts: Part) -> None:
        """Add a line that the cursor skips."""
        self.add(Row(line(*parts), selectable=False))

    def gap(self) -> None:
        if self._length:
            self.unselectable()

    def heading(self, title: str, *rest: Text | str) -> None:
        self.gap()
        self.add(Row(line((title, "bold"), *rest)))

    def prose(
        self, text: str, style: str = "", indent: int = 0, *, selectable: bool = True, place: FileLine | None = None
    ) -> None:
        """Add text, wrapped to the width."""

        def make(words: str) -> Row:
            return Row(line(" " * indent, (words, style)), place=place, copy=text, selectable=selectable)

        self.lazily(wrap(text, self.width - indent), make)

    def facts(self, facts: Mapping[str, str], indent: int, place: FileLine | None = None) -> None:
        """Add each fact that is not empty after its label, wrapped and starting at column `indent`."""
        for label, fact in facts.items():
            for number, words in enumerate(wrap(fact, self.width - indent) if fact else ()):
                self.add(Row(line((f"{'' if number else label:<{indent}}", "bold"), words), place=place, copy=fact))

    def hint(self, text: str) -> None:
        self.prose(text, "muted", selectable=False)

    def json(self, value: Json, indent: int = 2) -> None:
        source, width = pretty(value).decode().rstrip(), self.width - indent
        pieces: list[tuple[str, int, int]] = []
        for text in source.split("\n"):
            # A long line is highlighted whole and then cut, so that its pieces keep their colours.
            start = 0
            while start < len(text):
                stop = start + width
                if stop < len(text):
                    stop = text.rfind(" ", start + width // 2, stop) + 1 or stop
                pieces.append((text, start, stop))
                start = stop

        def make(piece: tuple[str, int, int]) -> Row:
            text, start, stop = piece
            shown = json_line(text)[start:stop] if len(text) < 2000 else line(text[start:stop])
            return Row(line(" " * indent, shown), copy=source)

        self.lazily(pieces, make)


def position(items: Sequence[T], item: object) -> int | None:
    """Return the index of an item, or None if it is absent."""
    try:
        return items.index(item)
    except ValueError:
        return None
