"""Splits a tool's docstring into its arguments' descriptions and everything else.

Docstring parsers keep only the sections that they know. This takes out only the lines that describe an argument,
in Google, NumPy, reST or Epydoc style, so text that it does not understand still reaches the agent.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

_HEADING = re.compile(r"(?:(?:Keyword|Other) )?(?:Args|Arguments|Parameters|Params)(:?)", re.IGNORECASE)
_UNDERLINE = re.compile(r"-{3,}|={3,}")
_NAMES = r"(?:[-*] )?(?P<names>[*`\\]*\w+[*`]*(?:, *\w+)*)"
_GOOGLE_ENTRY = re.compile(_NAMES + r" *(?:\(.*?\))? *:(?P<text>.*)")
_NUMPY_ENTRY = re.compile(_NAMES + r"(?: +:.*|:(?P<text>.*))?")
_FIELD = re.compile(
    r"[:@](?:(?P<type>type)|param|parameter|arg|argument|key|keyword) +(?:[^:]* )?(?P<names>[*\\]*\w+) *:(?P<text>.*)"
)


@dataclass(frozen=True)
class Docstring:
    """A tool's docstring, split.

    Attributes:
        description: All of the text, in order, except what describes a parameter.
        notes: Each parameter's description, by its name.
        unmatched: The name and first line of each entry that names no parameter. These stay in `description`.
    """

    description: str
    notes: dict[str, str]
    unmatched: dict[str, str]


class _Entry(NamedTuple):
    names: list[str]
    text: str
    lines: range


def split_docstring(text: str, parameters: Mapping[str, str]) -> Docstring:
    """Split a dedented docstring. `parameters` maps each name that an entry may use to the parameter's own name."""
    lines = text.split("\n")
    notes: dict[str, str] = {}
    unmatched: dict[str, str] = {}
    taken: set[int] = set()
    for heading, end, entries in _sections(lines):
        for entry in entries:
            unknown = [name for name in entry.names if name not in parameters]
            for name in unknown:
                unmatched.setdefault(name, lines[entry.lines.start].strip())
            for name in (parameters[name] for name in entry.names if name in parameters):
                notes[name] = " ".join(f"{notes.get(name, '')} {entry.text}".split())
            if not unknown:
                taken.update(entry.lines)
        if entries and all(index in taken or not lines[index].strip() for index in range(heading.stop, end)):
            taken.update(heading)
    kept: list[str] = []
    for index, line in enumerate(lines):
        doubles_a_gap = not line.strip() and index - 1 in taken and not (kept and kept[-1].strip())
        if index not in taken and not doubles_a_gap:
            kept.append(line)
    return Docstring("\n".join(kept).strip(), notes, unmatched)


def _sections(lines: list[str]) -> Iterator[tuple[range, int, list[_Entry]]]:
    """Yield each section of parameters: its heading's lines, the line that its entries end before, and its entries."""
    index = 0
    while index < len(lines):
        line, end = lines[index].strip(), index + 1
        heading = _HEADING.fullmatch(line)
        if field := _FIELD.fullmatch(line):
            entry = _entry(lines, index, field)
            end = entry.lines.stop
            yield range(index, index), end, [entry._replace(text="") if field["type"] else entry]
        elif heading and _is_underlined(lines, index):
            entries = list(_numpy_entries(lines, index + 2))
            end = entries[-1].lines.stop if entries else index + 2
            yield range(index, index + 2), end, entries
        elif heading and heading[1]:
            entries = list(_google_entries(lines, index))
            end = entries[-1].lines.stop if entries else index + 1
            yield range(index, index + 1), end, entries
        index = end


def _google_entries(lines: list[str], heading: int) -> Iterator[_Entry]:
    index, end = heading + 1, _block_end(lines, heading)
    if end == index:  # Nothing is indented, so the entries run to a blank line or the next heading.
        while end < len(lines) and lines[end].strip() and not re.fullmatch(r"[A-Z][A-Za-z ]+:", lines[end].strip()):
            end = _block_end(lines, end)
    while index < end:
        if match := _GOOGLE_ENTRY.fullmatch(lines[index].strip()):
            entry = _entry(lines, index, match)
            yield entry
            index = entry.lines.stop
        else:
            index += 1


def _numpy_entries(lines: list[str], index: int) -> Iterator[_Entry]:
    while index < len(lines) and not _is_underlined(lines, index):
        line, end = lines[index].strip(), index + 1
        if match := _NUMPY_ENTRY.fullmatch(line):
            entry = _entry(lines, index, match)
            end = entry.lines.stop
            # Prose has the same indent as an entry, so an entry is known by its " :" or its indented text.
            if end > index + 1:
                yield entry._replace(text=" ".join(lines[index + 1 : end]))
            elif " :" in line:
                yield entry
        index = end


def _entry(lines: list[str], index: int, match: re.Match[str]) -> _Entry:
    end = _block_end(lines, index)
    text = " ".join([match["text"] or "", *lines[index + 1 : end]])
    return _Entry(re.findall(r"\w+", match["names"]), text, range(index, end))


def _block_end(lines: list[str], start: int) -> int:
    """Return the index after the last line that is indented under `lines[start]`."""
    end = start + 1
    for index in range(start + 1, len(lines)):
        if lines[index].strip():
            if _indent(lines[index]) <= _indent(lines[start]):
                break
            end = index + 1
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_underlined(lines: list[str], index: int) -> bool:
    return index + 1 < len(lines) and bool(_UNDERLINE.fullmatch(lines[index + 1].strip()))
