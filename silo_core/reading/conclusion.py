"""Picks the one value that an answer asserts, or says why there is none."""

import re
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple

from silo_core.reading.admissions import admits_ignorance
from silo_core.reading.frames import is_offered
from silo_core.reading.mentions import Doubt, Mention, Role, Value, rest_of_clause, words
from silo_core.reading.stance import is_flatly_denied
from silo_core.text import one_line

_OPEN = (Doubt.HEDGED, Doubt.ALTERNATIVE, Doubt.CONDITIONAL, Doubt.QUESTION, Doubt.AMBIGUOUS)
_RESTATED = re.compile(r"(?:(?:it|that|there) ?(?:is|are|'s) (?:\w+ )?)?")
_FINAL = words(r"""\b(?:(?<!do )so(?! far)|therefore|thus|hence|means|leav(?:es|ing)|left|remain\w*
    |net(?! \d\d\b)|total\w*|altogether
    |mak(?:es|ing)|giv(?:es|ing)|bring(?:s|ing)|(?:comes?|came) to|works out|subtract\w*|deduct\w*|round\w*|in the end
    |ends? up|final(?:ly)?|ultimately|instead(?! of)|now|however|but|(?:al)?though|update|overruled|then|owes?)\b""")
_EXCEPTED = re.compile(r"\b(?:except(?: for)?|other than) (?:\w+ )?$")
_DOUBLE_NEGATIVE = re.compile(r"(?:\b(?:nothing|no one|nobody)\b.* (?:than|beats)|(?:n't|\bnot) .*until) $")
_PAUSE = re.compile(r"[.,;:\n]")


class Reading(NamedTuple, Generic[Value]):
    value: Value | None
    problem: str = ""
    """Why there is no value, as words that can follow "got"."""


def conclude(
    text: str,
    mentions: Sequence[Mention[Value]],
    noun: str,
    headline: Callable[[list[Mention[Value]]], list[Mention[Value]]] = list,
) -> Reading[Value]:
    """Return the value that the mentions assert.

    Args:
        text: The prose in which they were found.
        mentions: The mentions, with their stance marked.
        noun: What they are, in the singular.
        headline: Given stated mentions with different values, returns those that the others only support.
    """
    if not mentions:
        return Reading(None, f"no {noun}")
    chosen = _candidates(mentions, headline)
    if not chosen:
        doubted = next((mention for mention in mentions if mention.doubt), None)
        return _doubted(doubted) if doubted else Reading(None, f"{_listed(mentions)} only in passing")
    if len({mention.value for mention in chosen}) > 1:
        return several(noun, chosen)
    answer = chosen[-1]
    for other in mentions:
        is_later = other.start > answer.start
        if other.value == answer.value:
            if is_later and (other.doubt is Doubt.ALTERNATIVE or (other.doubt and is_flatly_denied(other))):
                return _doubted(other)
        elif other.doubt in _OPEN and other.role not in (Role.ASIDE, Role.BASE):
            if is_later or (answer.role is not Role.DECLARED and other.doubt is not Doubt.QUESTION):
                return Reading(None, f"several candidates: {_listed([answer, other])}")
        elif is_later and is_rival(answer, other):
            return several(noun, [answer, other])
    # Of a value that is said twice, either saying may stand.
    if admits_ignorance(text, answer, noun) and admits_ignorance(text, chosen[0], noun):
        answer.doubt = Doubt.UNKNOWN
        return _doubted(answer)
    return Reading(answer.value)


def several(noun: str, mentions: Sequence[Mention[Value]]) -> Reading[Value]:
    """Return the reading of an answer that gives all these values."""
    return Reading(None, f"several {noun}s: {_listed(mentions)}")


def sounds_final(answer: Mention[Value], later: Mention[Value]) -> bool:
    """Return True if the words that lead to a later value draw a conclusion, as "which leaves" does."""
    return bool(_FINAL.search(later.before[-(later.start - answer.end) :] + " " + rest_of_clause(later)))


def is_dismissed(mention: Mention[Value]) -> bool:
    """Return True if the answer itself rules the value out as its conclusion."""
    ruled_out = (Doubt.WITHDRAWN, Doubt.QUOTED, Doubt.FORMER, Doubt.EXAMPLE)
    if _EXCEPTED.search(mention.near):
        return False
    if mention.near.endswith("rather than "):
        return True
    return bool(mention.doubt) and (mention.doubt in ruled_out or is_flatly_denied(mention) or is_offered(mention))


def _candidates(
    mentions: Sequence[Mention[Value]], headline: Callable[[list[Mention[Value]]], list[Mention[Value]]]
) -> list[Mention[Value]]:
    """Return the asserted mentions of the most prominent role."""
    asserted = {role: [one for one in mentions if one.role is role and not one.doubt] for role in Role}
    if declared := asserted[Role.DECLARED]:
        return declared
    if any(one.role is Role.DECLARED and one.doubt in (Doubt.BOUND, *_OPEN) for one in mentions):
        return []
    if stated := asserted[Role.STATED]:
        return headline(stated) or stated if len({one.value for one in stated}) > 1 else stated
    minor, passing = asserted[Role.MINOR], asserted[Role.ASIDE] + asserted[Role.BASE]
    if minor and (
        not asserted[Role.ASIDE] or not _PAUSE.search(minor[-1].following.rstrip(".")) or minor[0].written[0].isdigit()
    ):
        return minor
    # What is said in passing is the answer only if nothing else could be.
    values = {one.value for one in mentions if one.role is not Role.MINOR}
    is_alone = len(values) == 1 and not any(", but" in one.after or one.doubt for one in mentions)
    return passing if is_alone else []


def is_rival(answer: Mention[Value], later: Mention[Value]) -> bool:
    """Return True if a later value is drawn as a conclusion, or offered by itself, as in "It is 13."."""
    if later.doubt:
        return bool(_DOUBLE_NEGATIVE.search(later.clause))  # "Nothing beats B" asserts B.
    is_alone = later.role is Role.STATED and _RESTATED.fullmatch(later.before) and not later.after.strip(" .!;\n")
    return later.role is not Role.MINOR and bool(is_alone or sounds_final(answer, later))


def _doubted(mention: Mention[Value]) -> Reading[Value]:
    assert mention.doubt
    return Reading(None, f"{_listed([mention])}, but it is {mention.doubt.value}")


def _listed(mentions: Sequence[Mention[Value]]) -> str:
    written = list({mention.value: mention.written for mention in mentions}.values())
    return ", ".join(f"“{one_line(one, 40)}”" for one in written[:8]) + (", …" if len(written) > 8 else "")
