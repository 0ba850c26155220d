"""Breaking text into lines that fit a width."""

import re
from collections.abc import Iterator
from itertools import islice

from rich.cells import chop_cells

from silo_core.text import visible

_BLOCK_START = re.compile(r"\s*(?:[-*+] |\d+[.)] |[#>|<]|```|$)")
_FULL_LINE = range(60, 121)  # The lengths at which an editor breaks a line.


def wrap(text: str, width: int) -> list[str]:
    return list(_wrapped(text, width))


def unwrapped(markdown: str) -> str:
    """Join the lines that were broken only to fit an editor. Lists, headings, tables and code keep their breaks."""
    parts, is_code, may_go_on = [], False, False
    for text in markdown.splitlines():
        parts.append(f" {text.strip()}" if may_go_on and not _BLOCK_START.match(text) else f"\n{text}")
        is_code ^= text.lstrip().startswith("```")
        is_prose = not (is_code or text.lstrip().startswith(("#", "|")) or text.endswith("  "))
        may_go_on = is_prose and len(text) in _FULL_LINE
    return "".join(parts)[1:]


def preview(text: str, width: int, limit: int) -> tuple[list[str], bool]:
    """Return the first `limit` wrapped lines that are not blank, and whether there is more."""
    start = text[: 4 * width * limit]
    lines = list(islice(filter(None, _wrapped(start, width)), limit + 1))
    return lines[:limit] or [""], len(lines) > limit or len(start) < len(text)


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Yield lines of at most `width` cells. `textwrap` is several times slower, and counts characters, not cells."""
    width = max(width, 8)
    for paragraph in visible(text).split("\n"):
        paragraph, start = paragraph.rstrip(), 0
        if not paragraph:
            yield ""
        while start < len(paragraph):
            piece = paragraph[start : start + width]
            stop = start + len(piece if piece.isascii() else chop_cells(piece, width)[0] or piece)
            space = paragraph.rfind(" ", start, stop + 1)
            if stop < len(paragraph) and space > start and not paragraph[start:space].isspace():
                stop = space
            yield paragraph[start:stop].rstrip()
            start = stop
            while paragraph[start : start + 1] == " ":
                start += 1
