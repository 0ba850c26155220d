"""Finds the frame, such as a wish, a request or a failure, that keeps a clause from asserting its value."""

import re
from decimal import Decimal
from typing import Any

from silo_core.reading.mentions import Doubt, Mention, rest_of_clause, words

_OWNER = r"(?:the|your|my|our|their|his|her|its|this|that)"
_TAKEN_AS_GIVEN = re.compile(r"\b(?:on|about) (?:your|their|his|her|my|our) $")  # "wants news about their $5 refund"
_FINITE = re.compile(r"\b(?:is|are|was|were|has|have|comes|came|totals?|costs?|shows?|will)\b")

# These take a whole clause, so they govern all that follows them: "I wish the refund was $5".
_OVER_A_CLAUSE = words(r"""\b(?:(?<!i )(?<!you )hop(?:e|es)(?! th\w+ helps)|hoped|hoping
    |(?<!you )wish(?:es|ed)?(?! list)|(?:(?<!happy )(?<!pleased )(?<!glad )(?<!sorry )(?<!able )(?<!safe )(?<!fair )
    (?<!have )(?<!writing )(?<!wanted )(?<!like )to|(?:could|can|would|will) you|don't|do not) (?:say|assume|confirm
    |claim|argue|pretend)|for (?:argument's sake|the sake of)|(?:^|let's )call it|ideally|with (?:any )?luck
    |the (?:idea|notion|assumption) that|pretend\w*|let's assume|in (?:theory|a perfect world|an ideal world)
    |(?:'d|would|might) (?:think|expect|assume|imagine|be (?:nice|great))|it(?:'s| is) tempting
    |(?:please|kindly|let me|'ll|will|must|should|(?:need|needs|have|going|trying|yet|waiting|like
    |want)(?: \w+)? to)(?: \w+ly| first)? (?:confirm|verify|(?:double-|re-?)?check(?= (?:that|with|it|there)\b
    |.* (?:is|are) )))\b|^(?:confirm|verify|(?:double-)?check|make sure|ensure|assume|say|let me know|tell me) (?:that
    |with|the|it|you|your|there)\b""")
# These govern only up to the next verb: not in "the total that you want is $5".
_OVER_A_PHRASE = words(rf"""\b(?:(?<!you )(?<!you'll )want(?:s|ed|ing)?(?! to (?:confirm|let|inform|tell|share|flag))
    |(?:'d|would) (?:love|like|prefer|rather)(?! to (?:confirm|let|inform|refund|offer))
    |demand(?:s|ed|ing)(?= an? |$| $| that)|(?:is|are|was|were|keeps|re|m) (?:asking|requesting|pushing|aiming|angling)
    |aims? (?:for|to)|(?:supposed|meant|intended|trying|tries|try|attempt(?:s|ing)?|forgot
    |(?:was|were) (?:going|about|planning)|(?:goal|aim|idea) (?:is|was)) to
    |(?:blocked|prevented|stopped|barred|kept) \w+ from|lacks? (?:the )?(?:\w+ )?to|unsuccessful\w*
    |asked (?:me|us) to (?:check|look|search) for
    |before (?:i|we|you) can)\b|^(?:please |just |you can |then )?(?:ask|enter|type|reply|respond|text|press|click|tap
    |try|say|forget|ignore|disregard|send me|give me|search for)(?= (?:$|["']|{_OWNER}\b|an? |with |\w+ing\b))""")
# Of a number, these may be what was asked: "They requested 12". A choice or a date in them is not yet so.
_NOT_YET = words(r"""\b(?:(?<!\bas )(?<!was )(?<!you )(?<!the )(?<!your )(?:asked|asks|requested|requests|applied for
    |proposed
    |proposes)|(?:should|could|ought to) have|(?:awaiting|waiting (?:for|to|on))|(?:working|on (?:its|the) way) to
    |prefers|targeting|had (?:been )?(?:planned|scheduled|expected)|(?:search\w*|filter\w*|sort\w*) (?:for|by
    |on)(?= .?$)|tentative\w*|provisional\w*|pencill?ed)\b|(?:^|\b(?:can|will|to|please|should)\b |'ll )(?:set|mark
    |change|switch|upgrade|downgrade) (?:it|them|you|the|your|this)\b""")
