"""Reads an answer that opens with its value in bold, and goes on with side remarks, as chat models write."""

import re
from collections.abc import Sequence

from silo_core.reading.conclusion import is_rival
from silo_core.reading.mentions import Doubt, Mention, Role, Value, words

_LONGEST = 4000
_NEW_SENTENCE = re.compile(r"[.!?;] |\n")
_NEGATIVE = re.compile(r"(?i)\b(?:no(?! problem| worries)|not|nothing|none|never|cannot)\b|n't")
_PARTIAL = words(r"""\b(?:sub-?total|step|base|original\w*|initial\w*|list price|before|normal\w*|usual\w*|standard
    |at first)\b""")
_ASIDE = words(r"""(?:if (?:you|that|it|they)|otherwise|for (?:reference|comparison|context)|(?:by|in) comparison
    |the (?:other|rest)|of (?:those|these|them)|that includes|this includes)\b""")
_SUMS_UP = re.compile(r"\b(?:total|balance|due|result|answer)\b")
_JOINED = re.compile(r"\b(?:and|or)\b")
_SUBORDINATE = re.compile(r"[:(]| - |\b(?:with|from|includ\w+|compared|across|cover\w+|which|as|made up|since)\b")


def without_side_remarks(text: str, mentions: Sequence[Mention[Value]], emphasised: str) -> Sequence[Mention[Value]]:
    """Return only the mentions of the value that the answer leads with, if no other could be its conclusion.

    Otherwise return them all. `emphasised` is what was bold, one passage a line.
    """
    lead = _lead(text, mentions, emphasised) if emphasised and len(text) <= _LONGEST else None
    if lead is None:
        return mentions
    if lead.role is Role.ASIDE:  # As after "from", which here marks no old value.
        lead.role = Role.STATED
    others = (one for one in mentions if one.value != lead.value)
    if any(_may_replace(text, lead, other) for other in others):
        return mentions
    return [one for one in mentions if one.value == lead.value]


def _lead(text: str, mentions: Sequence[Mention[Value]], emphasised: str) -> Mention[Value] | None:
    """Return the first value in bold, if it is asserted in the first sentence that has any."""
    passages = ([one for one in mentions if _is_in(one, passage)] for passage in emphasised.splitlines())
    bold = [one for one in next(filter(None, passages), []) if one.role is not Role.BASE]
    if len({one.value for one in bold}) != 1 or (lead := bold[0]).doubt:
        return None
    is_first = not _NEW_SENTENCE.search(text, mentions[0].start, lead.start)
    opening = text[: lead.start - len(lead.before)]
    is_partial = _PARTIAL.search(lead.clause if lead.clause.strip() else lead.near) or _PARTIAL.match(lead.after, 1)
    return lead if is_first and not (_NEGATIVE.search(opening) or is_partial) else None


def _may_replace(text: str, lead: Mention[Value], other: Mention[Value]) -> bool:
    """Return True if another value is set beside the lead, or may be what the answer comes to."""
    if other.role is Role.DECLARED or other.start < lead.start:
        return other.role is Role.DECLARED
    if other.doubt and other.doubt is not Doubt.HEDGED:
        return is_rival(lead, other)
    between = text[lead.end : other.start].lower()
    if not _NEW_SENTENCE.search(between):
        return is_rival(lead, other) or bool(_JOINED.search(_SUBORDINATE.split(between)[0]))
    # A sentence of its own is as often the conclusion as a remark: "It left on **3 May**. It lands on 5 May."
    return is_rival(lead, other) or not (_ASIDE.match(other.before) or _is_listed(text, lead, other))


def _is_listed(text: str, lead: Mention[Value], other: Mention[Value]) -> bool:
    """Return True if a value is on one of the short lines that follow a colon, and is not set out as their result."""
    _, colon, rest = text[lead.end : other.start].partition(":\n")
    line = (rest.rpartition("\n")[2] + text[other.start :].partition("\n")[0]).lower()
    return bool(colon) and not (line.endswith(".") or _SUMS_UP.search(line))


def _is_in(mention: Mention[Value], passage: str) -> bool:
    return re.search(rf"(?<![\w.,:#-]){re.escape(mention.written)}(?!\w|[.,:]\d)", passage) is not None
