"""Picks the result from among several numbers, and checks that each of the others is accounted for."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import permutations

from silo_core.reading.conclusion import is_dismissed, sounds_final
from silo_core.reading.mentions import Doubt, Mention, Role, rest_of_clause, words
from silo_core.reading.working import MONEY, PERIOD, UNIT_PRICE, is_detail, is_measure

Numbers = Sequence[Mention[Decimal]]

_EQUALS = re.compile(r"(?:[=≈]|\b(?:equals|makes|gives)) ?$")
_SUMS_UP = words(r"""\b(?:total\w*|sum|result|altogether|overall|in all|combined|together|so|therefore|thus|hence
    |leav\w+
    |mak\w+|giv\w+|remain\w*|left|net|(?:comes?|came|adds? up) to|amount due)\b""")
_OUTCOME = words(r"""\b(?:average|mean|owes?|due|get|pay|needs?|saves?|difference|profit|short|remain\w*|left|free
    |available|(?:cheap|low|high|larg|small|bigg)est|(?<!opening )(?<!starting )balance)\b""")
_JUSTIFIES = re.compile(r"\b(?:because|since|indeed|as a check)\b")
_GLOSS = re.compile(r"\((?:about|approx|around|roughly|~|up|down|from|was|previous|original)[^()]*$")
_BREAKDOWN = re.compile(r"[^\d.\n]{0,60}(?::| - |\n+- )")
_IN_BRACKETS = re.compile(r"\([^()]*$")
_NEW_SENTENCE = re.compile(r"[.!?;] |\n")
_FURTHER_STEP = words(r"""(?:[.;,:] |\n|- |\b(?:and|but|then|to|must|be) )(?:(?:then|now|next|finally|just|so),? )?
    (?:(?:subtract|deduct|double|triple|halve|divide|multiply|split|round|add|less|minus)\b
    |take (?:\w+ ){0,2}(?:off|away|out)\b|(?:doubled|halved|subtracted|deducted|added)(?=[.,]| on top))
    |(?:[.;] |\n)(?:(?:subtract|deduct|doubl|halv|divid|multiply|round|add|remov)ing|plus)\b
    |\b(?:twice|double|triple|half(?: of)?) (?:that|this|it)\b|\b(?:which|that|this) rounds\b|\bon top\b
    |\bcomes? off\b""")
_FAR = 400
_MOST_TERMS = 12
_MOST_SIGNED = 4


def headline(stated: list[Mention[Decimal]], emphasised: set[Decimal]) -> list[Mention[Decimal]]:
    """Return the stated number that is set out as the result, if any. `unaccounted` must then clear it."""
    first, last = stated[0], stated[-1]
    breakdown = _BREAKDOWN.match(first.following)
    # In "The total is 5: 3 new and 2 used", the word "total" goes with the first.
    lead = last.before[first.end + breakdown.end() - last.start :] if breakdown else last.before
    if last.value in emphasised or _EQUALS.search(last.near) or _SUMS_UP.search(lead + rest_of_clause(last)):
        return [last]
    return [first] if first.value in emphasised or breakdown else []


def unaccounted(
    text: str, answer: Mention[Decimal], kept: Numbers, mentions: Numbers, emphasised: set[Decimal]
) -> Mention[Decimal] | None:
    """Return a number that could be the real conclusion in place of `answer`, if there is one.

    `kept` are the mentions that are not numbers of the question.
    """
    others = [one for one in kept if one.value != answer.value and not is_dismissed(one)]
    if not others:
        return None
    earlier = [one for one in mentions if one.start < answer.start]
    # A written equation names its own inputs, so none are guessed.
    is_equation = earlier and earlier[-1].doubt is Doubt.OPERAND and _EQUALS.search(answer.near)
    named = {one.value for one in earlier if one.doubt is Doubt.OPERAND or one.after.startswith(" =")}
    inputs = named if is_equation else _inputs(answer.value, earlier)
    used_at = {one.value: one.start for one in earlier if one.doubt is Doubt.OPERAND}
    is_declared = answer.role is Role.DECLARED
    is_worked = bool(_EQUALS.search(answer.near)) or any(
        _is_stated(one) or one.doubt is Doubt.OPERAND for one in others
    )
    parts = _step(answer.value, [one.value for one in mentions if one.start > answer.start and not is_dismissed(one)])
    is_explained = is_declared or _BREAKDOWN.match(answer.following)

    def is_result(other: Mention[Decimal]) -> bool:
        is_bold = other.value in emphasised and (is_measure(other) or not is_detail(other))  # Not "**Step 1**".
        return is_bold or bool(_EQUALS.search(other.near))

    def stands_alone(other: Mention[Decimal]) -> bool:
        """Return True for a unit price, or for a period or difference in a sentence of its own."""
        if other.role is not Role.ASIDE or not is_measure(other):
            return False
        start, end = sorted((other.start, answer.start))
        return other.after.startswith(UNIT_PRICE) or end - start > _FAR or bool(_NEW_SENTENCE.search(text, start, end))

    def is_earlier_rival(other: Mention[Decimal]) -> bool:
        if is_declared or other.role is Role.MINOR:
            return False
        if other.value not in inputs and used_at.get(other.value, -1) < other.start:
            return is_result(other) or stands_alone(other) or _is_stated(other)
        # Arithmetic runs both ways, so an input must not be a result that the working only checks.
        is_checked = _JUSTIFIES.search(answer.before)
        return _is_stated(other) and bool(is_checked or (_is_outcome(other) and not is_result(other)))

    def is_later_rival(other: Mention[Decimal]) -> bool:
        if MONEY.search(answer.written) and PERIOD.match(other.after):  # When the money will arrive.
            return is_result(other) or bool(_SUMS_UP.search(other.before[answer.end - other.start :]))
        if other.role is Role.MINOR and not other.written[0].isdigit():
            return is_worked
        is_unmet = other.doubt in (Doubt.DENIED, Doubt.UNREAL) and other.role is not Role.BASE  # "I tried to pay $5"
        if is_result(other) or sounds_final(answer, other) or is_unmet:
            return True
        if other.doubt is Doubt.BOUND and _is_bare(other) and _is_like(answer, other):
            return True
        is_bracketed = _IN_BRACKETS.search(other.before)
        if other.value in inputs or (other.value in parts and (is_explained or is_bracketed)):
            return _is_outcome(other, within=other.start - answer.end)
        if is_bracketed and other.role is Role.ASIDE:
            is_gloss = _GLOSS.search(other.before) and "%" not in answer.written
            return not is_detail(other) and not is_gloss
        return is_worked or stands_alone(other) or (other.near.endswith(" for ") and _is_bare(other))  # "room for 5"

    rivals = (one for one in others if (is_later_rival(one) if one.start > answer.start else is_earlier_rival(one)))
    return next(rivals, None)


def is_unfinished(text: str, answer: Mention[Decimal], kept: Numbers) -> bool:
    """Return True if working goes on after `answer`, as in "6 × 2 = 12. Then double it."."""
    if all(one.value == answer.value or one.role is Role.MINOR for one in kept):
        return False
    last = max(one.end for one in kept if one.value == answer.value)
    return bool(_FURTHER_STEP.search(text[last:].lower()))


def _is_stated(mention: Mention[Decimal]) -> bool:
    return mention.role is Role.STATED and not mention.doubt


def _is_bare(mention: Mention[Decimal]) -> bool:
    """Return True if no noun follows the number."""
    return rest_of_clause(mention).strip(" .!") in ("", "of them")


def _is_like(answer: Mention[Decimal], other: Mention[Decimal]) -> bool:
    """Return True if the two could measure the same thing. In "5 orders are over $90" they cannot."""
    return bool(MONEY.search(answer.written)) == bool(MONEY.search(other.written))


def _is_outcome(mention: Mention[Decimal], within: int = _FAR) -> bool:
    """Return True if words such as "owes" go with the number. Only `within` characters before it count."""
    label = mention.near if mention.near.endswith(": ") else mention.clause
    return bool(_OUTCOME.search(label[-within:] + rest_of_clause(mention)))


def _inputs(result: Decimal, earlier: Numbers) -> set[Decimal]:
    """Return the earlier numbers from which simple arithmetic leads to the result, in one step or several."""
    terms = [one.value for one in earlier if not is_dismissed(one)]
    stated = [one.value for one in earlier if _is_stated(one) and one.value != result]
    found = {result, *_step(result, stated)}
    terms = [*terms[-_MOST_TERMS:], result]
    for index in range(len(terms) - 1, 0, -1):
        if terms[index] in found and not found.issuperset(stated):
            found.update(_step(terms[index], terms[:index]))
    return found


def _step(result: Decimal, terms: list[Decimal]) -> list[Decimal]:
    """Return the terms that give the result in one step: as a percentage, all summed, or any two combined."""
    if len(terms) < 2:
        return []
    if result == 100 * terms[-1]:
        return terms[-1:]
    sums = {terms[0]}
    for term in terms[1:_MOST_SIGNED]:
        sums = {total + signed for total in sums for signed in (term, -term)}
    if result in (sum(terms), terms[0] - sum(terms[1:])) or (len(terms) <= _MOST_SIGNED and result in sums):
        return terms
    for a, b in permutations(reversed(terms[-_MOST_TERMS:]), 2):
        share = a * b / 100
        if result in (a + b, a - b, a * b, share, a - share, a + share) or (b and result in (a / b, 100 * a / b)):
            return [a, b]
    return []