_WISHED_AFTER = re.compile(r"(?: \w+)? would (?:be|have been) (?:ideal|nice|great|good|lovely|perfect)\b")
_ATTEMPT = re.compile(r"(?:i|we)(?:'ve| have)? (?:submitted|sent|started|began|initiated|requested|entered|put|set)\b")
_THWARTED = words(r"""(?:\bbut|\.) (?:it|that|the(?! first| earlier| previous)(?: \w+){1,2}) (?:was |got )?(?:rejected
    |declined|refused|failed|bounced|blocked|errored|rolled back|did(?:n't| not) (?:go through|work|save))\b""")
_MODAL = words(r"""\b(?:could(?! (?:only |just )?(?:find|see|confirm|locate|identify|count|verify|get|recover
    |match)\b)(?!n't| not)|(?:it|that|this|they|there|he|she) may
    |may(?= (?:well|reach|rise|fall|go|end|cost|come|arrive|ship|need|owe|take|get)\b))\b""")
_GUESS = words(r"""\b(?:speculat(?:e|ing|ion)|(?:best|wild|rough|educated|my) guess|(?:shot|stab) in the dark|hunch
    |conjecture|guesswork|gut (?:feel|say|tell)\w*|top of my head|from memory
    |(?:one|a|only a|just a) (?:possibility|candidate|guess)(?=[.,;]| among| of)|at random|coin (?:flip|toss)
    |without (?:checking|looking|verifying)|for all i know|vaguely)\b""")
_SUBORDINATE = words(r"""(?<!\bat )\b(?:once|when|(?:after|until)(?= (?:it|you|they|the \w+)(?:'s|'re| is| are| has
    | gets)\b)|whenever|as soon as|in case|in the event)(?!.*\b(?:was|were|had)\b)(?: (?:it|you|they|the|your|this|that
    |an?(?! (?:day|week|month|year)))\b| $)""")
_INVERTED = words(r"""(?:^|, )(?:provided(?! (?:by|in|below|with|to|for|on)\b)|on condition|\w+ permitting(?=,)
    |pending \w+(?=,.* would )|subject to(?= \w+ ?(?:approval|,))|should (?:the|it|they|your|an?|we|that|this)
    |were (?:you|it|we|they|the \w+) to)\b""")
_EXAMPLE_BEFORE = words(r"""(?:\be\.g\.|\b(?:such as|in the (?:format|form)|formatted (?:like|as)|something like
    |(?:prefilled|pre-filled|seeded) with|hard-?coded|(?:would|might|should|will) look like
    |(?:example|sample|mock|fake) (?:value|answer|reply|response|output|entry)s?
    |(?:an|this|the) example(?=[,:]| is| would)|say,)|^example:
    |, like(?= .?$)),?(?:(?! (?:but|and|so) )[^;,)]){0,50}$""")
_STAND_IN = words(r"""\b(?:(?:is|was|as|'s)(?: just| only| merely)? an? (?:\w+ )?(?:placeholder|dummy|stand-in|example)
    |(?:placeholder|dummy|filler|made[- ]up|fictional|fictitious|illustrative|hypothetical)(?: \w+)? (?:number|value
    |figure|date|amount|of)|for illustration|is (?:\w+ly )?(?:illustrative|hypothetical|fictional))\b""")
_CALLED_A_STAND_IN = re.compile(r", (?:which is )?(?:just )?an? (?:placeholder|dummy|sentinel|stand-in)\b")
_DEFINED = re.compile(
    r"[\"']? (?:just |simply )?(?:means|refers to|stands for|denotes|is (?:when|a term|the term|defined))\b"
)
# The value is the subject, and is said to be something other than the answer.
_BELITTLED = words(r"""["']? (?:(?:is|was) (?:(?:just|only|merely|simply) (?:an?|one|the|my|what)
    |one (?:option|of (?:the|several|many) (?:options|possib\w+))|(?:the|an?|your) [\w ]{1,24}, not (?:the|an?
    |your)(?= (?:\w+ )?(?:total|count|answer|amount|price|balance|date|status)\b))|appears nowhere
    |(?:can|should|must) be (?:ruled out|ignored|discarded))\b|: (?:n/a|unknown|null|tbd)\b""")
