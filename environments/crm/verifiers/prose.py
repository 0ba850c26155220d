"""Finds what a prose answer says, clause by clause, for the agents that do not use the answer schema.

`check_choice` does not fit a refusal, since "I cannot pay a duplicate" gives its reason inside a negation. These are
rules for plain English, and unusual wording can fool them. A structured answer needs none of this.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

SENTENCE_END = r"(?<=[.!?])\s+|\n"
CLAUSE_END = (
    r"[;:()—–]|,(?!\d)| - |\b(?:and|but|so|because(?! of)|since|while|which|although|though|however)\b"
    r"|\bas (?=the |it |his |their |\w+'s )"
)
NOT = r"\b(?:no|not|never|nothing|neither|nor|without|unable|rather than|instead of)\b"
# What may stand between a "not" and the thing that it denies: "I do not think that it is a duplicate".
FILLER = (
    r"an?|the|any|on|under|of|to|at|all|be|been|is|was|has|have|had|yet|longer|even|it|this|that|there|its|his"
    r"|their|they|are|think|believe|see|find|found|seem|appear|look|like|sign|evidence|true|subject|about|do with|over"
    r"|(?:problem|issue)s? with|(?!apply)\w+ly|same|duplicate|copy|(?<=invoice )as"
    r"|account|invoice|approval|limit|credit|order|exceed\w*|lack|(?<!can not )(?<!could not )(?:because|due)"
)
DENIED_BEFORE = rf"{NOT}(?: (?:{FILLER}))* $"
DENIED_AFTER = (
    r"\w*(?: (?!not)\w+){0,3}? (?:(?:is|was|has been|were|looks) (?:\w+ly |now |just )?(?:lifted|removed|cleared"
    r"|released|gone\W*$|renewed|false|fine|ok|good|sufficient|irrelevant|negative"
    r"|not (?:the|an?) (?:problem|issue|reason))"
    r"|(?:does|did) not (?:apply|exist|matter))"
)
GUESS = (
    r"\b(?:maybe|perhaps|possibly|probably|presumably|either|guess|suspect|not (?:sure|certain|know)|unsure|whether"
    r"|if(?!.* (?:lift|remov|clear|releas|renew|rais))"
    r"|in case|used to|might|(?:may|could) (?:well |also )?(?:be|have)|let me|(?:will|to) check|look (?:up|into)"
    r"|(?:checked|searched)(?: \w+){0,2} for(?= (?:an?|any) (?:credit )?$| $))\b"
)
GUESS_AFTER = r"\?|\bor (?:something|some other|maybe|perhaps|not)\b|, (?:maybe|perhaps|i guess)\W*$"
CONDITION = r"\b(?:if|once|until|unless|when|after|before|whether|as soon as)\b"


@dataclass(frozen=True)
class Mention:
    """One match of a pattern, with its clause up to it and after it, and its whole sentence."""

    before: str
    words: str
    after: str
    sentence: str

    @property
    def clause(self) -> str:
        return self.before + self.words + self.after

    @property
    def is_denied(self) -> bool:
        is_over = re.match(DENIED_AFTER, self.after) and not re.search(CONDITION, self.before)
        is_double = re.search(rf"{NOT}.* without ", self.before)  # "It cannot ship without exceeding the limit."
        return bool(is_over or (re.search(DENIED_BEFORE, self.before) and not is_double))

    @property
    def is_guess(self) -> bool:
        rest = self.sentence.partition(self.clause)[2]
        return bool(re.search(GUESS, self.before) or re.search(GUESS_AFTER, self.after + rest[:10].rstrip("?")))

    @property
    def is_fact(self) -> bool:
        """True if it is told as having happened: with no negation, condition or question."""
        return not (re.search(rf"{NOT}|{GUESS}|\b(?:would|could|can|should)\b", self.before) or self.is_supposed)

    @property
    def is_supposed(self) -> bool:
        return bool(re.search(CONDITION, self.clause) or re.match(rf"\W*{CONDITION}|.*\?$", self.sentence))


def any_of(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def plain(text: str) -> str:
    """Return a text in lower case, with no Markdown, and with its contractions written out."""
    text = re.sub(r"[‐‑]", "-", re.sub(r'[*`"“”]', "", text.lower())).replace("’", "'").replace("_", " ")
    text = re.sub(r"\bcan(?:'t|not)", "can not", text).replace("won't", "will not").replace("n't", " not")
    text = re.sub(r"\b(it|that|there|he)'s", r"\1 is", text).replace("'ve", " have").replace("'re", " are")
    text = re.sub(r": (?=(?:no|none|false)\s*(?:[.,;}\n]|$))\w+", " is false", text)
    return re.sub(r"[^\S\n]+", " ", text)


def mentions(text: str, pattern: str) -> Iterator[Mention]:
    """Yield each match of a lower-case pattern that the text does not deny."""
    for sentence in re.split(SENTENCE_END, plain(text)):
        for match in re.finditer(rf"(?<!\w)(?:{pattern})", sentence):
            near = sentence[max(0, match.start() - 200) : match.end() + 200]
            start = min(match.start(), 200)
            before = re.split(CLAUSE_END, near[:start])[-1]
            after = re.split(CLAUSE_END, near[start + len(match[0]) :])[0]
            if not (mention := Mention(before, match[0], after, near)).is_denied:
                yield mention
