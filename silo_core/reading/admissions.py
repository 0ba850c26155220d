"""Finds where an answer admits that it does not know, and tells that from a caveat about something else."""

import re
from typing import Any

from silo_core.reading.mentions import Mention, Role, clause_around, rest_of_clause, words

_ADMISSION = words(r"""\b(?:(?<!you )(?<!who )(?<!that )(?:can't|cannot|couldn't|could not|unable to
    |(?:not|\w+n't)(?: been)? able to|failed to|don't|do not|didn't|did not|haven't|have not|never
    |no way (?:to|of))(?: \w+ly| yet| even)?(?: (?:(?P<verb>know|tell|say|find(?: out)?|found|locate|determine
    |count(?:ed)?|get|retrieve|calculate|compute|answer|confirm(?:ed)?|verif(?:y|ied)|check(?:ed)?|work out|see|seen
    |pull(?: up)?|fetch|look(?:ed)?(?: it)?(?: up)?|measured?|have(?! to)|give|provide|identify|obtain|access)|finish
    |complete|open|load|read|run|reach|view))(?! any(?:thing)? (?:other|more|further|else|older|newer))
    |(?:(?:is|are|was|were|remains?)(?: still| currently)? (?:unknown|unavailable|missing|unclear|undetermined|undecided
    |tbd|blank)|(?:is|are|was|were|has|have)(?:n't| not)(?: yet| been)* (?:available|shown|listed|known|recorded|set
    |in yet|decided|visible|published|reported|counted|calculated|determined|given|stated|provided|announced))
    |(?:no(?: \w+){1,2}|nothing) (?:has been|is|was)(?: yet)? (?:decided|set|assigned|recorded|given|available|scheduled
    |agreed|confirmed|fixed|final|booked)|no (?:idea|access|way|data|information)|i (?:have|had|got|see) no|i lack
    |(?:has|have|is|'s|are|shows|lists) no(?= (?:\w+ )?(?:date|status|total|figure|count|owner)\b)
    |(?:aren't|isn't) in(?=[.,;])|never (?:loaded|came|arrived|returned)|(?:remains|has yet|is yet|still needs) to be
    |(?:will|may|can) (?:vary|differ)|(?:was|got) (?:cut off|truncated|interrupted)|not sure|unknown|timed out
    |let me (?:check|look|see)|i (?:got|am|was) stuck|(?:query|lookup|search|export|tool|connection|script|job|request
    |call|server|import|sync|api|database)(?: \w+)? (?:failed|broke|crashed|dropped|died|errored|stopped|is down
    |was down)(?! for))\b""")
_ANSWER = r"answer|results?|yours|the rest|what it is|actuals|(?:real|actual|true|correct|right) \w+"
_NAMES_THE_ANSWER = {
    "number": words(rf"""\b(?:{_ANSWER}|count|total|figures?|amount|value|sum|balance|price|costs?|rate|quantity
        |(?:the|a|exact|final|new|current|today's) numbers?|how (?:many|much)|what you owe
        |your (?:bill|fare|fee|charge|refund))\b"""),
    "choice": re.compile(rf"\b(?:{_ANSWER}|status|state|outcome|decision|tier|plan|owner|owns|which one)\b"),
    "date": re.compile(rf"\b(?:{_ANSWER}|date|day|deadline)\b"),
}
_OTHER_QUESTION = {
    "number": re.compile(r" (?:who|when|where)\b"),
    "choice": re.compile(r" (?:when|how)\b"),
    "date": re.compile(r" (?:who|where|how)\b"),
}
_SOMETHING_ELSE = re.compile(
    r"\b(?:why|reasons?|cause|breakdown|split|other|each|per|individual|separately|by \w+|(?<!actual )times?)\b"
)
_THIS_CASE = words(r"""\b(?:your?|ours?|now|today|this|new|current|final|yet|nothing|no|never|if|whether|rest|others
    |failed|timed out|stuck)\b""")
_BARE_PLURAL = re.compile(r" \w+[^s]s")
_EXTRA = re.compile(r"\b(?:(?:shipping|delivery|extra|additional) (?:costs|fees|charges)|any discounts)\b")
_SPEAKER = re.compile(r"^ ?$|\b(?:i|we)\b")
_NO_OBJECT = re.compile(r"(?: (?:it|that|this))?(?: yet| though| myself| for sure| right now)?")
_BACKGROUND = words(r"""\b(?:typical\w*|usual\w*|normal\w*|general\w*|standard|default\w*|(?<!the )most|target|goal
    |quota|budget\w*|forecast\w*|expect\w*|estimate\w*|targeting|tops out|subtotal|cap|capped|limit|threshold|maximum
    |minimum|starts? at|list price|advertised|another|different|other|similar|last time
    |earlier|previous\w*|original\w*|old|before|cached|applies only|only (?:applies|covers|counts)|alone
    |i'd say|left out|skipped|apart from|aside from|besides)\b""")


def admits_ignorance(text: str, answer: Mention[Any], noun: str) -> bool:
    """Return True if the text admits to not knowing the number, choice or date (`noun`) that `answer` seems to give.

    A plain assertion yields only to a later admission about the answer itself. Background, such as "the usual fee",
    also yields to one about the case at hand, and what is said in passing yields to nearly any.
    """
    is_passing = answer.role in (Role.ASIDE, Role.BASE)
    is_background = answer.role is Role.STATED and (
        answer.clause in ("the ", "that ")  # "The $5 fee" takes the value for granted.
        or _BACKGROUND.search(answer.before.rpartition(" but ")[2] + rest_of_clause(answer))
    )
    is_slight = is_passing or answer.role is Role.MINOR
    start = 0 if is_slight or is_background else answer.end
    text = text[start:].lower()
    for admission in _ADMISSION.finditer(text):
        subject, rest = clause_around(text, *admission.span())
        clause = subject + admission[0] + rest
        is_own_verb = admission.start() - len(subject) <= answer.end - start <= admission.start()  # "3 are missing"
        if (is_own_verb and not is_passing) or _SOMETHING_ELSE.search(clause) or _OTHER_QUESTION[noun].match(rest):
            continue
        if not is_slight and _is_about_more(admission["verb"], subject, rest):
            continue
        if is_slight or _NAMES_THE_ANSWER[noun].search(clause) or (is_background and _THIS_CASE.search(clause)):
            return True
        topic = rest.rpartition(" ")[2]
        is_same_topic = _NO_OBJECT.fullmatch(rest) or (len(topic) > 2 and f"{topic} is " in answer.clause)
        if is_same_topic and admission["verb"] and _SPEAKER.search(subject):
            return True
    return False


def _is_about_more(verb: str | None, subject: str, rest: str) -> bool:
    """Return True if what is unknown is only an extra: "I didn't count drafts", "Shipping costs aren't shown"."""
    if verb in ("count", "counted") and _BARE_PLURAL.fullmatch(rest):
        return True
    return bool(_EXTRA.search(subject + rest))
