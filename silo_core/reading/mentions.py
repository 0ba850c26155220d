"""A value's place in an answer, and what the answer does with it."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import Generic, TypeVar

Value = TypeVar("Value", bound=Hashable)

MOST_MENTIONS = 5000
_WINDOW = 200
_NEAR = 48
_ABBREVIATIONS = (
    "vs",
    r"e\.g",
    r"i\.e",
    "approx",
    "mr",
    "mrs",
    r"(?<!\d )ms",
    "mx",
    "dr",
    "prof",
    "dept",
    "acct",
    "ref",
)
_SENTENCE_END = re.compile(
    r"(?=[.!?])" + "".join(rf"(?<!\b{short})" for short in _ABBREVIATIONS) + r"(?<!\.)[.!?][\"')]?(?= |$)|\n"
)
_CLAUSE_END = re.compile(
    r"[;:()]|,(?!\d)| - |\b(?:but|and|so|because|since|however|although|though|while|whereas|therefore|leaving)\b"
)
_INTERJECTION = re.compile(r", (?:however|in fact|actually|of course|sadly|unfortunately|honestly|though|i repeat),")


def words(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that is laid out over several lines. Unlike in `re.VERBOSE`, spaces within a line count."""
    return re.compile(re.sub(r"\s*\n\s*", "", pattern))


class Doubt(Enum):
    """Why a mention asserts nothing. The value completes the sentence "it is …"."""

    DENIED = "denied"
    BOUND = "only a bound or a comparison"
    HEDGED = "hedged"
    ALTERNATIVE = "one of several candidates"
    QUESTION = "only asked"
    CONDITIONAL = "conditional"
    QUOTED = "someone else's claim"
    UNREAL = "only wished for, asked for or still to come"
    EXAMPLE = "only an example"
    FORMER = "no longer so"
    UNKNOWN = "admittedly not known"
    WITHDRAWN = "withdrawn"
    OPERAND = "only part of a calculation"
    AMBIGUOUS = "ambiguous"


class Role(Enum):
    """The part that a mention plays in the answer."""

    DECLARED = auto()  # "The answer is 4"
    STATED = auto()
    MINOR = auto()  # "one", "no tickets": often no count at all, so it yields to a stated value
    ASIDE = auto()  # "(4 of them)", "within 4 days"
    BASE = auto()  # what the answer was drawn from: "of the 9", "I checked 9"


@dataclass(slots=True)
class Mention(Generic[Value]):
    """One occurrence of a value. The texts around it are in lower case, and of bounded length."""

    value: Value
    start: int
    end: int
    written: str
    role: Role = Role.STATED
    doubt: Doubt | None = None
    before: str = ""
    """Its sentence up to it."""
    clause: str = ""
    """Its clause up to it."""
    after: str = ""
    """The rest of its sentence, with the closing mark."""
    following: str = ""
    """All the text up to the next mention."""

    @property
    def near(self) -> str:
        """The last few words before it."""
        if len(self.before) <= _NEAR:
            return self.before
        return "… " + self.before[-_NEAR:].partition(" ")[2]


class TooManyMentions(Exception):
    """The answer has more than `MOST_MENTIONS` values, so it is not read."""


def in_context(text: str, found: Iterable[Mention[Value]]) -> list[Mention[Value]]:
    """Return the mentions, which must be in order, with the text around each filled in."""
    mentions = list(islice(found, MOST_MENTIONS + 1))
    if len(mentions) > MOST_MENTIONS:
        raise TooManyMentions
    for index, mention in enumerate(mentions, 1):
        before = text[max(0, mention.start - _WINDOW) : mention.start].lower()
        mention.before = _INTERJECTION.sub("", _SENTENCE_END.split(before + "\0")[-1][:-1]).lstrip()
        mention.clause = _CLAUSE_END.split(mention.before)[-1].lstrip()
        after = text[mention.end : mention.end + _WINDOW].lower()
        end = _SENTENCE_END.search(after)
        mention.after = after[: end.end()] if end else after
        mention.following = text[mention.end : mentions[index].start if index < len(mentions) else None].lower()
    return mentions


def clause_around(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the words of a clause before and after a span of the text."""
    before = _SENTENCE_END.split(text[max(0, start - _NEAR) : start] + "\0")[-1][:-1]
    after = _SENTENCE_END.split(text[end : end + _NEAR], 1)[0]
    return _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after, 1)[0].rstrip()


def rest_of_clause(mention: Mention[Value]) -> str:
    """Return the mention's clause after it."""
    return _CLAUSE_END.split(mention.after, 1)[0]
