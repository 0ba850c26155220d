"""Read users' source files without running them."""

import os
from functools import lru_cache
from pathlib import Path

from silo_core.project.syntax import parse_python


def read_source(file: str) -> str:
    """Return a file's text, or "" if it cannot be read."""
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def source_line(file: str | None, number: int | None) -> str:
    """Return a line of a file, stripped, or "" if there is no such line. Lines are numbered from 1."""
    if not (file and number):
        return ""
    try:
        stat = os.stat(file)
    except OSError:
        return ""
    lines = _lines(file, (stat.st_ctime_ns, stat.st_size, stat.st_ino))
    return lines[number - 1].strip() if number <= len(lines) else ""


@lru_cache(maxsize=2)
def _lines(file: str, stamp: object) -> list[str]:
    """Return a file's lines. They are cached, since one file of many tasks can have many problems."""
    return read_source(file).split("\n")


def definition_end(source: str, first: int) -> int | None:
    """Return the last line of the top-level statement at line `first`, which may be a decorator's line."""
    try:
        ends = (statement.end_lineno or 0 for statement in parse_python(source).body)
    except (SyntaxError, ValueError):
        return None
    return next((end for end in ends if end >= first), None)
