"""Reading an author's source, without running it."""

import ast
from pathlib import Path


def read_source(file: str) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def source_line(file: str | None, number: int | None) -> str:
    lines = read_source(file).split("\n") if file else []
    return lines[number - 1].strip() if number and number <= len(lines) else ""


def definition_end(source: str, first: int) -> int | None:
    """The last line of the top-level statement that starts at or before line `first`, decorators included."""
    try:
        ends = (statement.end_lineno or 0 for statement in ast.parse(source).body)
    except (SyntaxError, ValueError):
        return None
    return next((end for end in ends if end >= first), None)
