"""Marks the mentions that an answer does not assert, and the one that it declares to be the answer."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise, zip_longest
from typing import Any

from silo_core.reading.frames import frame, is_offered
from silo_core.reading.mentions import Doubt, Mention, Role, rest_of_clause, words
from silo_core.reading.retractions import mark_retracted

_FILLER = r"(?:(?:the|a|an|about|around|approximately|roughly|exactly|only|just|on|in|at|even|all|option) |[\"'~]){0,3}"
_NOT = r"(?:\b(?:not|never|cannot|no longer|(?:is|was|are|do|does|did|ca|wo|could)nt)|n't)"
_BE = r"(?:is|are|was|were|'s|would be|will be|should be|must be|seems|has been|have been)"

_NEGATION = words(rf"""{_NOT}\b(?! only| just| surprisingly| forget| take long| (?:including|counting) \w+ (?:it|there
    |the))
    |\b(?:neither|nor|unable|fail(?:ed|s)? to|refused? to
    |declined? to|impossible|no way|no (?:evidence|basis|proof|reason to)|(?:myth|lie|misconception) that|misreported
    |misquoted|misstated|no record|no sign|nothing|nobody|no one|none of|instead of|rather than|rul(?:ed?|ing) out
    |eliminated|(?:wrong|incorrect|false|untrue|mistake) (?:to|that)|den(?:y|ied) that|tried to|attempted to
    |at no (?:point|time|stage)|nowhere|by no means|in no way|under no|unlikely
    |doubt(?:ful)?(?<!no doubt)(?<!a doubt))\b""")
_DENIED_BEFORE = words(rf"""(?:{_NOT}:? |(?:≠|!=|❌|✗) ?|\b(?:no|non|without|except(?: for)?|excluding|other than
    |any(?:thing|one|where| \w+) but|away from|far from|nowhere near|hardly
    |(?:wrong|incorrect)(?: \w+)?(?: is|:)) ){_FILLER}$""")
_SWEEPING = ("unlikely", "neither", "no way", "nowhere", "at no point", "at no time", "at no stage")
_RELATIVE = re.compile(r"\b(?:that|which|who|whose|where|with)(?: \w+){0,2}? ?$")
_NEW_VERB = re.compile(r"\w (?:is|are|was|were|comes to|came to|totals?|equals|stands at|amounts to|numbers?)\b")
_OF_BELIEF = words(r"""\b(?:think|believe|say|said|saying|sure|certain|true|case|mean|confirm|verify|claim|seem|appear
    |know|tell|that|whether|if|agree|guarantee|conclude|suggests?|shows?|convinced|determine|like|doubt|state
    |assume)\b""")
_DENIED_AFTER = words(rf"""["']?(?:(?: \w+)? ?(?:{_BE} (?:\w+ly )?(?:wrong|incorrect|false|mistaken|a mistake|an error
    |a typo|the wrong|ruled out|too (?:high|low)|outdated|out of date)
    |(?:is|was|would|can|could|does) ?(?:\w+ly )?(?:{_NOT}|'t)(?: be| seem| look)?(?: quite)? (?:it|right|correct
    |accurate|true|the (?:answer|right|correct|total|number|count|amount|figure|one)))\b
    |(?::| -|\?) (?:no|nope|false|wrong|incorrect)(?:[.,;!\n]|$)| ?[❌✗]| \((?:wrong|incorrect)\))""")

_COMPARISON = re.compile(rf"(?:\b(?:than|unlike|versus|vs\.?|compared (?:to|with)|as opposed to) ){_FILLER}$")
_HEDGE = words(r"""\b(?:maybe|perhaps|possibly|probably|presumably|likely|might|either|guess(?:ing)?|unsure|uncertain
    |unclear|not (?:\w+ )?(?:sure|certain)|(?:may(?! be \w+ed is\b)|could)(?: \w+)? (?:be|have been)
    |may have|potentially|conceivably
    |suspect
    |alternatively|possibilit(?:y|ies)|possible (?:that|answers?|values?)|candidates(?: are|:)|hopefully|leaning
    |supposedly
    |(?:a|good|some) chance|tempted)\b""")
_LEADING_HEDGE = words(r"""\b(?:maybe|perhaps|possibly|probably|guess|alternatively|not (?:\w+ )?(?:sure|certain)|unsure
    |possible \w+|could be|might be|options)[,:]? (?:but )?(?:\S+ ){0,4}$""")
_HEDGED_AFTER = words(r"""(?: \w+){0,2}?(?:,| -|\.\.\.)? ?\(?(?:(?:maybe|perhaps|possibly|probably|i guess
    |i suppose)[.)!]?$
    |(?:or|(?:or |but |and |though )?(?:maybe|perhaps|possibly|probably|likely|(?:it |there )?(?:could|might|may) be))
    (?: \w+){0,3}? (?:more|less|fewer|higher|lower|(?<!whether or )not|later|earlier|something|someone|another)\b
    |(?:might|may|could) be (?:the|it|right|correct)\b|is (?:\w+ )?(?:possible|a possibility|a guess|my guess
    |unlikely))|\?\)| \(\?\)""")
_CONDITION = words(r"""\b(?:if|unless|assuming|suppos(?:e|ing)|provided that|providing|as long as|whether|depending
    |hypothetically|would(?: have|'ve)|had (?:you|we|it|they)|for example|for instance|imagine|let's say
    |otherwise)\b""")
_COURTESY = words(r"""\b(?:(?:know|ask|wondering) (?:if|whether)|even if|if (?:that|this|it) helps|if (?:needed
    |necessary|so)
    |if you(?:'d| would)? (?:like|want|need|wish|prefer|have (?:any|more|other|further)|(?:are|were) (?:curious
    |wondering))|if you(?:'re| are) asking|if i(?:'m| am)? read(?:ing)?(?: \w+){1,2} (?:correctly|right)|whether or not
    |unless you(?:'d| would)? (?:like|want)|depending on (?:your|the) (?:bank|card issuer)
    |(?:check|checked|see|asked) (?:if|whether)(?=.*[,;:]))\b""")
_NEW_STATEMENT = re.compile(r";|\b(?:but|however)\b")
_NEW_QUESTION = words(r"""[,;:(-] ?(?:and |so |but )?(?:would|do|does|shall|should|want|need|anything|can|could|may
    |is there
    |is that (?:ok|all)|what|which|how|ok)\b""")
_ATTRIBUTED = words(r"""\b(?:claim(?:ed|ing)|claims (?:that|it|there|to|the)|alleg\w+|insist(?:s|ed)|rumou?r\w*
    |(?:customer|user|client|caller|you|he|she|they|someone|colleague|people|some)(?: \w+)? (?:says?|said|wrote|claims?
    |thinks?|thought|believe[sd]?|mentioned|suggest(?:s|ed)|told|expected|guessed)
    |claims (?:s?he|they)|according to (?:the |an? )?(?:customer|user|caller|anonymous|unverified|unofficial)
    |(?:phishing|scam|spam|fake|forged|fraudulent
    |suspicious) \w+ (?:says?|said|states?|claims?|shows?)|apolog\w+ for (?:quoting|saying|telling)|i heard|hearsay
    |(?:anonymous|unverified|unofficial|unreliable) \w+ (?:says?|said|states?)|some(?:one|body)(?: \w+){1,3} (?:posted
    |said|wrote)|the claim of|(?:i|we) (?:\w+ )?(?:thought|assumed|expected|mistakenly|wrongly|incorrectly
    |was told))\b""")
_OPEN_QUOTE = re.compile(r"\b(?:says?|said|wrote|reads?|asked|asks|states?|stated)[:,]? \"[^\"]*$")
_BUT_NOW = re.compile(r",? but (?:it )?(?:is |has )?(?:now|since|no longer)\b")
_FORMER = words(r"""\b(?:initially|originally|previously|formerly|at first|earlier|used to|i first|first (?:count
    |pass|attempt)
    |(?:old|previous|original|initial|former) \w+)\b""")
_PAST = re.compile(r"\b(?:was|were|had)\b")
_PRESENT = re.compile(
    r"\b(?:now|currently|actually|since been|new \w+|(?:moved|changed|rescheduled|postponed|reassigned) to)\b"
)
_CHANGE = words(r"""\b(?:mov|chang|reschedul|postpon|push|shift|switch|increas|decreas|reduc|rais|lower|updat
    |correct|extend|ros
    |risen|fell|fallen|drop|grew|grown|went|gone|cut|adjust|reassign|transferr|upgrad|downgrad|revis|delay|brought|jump)
    (?:e|es|s|ed|ped)?\b""")
_FROM = re.compile(rf"\bfrom {_FILLER}$")
_TO = re.compile(rf"(?: \w+)? (?:to|through|until|till) {_FILLER}|-|\.\.")
_ARROW = re.compile(r" ?(?:→|-+>|=>) ?")
_OR = re.compile(r"[\"']?(?:(?: [\w']+){0,3}[,.;]?\s\(?(?:- )?(?:and/)?or,? (?:[\w']+ ){0,3}[\"'~]?| ?/ ?)")
_LIST = re.compile(rf"[\"']?(?:,? (?:and|&|nor) {_FILLER}|[,;|]? [\"']?|,| \| )")
_BARE_LIST = re.compile(r"[\W_]{1,8}")
_SAME_BREATH = re.compile(r" ?[a-z]")
_DECLARED = words(rf"""(?:\b(?:answer|verdict|final \w+|(?:correct|actual|right) \w+|conclusion
    |decision)(?: to [\w ]{{1,30}}?)?
    (?: is| was| would be|:| =| -):?\s+(?:therefore |actually |thus )?|\bi (?:choose|chose|pick|recommend|select
    |selected)[ ]
    |\b(?:go|going|went) with ){_FILLER}$""")
_PARENTHESIS = re.compile(r"\([^()]*$")
_BETWEEN = re.compile(rf"\bbetween {_FILLER}$")


def mark_stance(text: str, mentions: Sequence[Mention[Any]]) -> None:
    """Set the doubt of each mention that the text does not assert. A doubt that is already set stays."""
    for mention in mentions:
        mention.doubt = mention.doubt or _doubt(text, mention)
        if _DECLARED.search(mention.near or text[max(0, mention.start - 24) : mention.start].lower()):
            mention.role = Role.DECLARED
        elif mention.role is Role.STATED and (_FORMER.search(mention.clause) or _FROM.search(mention.near)):
            mention.role = Role.ASIDE
    for first, second in pairwise(mentions):
        _relate(first, second)
    _mark_outdated(mentions)
    mark_retracted(mentions)
    for mention in mentions:
        if mention.role is Role.STATED and not mention.doubt and _PARENTHESIS.search(mention.before):
            mention.role = Role.ASIDE


def is_flatly_denied(mention: Mention[Any]) -> bool:
    """Return True if the value itself is denied, as in "not 12", and not just something done with it."""
    return bool(_DENIED_BEFORE.search(mention.near) or _DENIED_AFTER.match(mention.after))


def _doubt(text: str, mention: Mention[Any]) -> Doubt | None:
    if is_offered(mention):
        return Doubt.UNREAL
    if _COMPARISON.search(mention.near):
        return Doubt.BOUND
    if is_flatly_denied(mention) or _is_negated(mention.clause):
        return Doubt.DENIED
    if _HEDGE.search(mention.clause) or _LEADING_HEDGE.search(mention.near) or _HEDGED_AFTER.match(mention.after):
        return Doubt.HEDGED
    if mention.after.rstrip("\"')!").endswith("?") and not _NEW_QUESTION.search(mention.after):
        reply = text[mention.end + len(mention.after) :][:5] if len(text) < mention.end + 400 else ""
        if reply.lower().strip(" .,!") != "yes":
            return Doubt.QUESTION
    statement = _NEW_STATEMENT.split(mention.before)[-1]
    source = statement.partition(",")[0] if statement.startswith("according to") and statement.count(",") == 1 else ""
    if _ATTRIBUTED.search(f"{source} {mention.clause}") or _OPEN_QUOTE.search(mention.before):
        return Doubt.QUOTED
    rest = mention.after.partition(";")[0]
    if _CONDITION.search(whole := f"{statement} {rest}") and _CONDITION.search(_COURTESY.sub("", whole)):
        # A condition in a later, separate clause is about that clause: "It is $40, and it doubles if you are late."
        own = re.split(r"\b(?:and|so|which|but(?! only| if))\b| - (?!if|unless|assuming)", rest, maxsplit=1)[0]
        if _CONDITION.search(_COURTESY.sub("", f"{statement} {own}")):
            return Doubt.CONDITIONAL
    return frame(mention)


def _is_negated(clause: str) -> bool:
    """Return True if a negation reaches the end of the clause. In "those not yet paid are 12" it does not."""
    for negation in _NEGATION.finditer(clause):
        scope = clause[negation.end() :]
        if _OF_BELIEF.search(clause, negation.start()) or negation[0] in _SWEEPING:
            return True
        if not _NEW_VERB.search(scope) and not (_RELATIVE.search(clause, 0, negation.start()) and scope.count(" ") > 2):
            return True
    return False


def _relate(first: Mention[Any], second: Mention[Any]) -> None:
    """Read the words between two neighbouring mentions: a change, a range, alternatives or a list."""
    gap = first.following
    if first.value == second.value or len(gap) > 80 or Doubt.OPERAND in (first.doubt, second.doubt):
        return
    is_span = _TO.fullmatch(gap)
    if _ARROW.fullmatch(gap) or (is_span and _FROM.search(first.near) and _CHANGE.search(first.before)):
        first.doubt = Doubt.WITHDRAWN
        return
    is_choice = is_span or _OR.fullmatch(gap) or (gap == " and " and _BETWEEN.search(first.near))
    is_list = _LIST.fullmatch(gap) or (
        _BARE_LIST.fullmatch(gap) and not {"(", "="} & set(gap) and not _SAME_BREATH.match(second.after)
    )
    if not is_choice and not is_list:
        return
    if first.doubt is Doubt.DENIED and (is_choice or "and" in gap):
        second.doubt = Doubt.DENIED
    elif first.role is Role.BASE and (is_choice or "and" in gap or second.after.startswith((",", " and "))):
        second.role = Role.BASE
    elif is_choice or (first.role in (Role.STATED, Role.DECLARED) and first.doubt in (None, Doubt.ALTERNATIVE)):
        # "12, and one is urgent" is no list.
        is_item = second.role is not Role.ASIDE and not (second.role is Role.MINOR and _SAME_BREATH.match(second.after))
        if is_choice or (is_item and not second.doubt):
            first.doubt = second.doubt = Doubt.ALTERNATIVE


def _mark_outdated(mentions: Sequence[Mention[Any]]) -> None:
    """Mark what the answer says has changed since."""
    for mention, later in zip_longest(mentions, mentions[1:]):
        is_past = _PAST.search(mention.clause)
        is_replaced = (
            later
            and later.value != mention.value
            and not later.doubt
            and (is_past or _FORMER.search(mention.clause))
            and _PRESENT.search(later.clause + rest_of_clause(later))
        )
        is_left = _FROM.search(mention.near) and _CHANGE.search(mention.clause) and mention.role is Role.ASIDE
        if is_replaced or (is_past and _BUT_NOW.match(mention.after)) or (is_left and _is_origin(mention)):
            mention.doubt = Doubt.WITHDRAWN


def _is_origin(mention: Mention[Any]) -> bool:
    """Return True if what follows "from" is where a change began. In "moved from 3 depots" it is not."""
    return not isinstance(mention.value, Decimal) or not _SAME_BREATH.match(mention.after)
