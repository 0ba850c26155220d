"""Who or what a task says can have only one booking at a time."""

import re

from silo_core.audit.english import stems_of
from silo_core.audit.task_text import TaskText

PEOPLE = stems_of("attendee guest participant invitee organizer organiser host panel")
"""The names of fields that say who takes part."""

_NOT = re.compile(r"\b(?:never|not|cannot|no|nobody|neither|avoid|only one)\b|n['’]t\b")
_EXCEPTION = re.compile(r"\b(?:unless|except|(?:not|no) need)\b")
_PERMITS = re.compile(
    r"\b(?:may|can|fine to) (?:be )?(?:double[- ]?book|overlap|overbook)(?!.*\bcancel)"
    r"|\b(?:overlap|clash)\w* (?:is|are) (?:fine|allowed)"
)
_NOUNS = r"((?:(?!(?:at|in|on|for|from|of|with|to|into|when|if|even)\b)[\w-]+,? ?){1,8})"
_IN_A_PROHIBITION = (
    re.compile(rf"\bdouble[- ]?book(?:ing)? {_NOUNS}"),
    re.compile(r"\bgive (?:an?|any) (\w+) overlapping"),
    re.compile(
        rf"^\W*{_NOUNS}\b(?:must|may|can|cannot|should)\b"
        r".*\b(?:double[- ]?booked|overlap|clash|conflict|another \w+ (?:then|at th)|at a time)"
    ),
)
_FREE = (
    re.compile(r"\b(?:an?|any) (?:free|available) (\w+(?: (?:and|or) \w+)?)"),
    re.compile(r"(\w+) (?:that |who )?(?:is|are|must be)(?: all| both)? (?:free|available)\b(?! (?:of|to|from)\b)"),
)
_ANYONE = re.compile(r"\b(?:person|people|anyone|anybody|nobody|everyone|everybody|we)\b")


def exclusive_nouns(text: TaskText) -> set[str]:
    """Return the stems of words such as "room" in "never double-book a room" or "any free room"."""
    clauses = [part for one in (*text.requests, *text.rules) for part in one.split(", and ")]
    if any(_PERMITS.search(one) and not _NOT.search(one) for one in clauses):
        return set()
    nouns = " ".join(
        words
        for one in clauses
        for pattern in (() if _EXCEPTION.search(one) else _IN_A_PROHIBITION if _NOT.search(one) else _FREE)
        for words in pattern.findall(one)
    )
    return stems_of(nouns) | (PEOPLE if _ANYONE.search(nouns) else set())
