"""Finds where the rest of an answer takes a value back: it corrects it, disowns it, or admits to not knowing."""

import re
from collections.abc import Sequence
from typing import Any

from silo_core.reading.mentions import Doubt, Mention, words

_THAT = r"""(?:that|this|which|it|they|(?:that|this|the|those) (?:figure|number|value|count|date|answer|entry|record
    |status|data|information|label|field|claim|calculation|total|estimate|result)s?)"""
_IS = r"""(?:'s| is| was| are| were| seems| looks| turn(?:s|ed) out(?: to be)?| proved)
    (?: \w+ly| just| now| still| all| long| also)?"""
_DISOWNED = words(rf"""\b(?<!if )(?:{_THAT}(?:{_IS} (?:wrong|incorrect|false|untrue|inaccurate|mistaken|misleading
    |flawed|bogus
    |nonsense|a mistake|an error|a typo|a lie|a myth|outdated|out of date|stale|obsolete|superseded|made up|invented
    |fabricated|unreliable|(?:for|from) (?:a different|the wrong|someone else)|(?:not|no longer) (?:right|correct|true
    |the case|accurate|current|real))|(?: (?:is|was|does|did)(?:n't| not)| can't be| cannot be) (?:right|correct|true
    |accurate|the case|hold up|add up|check out|(?:look|seem) right|trusted)
    |(?:'s| has| have)(?: since)? changed(?! (?:from|by|since (?:last|yesterday)))| came from (?:another|a different
    |the wrong))
    |(?:verdict|check|rating|assessment|conclusion|evaluation): (?:false|wrong|incorrect|untrue|inaccurate)
    |or so i thought|scratch that|strike that|(?:ignore|disregard|forget) (?:that|this|the above
    |what i)(?! (?:e-?mail|message|notice|reminder|if))|never ?mind|(?<!was )(?<!for )my (?:mistake|bad)(?! for
    | earlier| before)
    |correction(?=[:,])|i was (?:wrong|mistaken)(?! earlier| before)|(?:just|only) (?:kidding|joking)
    |i (?:misspoke|miscounted|misread|lied|retract|withdraw|take (?:that|it) back|made a mistake
    |made (?:that|it|this)(?: \w+)? up|(?:invented|fabricated|hallucinated) (?:that|it|this))
    |(?:wait|actually),? no(?=[.,!]| -|$)|no,? wait|(?:real|true|actual|correct) \w+ (?:depends|differs|varies
    |(?:is|was|may be|will be) (?:\w+ )?(?:lower|higher|different|less|more|later|earlier|some\w+ else))
    |means (?:it|the \w+) (?:was|is|has) (?:never|not|missing|unset))\b""")
# A bare denial has no verb of its own, so it denies what came before: "It isn't."
_BARE_DENIAL = words(r"""(?:[.;,-] |\n|\b(?:but|and) )(?:(?:but|except|only|sadly|actually|in fact),? )?(?:(?:it|that|he
    |she|they|there|we|you)(?:(?: is| was| are| were| does| did| do| has| have| wo)(?:n't| not)|'s not|'re not
    | never (?:did|was|has))|never (?:did|was)|not so|not really|(?<=but )no)(?:,? (?:though|however|anymore
    |any more))?(?:[.!]|$)""")
_NEW_TOPIC = re.compile(r"\?|\b(?:whether|if)\b")
_REPORTED = words(r"""\b(?:says?|said|shows?|showed|lists?|listed|reads|displays?|reports?|gives|gave|told|quoted
    |returned|according to)\b""")
_FAULTED = words(rf"""(?:(?:^|[.;,-] |\n|\b(?:but|and) )(?:{_THAT}
    |the (?P<source>\w+)){_IS} (?:\w+ly |an? (?:[\w-]+ ){{0,2}}|my )?(?:wrong|incorrect|error|mistake|glitch|bug|buggy
    |broken|faulty|corrupt\w*|stale|outdated|out of (?:date|sync)|lagging|unreliable|art[ei]fact|misprint|fabrication
    |lying|meaningless|default)|\bi (?:(?:don't|do not) (?:believe|trust|buy)|doubt|disagree))\b""")
_DISCLAIMER = words(rf"""\b(?:(?:i'm|i am|but|though|although),? (?:\w+ )?(?:not (?:\w+ |100% )?(?:sure|certain
    |confident)|unsure|guessing|speculating)(?! (?:what|why|who|how you|if you|whether you))
    |(?:could|may|might) (?:well |easily )?be (?:\w+ly |way )?(?:wrong|mistaken|off|incorrect|inaccurate)
    |(?:just|only|is|'s) (?:(?:a|my) (?:\w+ )?(?:guess|hunch|assumption|placeholder)|an example
    |(?:pure )?(?:speculation|guesswork))|(?:don't|do not|wouldn't|shouldn't) (?:quote me|hold me to
    |(?:rely|count|bet|bank) on (?:it|that|this)|trust (?:it|that|this))|or maybe not|(?:grain|pinch) of salt
    |{_THAT}{_IS} (?:unverified|unconfirmed|uncertain|doubtful)|(?:can't|cannot|couldn't|could not) (?:be sure
    |be certain|say for|vouch))\b|(?:\(|, |- )(?:unverified|unconfirmed|uncertain|unsure|low confidence
    |not (?:verified|confirmed|final)|tbc|tentative|a guess)(?:[,.;)]|$)""")
_CORRECTION = words(r"""(?:[.,;!?\n(]|- ?|\bbut) ?(?:(?:oh|hmm|but|or|wait|actually|sorry|oops|no|rather|i mean
    |i meant|make that|in fact|on second thoughts?|on reflection|after (?:re-?checking|recounting)
    |let me (?:recount|recheck|check again))\b[ ,.:!-]*){1,4}
    (?:(?:it|that|there|the(?: \w+){1,2}) ?(?:is|are|was|'s|should be) )?(?:actually |really |only )?$""")
_CORRECTS = re.compile(r"\b(?:wait|actually|sorry|oops|no|rather|meant?|make|fact|second|reflection|after|let)\b")
_SUBSET = re.compile(r" (?:of|more|others?)\b")
_REPLACED = re.compile(
    r"[.,;]? (?:- )?(?:actually|wait|sorry|no),? (?:it's|it is|make that|i meant?|the \d\w*)(?: [\w-]+)?[.!]?$"
)


def mark_retracted(mentions: Sequence[Mention[Any]]) -> None:
    """Mark what the answer goes on to correct or disown. A value that it states after that stands."""
    is_retracted = False
    later: Mention[Any] | None = None
    for mention in reversed(mentions):
        following = mention.following
        is_retracted = is_retracted or bool(
            _DISOWNED.search(following)
            or (str(mention.value).lower() != "no" and _BARE_DENIAL.search(_NEW_TOPIC.split(following, 1)[0]))
            or _is_misreported(mention)
        )
        if later and later.value != mention.value:
            correction = _CORRECTION.search(following[-80:])
            if correction and _CORRECTS.search(correction[0]) and not _SUBSET.match(later.after):
                is_retracted = is_retracted or not later.doubt
        if is_retracted or (not later and _REPLACED.match(following)):
            mention.doubt = Doubt.WITHDRAWN
        elif not later and _DISCLAIMER.search(following):
            mention.doubt = mention.doubt or Doubt.HEDGED
        later = mention


def _is_misreported(mention: Mention[Any]) -> bool:
    """Return True if the value is credited to a source, which is then faulted: "The map says 5. The map is stale."."""
    if not _REPORTED.search(mention.before):
        return False
    return any((fault["source"] or "") in mention.before for fault in _FAULTED.finditer(mention.following))
