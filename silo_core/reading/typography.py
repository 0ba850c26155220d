"""Replaces typographic characters with those on a keyboard."""

import re
import unicodedata

_GROUPS = {
    "'": "‘’‚‛ʼ′´",
    '"': "“”„‟″«»",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u2043\ufe58\ufe63",
    " ": "\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))),
    "": "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2067\u2068\u2069\ufe0f\ufeff",
    "\n": "\u2028\u2029",
    "/": "\u2044\u2215",
    ".": "。",
    "...": "…",
}
_FULL_WIDTH = [*range(0xFF01, 0xFF5F), *range(0xFFE0, 0xFFE7)]
_LIGATURES = range(0xFB00, 0xFB05)
_PLAIN = {ord(character): plain for plain, group in _GROUPS.items() for character in group} | {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (*_FULL_WIDTH, *_LIGATURES)
}
_ESCAPED = {code: re.escape(plain) for code, plain in _PLAIN.items()}
# Normalising sorts a run of accents in quadratic time, so only short runs are composed.
_ACCENTED = re.compile("[^\u0300-\u036f][\u0300-\u036f]{1,3}")


def plain_characters(text: str) -> str:
    """Return the text with straight quotes, hyphens for dashes, ordinary spaces and no invisible characters."""
    return text if text.isascii() else _composed(text.translate(_PLAIN))


def plain_pattern(pattern: str) -> str:
    """Return a regular expression that matches in `plain_characters(text)` what this one matches in `text`."""
    return _composed(
        re.sub(r"(?s)\\([^\0-\x7f])|(\\.)", lambda match: match[1] or match[2], pattern).translate(_ESCAPED)
    )


def _composed(text: str) -> str:
    return _ACCENTED.sub(lambda match: unicodedata.normalize("NFC", match[0]), text)
