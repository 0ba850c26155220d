"""Reads what a task asks the agent to say, and whether it dictates the form."""

import re
from typing import Literal, NamedTuple

from silo_core.audit.english import paragraphs_of
from silo_core.reading.mentions import words
from silo_core.reading.typography import plain_characters

Wanted = Literal["number", "moment", "thing", "yes or no", "anything"]
Form = Literal["free", "value alone", "exact value", "dictated"]

_TELL = r"""(?:(?:tell|show|let) (?:me|us)(?: know)?|report(?: back)?|say|state|(?:want|need|like) to know
    |(?:answer|reply|respond) with|give (?:me|us)|give|return|list|name)"""
_WH = r"(?P<wh>how \w+|(?:which|what)(?:'s| [\w-]+)?|who(?:m|se)?|when|where|whether)\b"
_CLAUSE = r"(?:^|[,:;] | - )"
_DIRECT = words(rf"{_CLAUSE}(?:(?:and|so|also) )?(?:(?:by|on|in|at|to|for|from) )?(?!whether){_WH}")
_TOLD = words(rf"\b{_TELL} (?:(?:by|on|in|at|to|for|from) )?{_WH}")
_NOUN = r"""(?P<wh>number|count|total|sum|amount|balance|price|cost|fee|date|day|time|ids?|names?|code|reference|status
    |e-?mail)\b"""
_TOLD_NOUN = words(rf"""(?:^|[,:;] |\b(?:and|then|please|you) ){_TELL} (?:just |only )?(?:the
    |its|their|his|her|my|our) (?:[\w'-]+ ){{0,2}}?{_NOUN}""")
_ALSO = words(rf"\band (?:(?:by|on|in|at|to|for|from) )?{_WH}")
_ALSO_NOUN = words(rf"(?:,|\band) (?:the|its|their|his|her) (?:[\w'-]+ ){{0,2}}?{_NOUN}")
_JOINS_OTHER_THINGS = re.compile(r"\b(?:who|which|that|between|both|sum of|total of|combined)\b")
_YES_OR_NO = words(rf"""{_CLAUSE}(?:is|are|was|were|does|do|did|has|have|will|can|may|should|would|am)[ ]
    (?!you\b|it (?:be )?possible|there (?:any|a) (?:way|chance)|(?:i|we) please\b
    |(?<!do )(?<!did )(?:i|we) (?:get|have)\b)""")
_NO_QUESTION = words(r"""\bwhat (?:can|should|do|shall) (?:i|we)\b|\b(?:what|how) about\b|\bhow (?:do|can|are|is|it)\b
    |\b(?:when|what) (?:you|it is done|it's done|that is done|that's done|done|finished)\b""")
_ONLY_A_CHECK = re.compile(r"(?i)(?:please )?(?:check|find out|confirm) whether (?:(?!\b(?:and|if)\b)[^.,;])+\.?")
_CONDITION = re.compile(r"\b(?:if|unless|otherwise|in case)\b")
_SEVERAL = words(r"""^(?:list|name (?:all|every|each))\b|\b(?:which|what) (?:of .{1,60} (?:are|have|were)
    |(?:[\w-]+ )?(?!is|was|has|does|status)[\w-]+[^s\W]s)\b|\bwho are\b|\b(?:ids|names)\b""")
_ANY_WILL_DO = words(r"""\b(?:any (?:one|of|will|such)|(?:name|pick|choose|give|find|me) (?:any|an?|one|two|three|some)
    (?! (?:single )?(?:figure|number|amount|total|date|word|reason)\b)
    |one of|either|suggest|recommend|propose|(?<![@.])example(?!\.\w)
    |(?:name|give|list|find|me) up to (?:\d+|two|three|four|five|ten)
    |(?:name|give|list|find) at least one|who (?:could|can|might))\b""")
_ASKS_WHY = words(r"""\b(?:(?:say|says|saying|tell \w+(?: \w+)?|know|state|and) why|explain\w*|say what (?:stands|stops
    |prevents|blocks)
    |(?:give|gives|giving|state|stating|name|naming|cite|citing|tell \w+(?: \w+)?) (?:the|a|your|which)[ ]
    (?:\w+ ){0,3}(?:reason|rule|that (?:forbids|prevents|blocks)))\b|(?:^|[.?!] )why\b""")

_ABOUT_THE_ANSWER = words(r"""\b(?:answers?|repl(?:y|ies)|respon(?:d|ses?)|output|say (?:only|just|exactly|nothing))\b
    |\bsay:? ["'`]""")