_UNTICKED = re.compile(r"(?:\[ \]|☐) $")

# The value is inside the subject, so the verb tells its fate: "the $5 refund failed", but not "5 refunds failed".
_IN_SUBJECT = words(rf"""(?:{_OWNER} (?:(?:\w+ ){{1,2}}(?:of|for|on|to(?: \w+)?) (?:the |an? )?)?
    |(?!(?:no|some|every|any)thing|during|pending|remaining|outstanding|including
    |according)\w{{3,}}ing (?:(?:\S+ ){{0,3}}(?:to|for|on|as|it) )?)(?:the )?["']?""")
_WORDS_BETWEEN = r"""["']?(?: (?!(?:that|which|who|is|are|was|were|has|have|had)\b)[\w'-]+| (?:in|on|for) that){0,5}?"""
_CAME_TO_NOTHING = words(rf"""{_WORDS_BETWEEN}(?: (?:is|are|was|were|has|have|had|got)(?: now| since| already| been
    | just)*)?(?: (?:(?:failed|bounced|lapsed|expired|ended|declined|rejected|denied|refused|blocked|scrapped|cancell?ed
    |revoked|reversed|voided|withdrawn|dropped|removed|superseded|replaced|postponed|discontinued|abandoned|missed|void
    |invalid|stale|outdated|obsolete|wrong|incorrect|unsuccessful|unfounded|unavailable|errored)(?= ?(?:[.,;!]|$)
    | (?:with|by|because|due|and|last|on|in|at|yesterday|when|after|twice|again)\b)|timed out|errored out
    |(?:threw|gave|raised|returned|hit) an? (?:error|exception)|out of date|off(?=[.,;])|fell through
    |never (?:\w+ed|went|came|got|was|been|made|took|left|ran)|(?:still )?awaiting approval|taken(?=[.,;])|no longer
    |belongs? to (?:an?other|a different|someone))|(?:n't| not| (?:did|does|could|can|wo)(?:n't| not|not))(?: be
    | been)? (?:go|clear|post|stick|take|apply|happen|work|exist|succeed|valid|available|possible|something|an option
    |allowed|real|yours|issued|processed|applied|approved|confirmed|completed?|saved?|accepted|made))\b""")
_PLURAL = re.compile(r" \w+s (?:are|were|have) (?:been )?\w+ed\b")
_ENDED_BEFORE = words(r"""\b(?:(?<!is )(?<!are )(?<!was )(?<!were )(?<!been )used to(?=(?: \w+){1,3} $)(?!.* (?:was
    |is) )|(?:was|were|had) (?:previously|formerly|once)|formerly|at one (?:point|time)|retract\w*
    |(?:my|an) (?:earlier|previous|first) (?:answer|reply|claim|figure) of)\b""")
_ENDED_AFTER = re.compile(
    r" (?:used to(?!.* now\b)|(?:was|were) (?:previously|formerly|the (?:former|previous|old)|my first))\b"
)
_PAST = re.compile(r"\b(?:was|were|had)\b")
_UNDONE = words(r"""\b(?:but|then|before|later|since)(?: \w+){0,3} (?:overturned|reversed|revoked|reopened|undone
    |rescinded|postponed|rescheduled|reassigned|called off|slipped)\b""")
_UNTIL = words(r"""(?: [\w']+){0,4} (?:until|till)\b(?! (?:the )?(?:(?:\w+ )?clos\w+|end|deadline|noon|midnight|lunch\w*
    |now|today|x{3,8})\b)""")
