"""Show two different texts so that a reader can see where they differ."""

import json
import unicodedata
from difflib import SequenceMatcher

from silo_core.redaction import redact
from silo_core.text import one_line

_CONTEXT = 30
_SIMILAR_SCRIPTS = {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "DIGIT"}
_PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02b9\u02bb\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u2044\u2215", "/")
    | {"\u00d7": "x", "\u2236": ":", "\u2217": "*", "\u2223": "|", "\u0131": "i", "\u0251": "a", "\u0261": "g"}
)
# Characters that draw nothing, though Unicode counts them as marks, letters or symbols.
_BLANKS = {chr(code) for code in (0x34F, 0x115F, 0x1160, 0x2800, *range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0))}


def shown(text: str, limit: int) -> str:
    """Return `text` on one line, cut to `limit`. API keys are masked first, since a cut one would not be recognised."""
    return one_line(redact(text), limit)


def contrast(a: str, b: str, limit: int) -> tuple[str, str]:
    """Return both texts as `shown` does, unless that would hide their difference.

    If they differ past the limit, their common start is left out. If they look alike, the characters that differ are
    written as escapes.
    """
    a, b = redact(a), redact(b)
    if a == b:
        return one_line(a, limit), one_line(b, limit)
    is_cut = max(len(a), len(b)) > limit
    if is_cut and (common := common_length(a, b)) >= limit - 1:
        a, b = (f"…{text[common - _CONTEXT :]}" for text in (a, b))
        is_cut = max(len(a), len(b)) > limit
    (a, a_end), (b, b_end) = ((text, "") if len(text) <= limit else (text[: limit - 1], "…") for text in (a, b))
    if not (a.isascii() and b.isascii()) and _look_alike(a, b, is_cut):
        spans = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
        a = "".join(a[start:stop] if op == "equal" else _escaped(a[start:stop]) for op, start, stop, _, _ in spans)
        b = "".join(b[start:stop] if op == "equal" else _escaped(b[start:stop]) for op, _, _, start, stop in spans)
    return one_line(a + a_end), one_line(b + b_end)


def common_length(a: str, b: str) -> int:
    """Return the number of characters that both texts start with."""
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _look_alike(a: str, b: str, is_cut: bool) -> bool:
    a, b = _appearance(a), _appearance(b)
    if len(a) != len(b) and not is_cut:
        return False
    # Many letters have a twin in another script, such as the Latin and the Cyrillic "a".
    return all(x == y or _may_be_twins(x, y) for x, y in zip(a, b, strict=False))


def _appearance(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace('\\"', '"')).translate(_PLAIN_PUNCTUATION)
    return "".join(char for char in text if char not in _BLANKS and unicodedata.category(char) not in ("Cf", "Co"))


def _may_be_twins(x: str, y: str) -> bool:
    scripts = {unicodedata.name(char, "").partition(" ")[0] for char in (x, y)}
    return x.isalnum() and y.isalnum() and len(scripts & _SIMILAR_SCRIPTS) == 2 and not (x + y).isascii()


def _escaped(text: str) -> str:
    return "".join(char if char.isascii() else json.dumps(char)[1:-1] for char in text)
