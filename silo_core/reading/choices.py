"""Finds given choices in prose, and reads the one that an answer makes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

from silo_core.reading.conclusion import Reading, conclude
from silo_core.reading.lead import without_side_remarks
from silo_core.reading.markup import to_prose
from silo_core.reading.mentions import MOST_MENTIONS, Doubt, Mention, Role, TooManyMentions, in_context, words
from silo_core.reading.stance import mark_stance
from silo_core.reading.typography import plain_characters, plain_pattern

# "No" answers only where it stands alone: not in "no problem" or "No. 5".
_ALONE = (
    r"(?= ?(?:[,;:!?)\"'/\n]|\.(?! ?\d)|- |$)| (?:and|or|but|because|if|unless|it|i|you|we|they|he|she|the|that"
    r"|there)\b)"
)
_SPELLINGS = {"yes": rf"yes|yep|yeah|true{_ALONE}", "no": rf"(?:no|nope|false){_ALONE}"}
_SPELLINGS |= {
    "a": r"(?-i:A)(?! (?!is|was|has|and|or|because|wins)[a-z])|(?<=\()a(?=\))|^a(?=\.?$)",
    "i": r"(?-i:I)(?!'| [a-z])",
}
_DENIED_AFTER = words(r"""["']?(?: \([^()]{0,40}\))?(?:'s not
    | (?:(?:is|was|are|were|does|did|do|has|have|would|will|could|should)(?: \w+ly)?(?: not| never| no longer|n't)|can't
    |cannot|won't|never|no longer|(?:is|was|are|were) (?:out|excluded|eliminated|ruled out)
    |ha[sd] (?:nothing to do|no (?:connection|involvement|role|part)|left the|handed)|stepped down
    |handed(?: \w+){0,2} over|is (?:unrelated|irrelevant))\b)""")
_HEDGED_AFTER = re.compile(r" (?:might|may|could|(?:is )?(?:probably|possibly|perhaps|likely|maybe))\b|,? or\b")
_OUTDONE = words(r"""\b(?:over|ahead of|followed by|beats?|beating|outperform(?:s|ed)|outsold|behind|after|besides
    |apart from
    |replac(?:es|ed|ing)|almost|nearly|partially|partly|yet to be|about to be|before(?: it is| being)?) (?:the )?$""")
_FIGURE = r"(?: \([^()]{0,40}\)|,? (?:with|at|on) \W?\d[\d,.]*(?<![,.])%?(?: (?!and\b)\w+)?)?"
_NEXT_ITEM = re.compile(rf"{_FIGURE}(?:,|,? and|,?(?: and)? then) (?:the )?")
_ENDS_AN_ITEM = re.compile(rf"{_FIGURE}(?:[,.;)]| and\b|$)")
_LOWER_PLACE = r"(?:the |a |an |in )?(?:close |distant )?(?:second|third|fourth|next|runners?-up)(?: place|[ -]\w+est)?"
_RANKS = r"(?: (?:is|was|comes|came|ranks|finished))?"
_PLACED_AFTER = re.compile(rf"{_FIGURE}{_RANKS} {_LOWER_PLACE}(?:[,.;)]| \(| and | with | at |$)")
_TRAILS = re.compile(rf"{_FIGURE}{_RANKS}(?: {_LOWER_PLACE},?)?(?: just| well| far)? (?:behind|trails|lost to) ")
_PLACED_BEFORE = re.compile(rf"(?:^|[,;(] ?|and ){_LOWER_PLACE}(?: is| was| comes|:) $")
# A participle states a status only after a finite verb: "is paid", but not "will be paid".
_PARTICIPLE = re.compile(r"(?i)\w+ed|paid|sent|won|lost|sold|done|held|built")
_NOT_FINITE = words(r"""(?<!appears to )(?<!seems to )(?<!confirmed to )(?<!found to )(?<!ended up )\b(?:be|being|get
    |getting|become)(?: \w+ly| marked(?: as)?)? ["']?$""")
_SOMEONE_OF = words(r"""'s (?!the |an? |my |your |our )(?:\w+ )?(?:manager|boss|supervisor|colleague|co-?worker|teammate
    |lead|assistant|deputy|replacement|successor|predecessor|partner|brother|sister|rival|competitor)\b""")
_SPEAKS = re.compile(r" (?:thinks|believes|suspects|guesses|wonders)\b")
_ADDRESSED = re.compile(r"\b(?:according to|hi|hello|dear|thanks,?|cc'd) $")
_CONSIDERED = words(r"""(?:\b(?:compar(?:ed|ing)|consider(?:ed|ing)|checked|reviewed|looked at|among|out of
    |(?:options|choices)(?: are| were|:))
    |^of|^between) (?:both )?$""")


def read_choice(answer: str, among: Mapping[str, Sequence[str]]) -> Reading[str]:
    """Return the choice that an answer makes. `among` gives each choice's patterns, beside its own name."""
    text, emphasised = to_prose(answer)
    try:
        mentions = in_context(text, _scan(text, among))
    except TooManyMentions:
        return Reading(None, f"more than {MOST_MENTIONS:,} mentions of the choices")
    for mention in mentions:
        if mention.value.lower() in ("yes", "no"):
            pass  # What follows is a new clause: "No it isn't."
        elif _DENIED_AFTER.match(mention.after):
            mention.doubt = Doubt.DENIED
        elif _OUTDONE.search(mention.near):
            mention.doubt = Doubt.BOUND
        elif _PARTICIPLE.fullmatch(mention.written) and _NOT_FINITE.search(mention.near):
            mention.doubt = Doubt.UNREAL
        elif _SOMEONE_OF.match(mention.after):
            mention.doubt = Doubt.BOUND
        if _SPEAKS.match(mention.after) or _ADDRESSED.search(mention.near):
            mention.doubt = Doubt.QUOTED
        if _CONSIDERED.search(mention.near):
            mention.role = Role.BASE
        elif _PLACED_AFTER.match(mention.after) or _PLACED_BEFORE.search(mention.near):
            mention.role = Role.ASIDE
    mark_stance(text, mentions)
    for first, second in pairwise(mentions):
        _compare(first, second)
    for mention in mentions:
        if not mention.doubt and (_HEDGED_AFTER.match(mention.after) or mention.near.endswith(" or ")):
            mention.doubt = Doubt.HEDGED
    if mentions and all(one.role is Role.BASE for one in mentions):
        return Reading(None, "choices that are only considered")
    return conclude(text, without_side_remarks(text, mentions, emphasised), "choice")


def _compare(first: Mention[str], second: Mention[str]) -> None:
    """Mark the A of "A is behind B", and the C of "ahead of B and C", though not that of "ahead of B and C wins"."""
    if _TRAILS.fullmatch(first.following):
        first.doubt = first.doubt or Doubt.BOUND
    elif first.doubt is Doubt.BOUND and _NEXT_ITEM.fullmatch(first.following) and _ENDS_AN_ITEM.match(second.after):
        second.doubt = Doubt.BOUND


def _scan(text: str, among: Mapping[str, Sequence[str]]) -> Iterator[Mention[str]]:
    """Yield the mentions in order. Of those that overlap, the longest counts: "New York", not "York"."""
    found: list[Mention[str]] = []
    for choice, patterns in among.items():
        for pattern in (_name_pattern(choice), *map(plain_pattern, patterns)):
            matches = (match for match in _whole_words(pattern).finditer(text) if match[0])
            found += (Mention(choice, *match.span(), match[0]) for match in islice(matches, MOST_MENTIONS + 1))
    if len(found) > MOST_MENTIONS:
        raise TooManyMentions
    last: Mention[str] | None = None
    for mention in sorted(found, key=lambda one: (one.start, -one.end)):
        is_tie = last and (last.start, last.end) == (mention.start, mention.end) and last.value != mention.value
        if not last or mention.end > last.end or is_tie:
            yield (last := mention)


def _name_pattern(choice: str) -> str:
    name = plain_characters(choice).strip()
    spelled = r"[ _-]".join(map(re.escape, re.split(r"[\s_-]+", name)))
    spelled = re.sub(r"(?i)^not(?=\[)", lambda _: r"(?:not|[a-z]{2,6}n't)", spelled)
    return _SPELLINGS.get(name.lower(), spelled)


def _whole_words(pattern: str) -> re.Pattern[str]:
    re.compile(pattern)  # So that an error points into the pattern as it was written.
    flags = re.match(r"(?:\(\?[aimsux]+\))*", pattern)
    assert flags
    return re.compile(rf"{flags[0]}(?<!\w)(?<!\w-)(?:{pattern[flags.end() :]})(?!\w|-\w|\.\d|'t\b)", re.IGNORECASE)
