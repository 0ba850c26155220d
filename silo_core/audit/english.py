"""Rough tools for English text: stems, sentences and quotes."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from silo_core.text import words_of

_SENTENCE_END = re.compile(r"(?<=[.!?;])[*\"”’]*\s+|\n\s*(?:[-*•#]|\d+[.)])|\n\s*\n")
_QUOTED = re.compile(
    r"\"([^\"\n]{2,})\"|“([^”\n]{2,})”|`([^`\n]{2,})`|(?<!\w)['‘]((?:[^'’\n]|(?<=\w)['’](?=\w)){2,})['’](?!\w)"
)
_ENGLISH_WORDS = frozenset(words_of("the a to of and is it for on with my her his that please i you what how"))
_FOREIGN_WORDS = frozenset(
    words_of(
        """der die das dieser den dem und nicht mit ein eine einen ist wie nur aber auf zu le les la des une et est pas
        ne dans pour el los las una del que por con para y il di che non um uma het een niet voor"""
    )
)
_ENDING = re.compile(r"(?<=\w{3})(?:ments?|ations?|ances?|ions?|ings?|ied|ies|ed|es|al|[esy])$")
IRREGULAR_PARTICIPLES = {
    "pay": "paid",
    "send": "sent",
    "sell": "sold",
    "buy": "bought",
    "lend": "lent",
    "take": "taken",
}
_VERB_OF = {participle: verb for verb, participle in IRREGULAR_PARTICIPLES.items()}
# These parts of a tool's or an argument's name say nothing of what it is about.
_GENERIC = re.compile(
    r"a|add|all|an|and|as|at|by|check|create|details|do|fetch|find|for|from|get|ids?|in|info|is|list|look|lookup|make"
    r"|mark|new|not|of|on|read|search|set|show|the|to|up|update|view|with"
)
_DESTRUCTIVE = re.compile(r"cancel|void|delete|remove|reject|revoke|archive|refund|deactivate|discard|drop|reverse")


def is_english(text: str) -> bool:
    """Return False if a text, outside its quotes, has more words that show another language than that show English."""
    words = re.findall(r"[^\W\d]+", _QUOTED.sub("", text))
    foreign = sum(word.lower() in _FOREIGN_WORDS or not (word.isascii() or word.istitle()) for word in words)
    return foreign <= sum(word.lower() in _ENGLISH_WORDS for word in words)


def stem(word: str) -> str:
    """Return a rough root, the same for `ship` and `shipping`, or for `prescribe` and `prescription`."""
    return re.sub(r"(.)\1$", r"\1", _ENDING.sub("", _VERB_OF.get(word, word)))[:6]


def all_stems(text: str) -> set[str]:
    """Return the stem of every word in a name or a text."""
    return set(map(stem, words_of(text)))


def stems_of(text: str) -> set[str]:
    """Return the stems of the words in a name or a text, except those that any tool might have."""
    return set(_stems_of(text))


@lru_cache(maxsize=1024)
def _stems_of(text: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in words_of(text) if not _GENERIC.fullmatch(word))


def sentences_of(text: str) -> list[str]:
    return [" ".join(part.lower().split()) for part in _SENTENCE_END.split(text) if part.strip()]


def paragraphs_of(text: str) -> list[str]:
    """Split a text at blank lines and list items. An indented item belongs to the one above."""
    return re.split(r"\n(?=\W*\d+\.| ?[-*#]|\n)", text)


def quotes_in(text: str) -> list[str]:
    """Return what a text puts in quotation marks, without a full stop or comma at the end."""
    return ["".join(groups).strip().rstrip(".,") for groups in _QUOTED.findall(text)]


def spells(text: str, phrase: str) -> bool:
    """Return True if `text` holds the words of `phrase` in a row, whatever their case and punctuation."""
    wanted, words = (" ".join(re.findall(r"\w+", one.casefold())) for one in (phrase, text))
    return bool(wanted) and f" {wanted} " in f" {words} "


def is_near(one: str, other: str) -> bool:
    """Return True if two texts differ by no more than a slip of the pen."""
    return SequenceMatcher(None, one.lower(), other.lower()).ratio() >= 0.85


def is_destructive(tool: str) -> bool:
    return any(map(_DESTRUCTIVE.fullmatch, words_of(tool)))
