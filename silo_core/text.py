"""Wording and text handling that both shells share."""

import re

# Controls, lone surrogates, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code == 9:
        return "    "
    return chr(0x2400 + code) if code < 0x20 else f"\\u{code:04x}"


def visible(text: str) -> str:
    """Text that cannot command the terminal. Line breaks stay."""
    return _UNSAFE.sub(_picture, text)


def one_line(text: str, limit: int | None = None) -> str:
    """`visible` text on a single line of at most `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return visible(text).replace("\n", "↵")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def words_of(name: str) -> list[str]:
    """In lower case, from a name in any style: `assigneeId` and `assignee_id` give the same."""
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())