_UNTIL_LATELY = re.compile(r" \w+ed(?: [\w']+){0,4} until (?:last|recently)\b")
_ONCE_SO = re.compile(r"\b(?:originally|initially|previously|at first|(?:old|previous|former) \w+ (?:was|of))\b")
_THEN = re.compile(r"(?:,| and|,? but) (?:then|later|subsequently|(?:has|was) (?:since|later))\b")
_OFFER = words(r"""^(?:(?:do you )?want me to|would you like|(?:shall|should|can|may) i|let me know if
    |if you(?:'d)? (?:like|want)|if (?:it|that) (?:helps|doesn't (?:suit|work))(?=, i can))\b
    |\b(?:i|we)(?:'ll| will) (?:\w+ you(?: know)?|follow up) (?:if|when|once)\b""")
_NEW_STATEMENT = re.compile(r"[;:]| - |\b(?:but|however)\b")


def is_offered(mention: Mention[Any]) -> bool:
    """Return True if the mention is in an offer of further help: "Shall I check Madrid too?"."""
    return bool(_OFFER.search(_NEW_STATEMENT.split(mention.before)[-1].lstrip())) and (
        "," not in mention.before or " i " in mention.before.rpartition(",")[2]
    )


def frame(mention: Mention[Any]) -> Doubt | None:
    """Return the doubt that the mention's frame casts on it, or None if its clause is a plain assertion."""
    clause, after = mention.clause, mention.after
    statement = _NEW_STATEMENT.split(mention.before)[-1].lstrip()
    is_number = isinstance(mention.value, Decimal)
    if (
        _OVER_A_CLAUSE.search(clause)
        or _governs(_OVER_A_PHRASE, clause)
        or (not is_number and _governs(_NOT_YET, clause))
    ):
        return Doubt.UNREAL
    if _WISHED_AFTER.match(after) or (_ATTEMPT.match(clause) and _THWARTED.search(mention.following[:120])):
        return Doubt.UNREAL
    if _governs(_MODAL, clause) or _GUESS.search(mention.before.rpartition(" but ")[2] + rest_of_clause(mention)):
        return Doubt.HEDGED
    # The main clause may follow with no comma: "When it ends the price is $5".
    is_run_on = len(_FINITE.findall(clause)) > 1 or (_SUBORDINATE.match(statement) and "," not in after)
    if (_SUBORDINATE.search(clause) and not is_run_on) or _INVERTED.search(f"{statement} {after}"):
        return Doubt.CONDITIONAL
    if _EXAMPLE_BEFORE.search(mention.before) or _STAND_IN.search(clause + rest_of_clause(mention)):
        return Doubt.EXAMPLE
    if _CALLED_A_STAND_IN.match(after) or (not is_number and _DEFINED.match(after)):
        return Doubt.EXAMPLE
    if _UNTICKED.search(mention.near) or _BELITTLED.match(after):
        return Doubt.DENIED
    is_count = is_number and clause == "the " and mention.written.isdecimal() and _PLURAL.match(after)
    if _IN_SUBJECT.fullmatch(clause) and _CAME_TO_NOTHING.match(after) and not is_count:
        return Doubt.DENIED
    if _ENDED_BEFORE.search(clause) or _ENDED_AFTER.match(after) or (not is_number and _UNTIL_LATELY.match(after)):
        return Doubt.FORMER
    if _PAST.search(clause + after[:6]) and (
        _UNTIL.match(after) or (isinstance(mention.value, str) and _THEN.match(after))
    ):
        return Doubt.FORMER
    is_undone = _PAST.search(clause) and _UNDONE.search(mention.following[:80])
    return Doubt.FORMER if not is_number and (is_undone or _ONCE_SO.search(clause)) else None


def _governs(frames: re.Pattern[str], clause: str) -> bool:
    """Return True if a frame reaches the end of the clause, with no other verb in between."""
    scopes = (clause[found.end() :].replace("to have", "to").removeprefix(" have") for found in frames.finditer(clause))
    return any(not _FINITE.search(scope) and not _TAKEN_AS_GIVEN.search(scope) for scope in scopes)
