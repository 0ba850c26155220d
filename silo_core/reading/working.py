"""Tells the number that answers from the numbers around it: bounds, operands, populations and details."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from silo_core.reading.mentions import Doubt, Mention, Role, rest_of_clause, words

_ABOUT = r"(?:(?:about|around|approximately|roughly|the|a total of|all|these|those|your|our|my|its|their) |~){0,2}"
_BOUND_BEFORE = words(rf"""(?:\b(?:at least|at most
    |(?<!adds )(?<!add )(?<!sums )(?<!sum )(?<!went )(?<!comes )(?<!added )(?<!rounded )up to
    |(?<!carried )(?<!left )(?<!handed )over|under|above|below|beyond|exceed(?:s|ing|ed)?|in excess of|upwards? of
    |north of
    |nearly|almost|close to|(?:short|shy) of(?: \w+ing)?|(?:any|some)where (?:from|between)|as (?:many|much|few|little
    |high|low) as|a (?:minimum|maximum) of
    |or equal to)[ ]
    |(?:(?<![-=])>|<|[≥≤]|[<>]=) ?){_ABOUT}$""")
_BOUND_AFTER = words(r"""\+(?! ?[\d$(])|(?: \w+)? to (?:several|a few|many)\b|-?(?:plus|odd|ish|something)\b
    | plus(?:[.,]|$)|(?: \w+)?,? (?:or (?:more
    |fewer|less|above|below|over
    |under|higher|lower|greater)|and (?:up|above|over|counting)(?! \w)|at (?:the )?(?:very )?(?:least|most|minimum
    |maximum)(?! \w)
    |(?:minimum|maximum|max|tops)(?:[.,]|$)|if not more)""")
_VAGUE = re.compile(
    r"(?:\b(?:few|several|couple(?: of)?|times|twice|double|half of|root of|most of|some of) (?:the )?|√)$"
)
_REFUSED = words(r"""(?: \w+){0,2}? (?:(?:could not|couldn't|cannot|can't|won't|will not) be|(?:was|is|has)(?: not
    |n't| never)(?: been)?)
    (?: (?:refunded|issued|processed|applied|credited|possible|approved))|(?: refund| payment| transfer| charge)
    (?: failed| was (?:declined|denied|rejected)| did(?: not|n't) go)""")
MONEY = re.compile(r"[$€£¥₹]")
_OPERATOR = re.compile(
    r"(?:/?[ a-z]{0,24}?)\)? ?(?:[+×÷^]|(?<= )(?:x|plus|minus|times|divided by|multiplied by)(?= )) ?\(?|\)? / \(?"
)
_SUBTRACTS = re.compile(r"(?: [a-z]{1,12}){0,2}\)? ?- ?\(?| of | less ")
_BASE_BEFORE = words(rf"""(?:\b(?:out of|among|amongst|across|from the|of (?:the|these|those|all|your|our|my|its
    |their|a total of))|^of
    |\b(?:checked|reviewed|scanned|searched|examined|inspected|analy[sz]ed|compared|queried|(?:looked|went
    |going) (?:at|through)
    |checking|reviewing|scanning|based on)) {_ABOUT}$""")
PERIOD = re.compile(
    r"(?:(?:-| to )\d+)?[ -](?:business |working |calendar )?(?:second|minute|hour|day|night|week|month|year)s?\b"
)
_PERIOD_BEFORE = re.compile(
    r"(?:\b(?:in|within|for|after|last|past|next|every|takes?|took|allow|over|than) |\d(?:-| to ))$"
)
_DETAIL_BEFORE = words(r"""\b(?:for(?: the)?|including(?: an?)?|includes(?: an?)?|incl\.|excluding|after(?: an?| the)?
    |per|page|step|line|row|room|floor|gate|seat|terminal|platform|ledger|section|chapter|item|table|option|level|tier
    |week|day|phase|part|plan|aisle|bin|warehouse|store|customer|user|priority|no\.|call|dial|asked for|requested
    |(?:id|number|code|reference|phone|pin|zip|version|confidence|year|status)(?: is|:)) $|(?:±|\+/-) ?$""")
# A bare number after a preposition and a noun names something: "at record 46."
_LABEL_BEFORE = words(r"""\b(?:at|on|in|with|from) (?!(?:about|around|just|only|exactly|total|all|be|an?|the|of|is
    |are)\b)[a-z]+(?<!ly) $""")
_DIFFERENCE_BEFORE = re.compile(rf"\b(?:up|down|off|short|over|rose|fell|grew|\w+creased|dropped|reduced) by {_ABOUT}$")
_DIFFERENCE_AFTER = re.compile(r" (?:more|less|fewer|higher|lower|cheaper|greater)(?: \w+){0,2} than\b")
_COUNT_OF = re.compile(r"\b(?:the|total|final|correct|right) number(?: is|:) $")
_DETAIL_AFTER = re.compile(r"-[a-z]{3}|(?: \w+)? (?:each(?! (?:day|week|month|year))|apiece|ago|old)\b")
UNIT_PRICE = (" each", " apiece")
_OPENS_ITEMS = re.compile(r"(?: [a-z]+){1,6}(?::| (\()) ?(?:[a-z]+s )?")
_JOINS_ITEMS = re.compile(r"(?: (?!and\b|or\b)[a-z]+){0,3}(?:,|,? and) ", re.IGNORECASE)
_CLOSES_ITEMS = re.compile(r"(?: (?!or\b)[a-z]+){0,3}\)|\.?$")
_YEAR = re.compile(r"(?:19|20)\d\d")
_YEAR_BEFORE = re.compile(r"\b(?:in|for|of|since|during|by|from|the|year|fiscal|until) $")


def without_itemised(mentions: Sequence[Mention[Decimal]]) -> list[Mention[Decimal]]:
    """Drop the items that a number introduces, if it is their count or their sum: "3 beds: 4, 13 and 17"."""
    kept, index = [], 0
    while index < len(mentions):
        kept.append(head := mentions[index])
        index += 1
        if opening := _OPENS_ITEMS.fullmatch(head.following):
            items = list(mentions[index : index + 1])
            while items and index + len(items) < len(mentions) and _JOINS_ITEMS.fullmatch(items[-1].following):
                items.append(mentions[index + len(items)])
            is_count = len(items) == head.value and all(one.written.isdecimal() for one in items)
            is_sum = opening[1] == "(" and sum(one.value for one in items) == head.value
            if len(items) > 1 and (is_count or is_sum) and _CLOSES_ITEMS.match(items[-1].after):
                index += len(items)
    return kept


def mark_working(mentions: Sequence[Mention[Decimal]]) -> None:
    """Mark the bounds, the operands, and the numbers that only give background."""
    for mention in mentions:
        near, after = mention.near, mention.after
        if _BOUND_BEFORE.search(near) or _BOUND_AFTER.match(after) or _VAGUE.search(near):
            mention.doubt = Doubt.BOUND
        elif MONEY.search(mention.written) and _REFUSED.match(after):
            mention.doubt = Doubt.DENIED
        if _BASE_BEFORE.search(near):
            mention.role = Role.BASE
        elif is_detail(mention):
            mention.role = Role.ASIDE
    for first, second in pairwise(mentions):
        gap = first.following[:40]
        if _OPERATOR.fullmatch(gap) or (_SUBTRACTS.fullmatch(gap) and re.search("[=≈]", second.after)):
            first.doubt = second.doubt = Doubt.OPERAND
        elif gap == " of ":
            second.role = Role.BASE
        elif gap == " - " and first.value < second.value and not first.doubt:
            first.doubt = second.doubt = Doubt.ALTERNATIVE


def is_detail(mention: Mention[Decimal]) -> bool:
    """Return True if the words around a number make it a label, a period, a rate or the like."""
    near = mention.near
    if _DETAIL_AFTER.match(mention.after) or (_DETAIL_BEFORE.search(near) and not _COUNT_OF.search(near)):
        return not (MONEY.search(mention.written) and near.endswith(" for ") and not near.endswith("asked for "))
    if mention.written.isdecimal() and not rest_of_clause(mention).strip(" .!") and _LABEL_BEFORE.search(near):
        return True
    if _DIFFERENCE_BEFORE.search(near) or (_DIFFERENCE_AFTER.match(mention.after)):
        return True
    if PERIOD.match(mention.after) and _PERIOD_BEFORE.search(near):
        return True
    return mention.before.startswith("check:") or bool(_YEAR.fullmatch(mention.written) and _YEAR_BEFORE.search(near))


def is_measure(mention: Mention[Decimal]) -> bool:
    """Return True for a detail that could well be what was asked: a period, a difference or a unit price."""
    after = mention.after
    is_difference = _DIFFERENCE_BEFORE.search(mention.near) or _DIFFERENCE_AFTER.match(after)
    return bool(is_difference or PERIOD.match(after) or after.startswith(UNIT_PRICE))
