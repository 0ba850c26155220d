"""Picks the one value that an answer asserts, or says why there is none."""

import re
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple

from silo_core.reading.admissions import admits_ignorance
from silo_core.reading.mentions import Doubt, Mention, Role, Value
from silo_core.reading.stance import is_flatly_denied
from silo_core.text import one_line

_OPEN = (Doubt.HEDGED, Doubt.ALTERNATIVE, Doubt.CONDITIONAL, Doubt.QUESTION, Doubt.AMBIGUOUS)
_RESTATED = re.compile(r"(?:(?:it|that|there) ?(?:is|are|'s) (?:\w+ )?)?")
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
        return Reading(None, f"several {noun}s: {_listed(chosen)}")
    answer = chosen[-1]
    for other in mentions:
        is_later = other.start > answer.start
        if other.value == answer.value:
            if is_later and (other.doubt is Doubt.ALTERNATIVE or (other.doubt and is_flatly_denied(other))):
                return _doubted(other)
        elif other.doubt in _OPEN and other.role not in (Role.ASIDE, Role.BASE):
            if is_later or (answer.role is not Role.DECLARED and other.doubt is not Doubt.QUESTION):
                return Reading(None, f"several candidates: {_listed([answer, other])}")
        elif is_later and not other.doubt and other.role is Role.STATED and _is_rival(other):
            return Reading(None, f"several {noun}s: {_listed([answer, other])}")
    # Of a value that is said twice, either saying may stand.
    if admits_ignorance(text, answer, noun) and admits_ignorance(text, chosen[0], noun):
        answer.doubt = Doubt.UNKNOWN
        return _doubted(answer)
    return Reading(answer.value)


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


def _is_rival(mention: Mention[Value]) -> bool:
    """Return True if the mention is offered as an answer by itself, as in "It is 13."."""
    return bool(_RESTATED.fullmatch(mention.before)) and not mention.after.strip(" .!;\n")


def _doubted(mention: Mention[Value]) -> Reading[Value]:
    assert mention.doubt
    return Reading(None, f"{_listed([mention])}, but it is {mention.doubt.value}")


def _listed(mentions: Sequence[Mention[Value]]) -> str:
    written = list({mention.value: mention.written for mention in mentions}.values())
    return ", ".join(f"“{one_line(one, 40)}”" for one in written[:8]) + (", …" if len(written) > 8 else "")