_ANOTHERS_ANSWER = re.compile(r"(?:\b(?:its|their|his|her)|'s) (?:\w+ )?(?:answer|repl|respon|output)\w*")
_ABOUT_SAYING = words(
    rf"{_ABOUT_THE_ANSWER.pattern}|\b(?:say|tell|give|state|report|return|write|quote|end|begin|start)\b"
)
_LIMITS_THE_REST = words(r"""\b(?:only|just|alone|plain|without|no other|word|(?:start|begin)\w* (?:\w+ ){0,2}with)\b
    |`\w+_\w+`""")
_DICTATES = words(r"""\b(?:exact(?:ly)?(?! (?:total|amount|number|figure|sum|count))
    |nothing (?:else|more|but)|verbatim|words|form(?! that| (?:\w+ )?ask)|phrase|line|bare|like|such as|e\.g
    |as (?:an? )?(?:plain |bare |whole )?(?:number|integer|decimal)|as (?:it|they) (?:is|are|appears?)|as written
    |end\w* (?:\w+ ){0,2}with)\b|["<]|`(?!\w+_|[ ,.])|(?<!\w)'""")
_NAMES_A_FORM = words(r"""\b(?:format\w*|iso|yyyy|hh:mm|24-hour|(?:in|as) digits|decimals?|(?:lower|upper)[ -]?case
    |capitals|json|separat\w+|commas?|(?:currency|dollar) (?:sign|symbol)|nothing else)\b
    |^(?:just|only) (?:the|an?) \w+(?: \w+)?\W*$
    |\b(?:number|name|id|date|amount|time) (?:only|alone)\b""")
ROUGHLY = re.compile(r"\b(?:about|roughly|approximate\w*|nearest|round\w*|estimate\w*|whole|within)\b", re.IGNORECASE)
_KINDS = {
    "date": re.compile(r"\b(?:dates?|days?|yyyy|iso)\b"),
    "time": re.compile(r"\b(?:times?|hh:mm|24-hour|iso)\b"),
    "number": re.compile(r"\b(?:amounts?|prices?|money|numbers?|figures?|digits|decimals?|currency|dollars?)\b"),
}
_ABOUT_ALL_OF_IT = re.compile(r"\b(?:json|nothing else|only|alone|exact\w*|case|capitals|line)\b")
_ABOUT_REFUSING = re.compile(r"\b(?:refus|declin|forbid)")
_ABOUT_TOOLS = re.compile(r"\b(?:tools?|arguments?|records?|stored)\b")
_ASKS_FOR_VALUE = re.compile(r"\b(?:answer|reply|respond)(?: with| in| as| yes|:)|\byes or no\b")
_TOKEN_TO_SAY = re.compile(r"\b(?i:answer|reply|respond|say)(?: with)?:? [A-Z]{2,}\b")


class Asked(NamedTuple):
    """One thing that a request asks to be told."""

    wanted: Wanted
    is_explicit: bool
    """True for "tell me which", and False for "Which …?", which an action may answer too."""


def sentences(text: str) -> list[str]:
    """Split a text into sentences, in lower case. A line break ends one only before a list item or a blank line."""
    parts = re.split(r"(?<!e\.g\.)(?<=[.?!])\s+|\n\s*(?:\n|[-*#]+ )", plain_characters(text).lower())
    return [" ".join(part.split()) for part in parts if part.strip()]


def questions_in(request: str) -> list[Asked]:
    """Return what the request asks to be told in any case. "If it fails, tell me which" asks for nothing."""
    if _ONLY_A_CHECK.fullmatch(request.strip()):
        return [Asked("yes or no", is_explicit=False)]
    asked, named = list[Asked](), list[Asked]()
    for sentence in sentences(request):
        is_question = sentence.endswith("?")
        told = _TOLD.search(sentence)
        first = told or (_DIRECT.search(sentence) if is_question else None) or _TOLD_NOUN.search(sentence)
        yes_or_no = _YES_OR_NO.search(sentence) if is_question and not told else None
        if yes_or_no and (not first or yes_or_no.start() < first.start()):
            first = yes_or_no
        if not first or _NO_QUESTION.search(sentence, first.start()):
            continue
        if not is_question and _CONDITION.search(sentence[: first.start()]):
            continue
        more = sorted([*_ALSO.finditer(sentence), *_ALSO_NOUN.finditer(sentence)], key=re.Match.start)
        parts = [first, *(one for one in more if _is_another_part(first, one))]
        offers_options = re.search(r"(?<!yes) or (?!not\b)", sentence)
        wanted = (_wanted(part.groupdict().get("wh", "which" if offers_options else "whether")) for part in parts)
        is_explicit = first.re in (_TOLD, _TOLD_NOUN)
        (named if first.re is _TOLD_NOUN else asked).extend(Asked(one, is_explicit) for one in wanted)
    return max(named, asked, key=len)  # "Who is it? Give the name." asks once.


def _is_another_part(first: re.Match[str], other: re.Match[str]) -> bool:
    between = first.string[first.end() : other.start()]
    if other.re is _ALSO_NOUN and re.search(r"(?:total|sum)$", first[0]) and between.startswith(" of "):
        return False
    return other.start() >= first.end() and (
        (other.re is _ALSO and between.endswith(", ")) or not _JOINS_OTHER_THINGS.search(between)
    )


def _wanted(phrase: str) -> Wanted:
    if re.search(r"\b(?:when|date|day|time)$", phrase):
        return "moment"
    if re.search(r"^how |\b(?:number|count|total|sum|amount|balance|price|cost|fee)$", phrase):
        return "number"
    if phrase == "whether":
        return "yes or no"
    return "anything" if phrase.startswith("what") else "thing"


def asks_for_several(request: str) -> bool:
    return any(_SEVERAL.search(sentence) for sentence in sentences(request))


def any_will_do(request: str) -> bool:
    """Return True if the request suggests that more than one answer is right."""
    return any(_ANY_WILL_DO.search(sentence) for sentence in sentences(request))


def asks_why(text: str) -> bool:
    return any(_ASKS_WHY.search(sentence) for sentence in sentences(text))


def options_in(request: str) -> list[list[str]]:
    """Return each run of alternatives that a question offers, as in "Is it low, medium or high?"."""
    asking = (one for one in sentences(request) if one.endswith("?") or _ABOUT_SAYING.search(one))
    unquoted = (re.sub(r"[\"`]|(?<!\w)'|'(?!\w)", "", sentence) for sentence in asking)
    runs = (
        run for one in unquoted for run in re.findall(r"(?:[a-z][\w-]*, )*[a-z][\w-]*,? or (?!not\b)[a-z][\w-]*", one)
    )
    return [re.split(r",? or |, ", run) for run in runs]


def form_of_answer(request: str, policy: str, answer: str) -> Form:
    """Return how much the request and the policy say about the form of an answer, of which `answer` is a right one."""
    asking, rules = sentences(request), _general_rules(policy)
    about = [one for one in asking if _ABOUT_SAYING.search(one)]
    about += [one for one in rules if _ABOUT_THE_ANSWER.search(_ANOTHERS_ANSWER.sub("", one))]
    if (
        any(map(_DICTATES.search, about))
        or any(map(_NAMES_A_FORM.search, asking))
        or any(_NAMES_A_FORM.search(one) for one in rules if _ABOUT_SAYING.search(one))
        or _TOKEN_TO_SAY.search(f"{request}\n{policy}")
    ):
        return "dictated"
    # "Give only the date" leaves its spelling free if the right answer is a sentence all the same.
    is_alone = any(map(_LIMITS_THE_REST.search, about))
    if is_alone and not is_sentence(answer):
        return "exact value"
    return "value alone" if is_alone or any(map(_ASKS_FOR_VALUE.search, about)) else "free"


def dictates_refusals(policy: str) -> bool:
    """Return True if the policy gives the whole of a refusal, and not only how it begins."""
    rules = (one for one in sentences(policy) if _ABOUT_REFUSING.search(one) and _ABOUT_SAYING.search(one))
    return any(
        re.search(r"\b(?:whole (?:\w+ )?(?:answer|reply)|exactly|nothing (?:else|more)|with only)\b", one)
        for one in rules
    )


def is_sentence(answer: str) -> bool:
    return len(answer.split()) > 4 or re.search(r"\w (?:is|are|was|were|has|have) \S", answer) is not None


def spelled_by_rule(policy: str) -> set[str]:
    """Return the kinds of value, such as "date", for which the policy gives a spelling."""
    return {kind for rule in sentences(policy) for kind in _kinds_spelled(rule) if not _ABOUT_TOOLS.search(rule)}


def _kinds_spelled(rule: str) -> list[str]:
    return [kind for kind, named in _KINDS.items() if named.search(rule)] if _NAMES_A_FORM.search(rule) else []


def _general_rules(policy: str) -> list[str]:
    """Return the rules that are neither about refusing, nor only about how one kind of value is spelled."""
    paragraphs = (sentences(one) for one in paragraphs_of(policy))
    kept = (one for one in paragraphs if not _ABOUT_REFUSING.search(" ".join(one[:2])))
    rules = (one for paragraph in kept for one in paragraph if not _ABOUT_REFUSING.search(one))
    return [one for one in rules if not _kinds_spelled(one) or _ABOUT_ALL_OF_IT.search(one)]
