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
    r"|\b(?:overlap|clash|double[- ]?book)\w* (?:is|are) (?:fine|allowed)"
)
_NOUNS = r"((?:(?!(?:at|in|on|for|from|of|with|to|into|when|if|even)\b)[\w-]++,? ?){1,8})"
_CLASH = r"double[- ]?booked|overlap|clash|conflict(?!s? of)|another \w+ (?:then|at th)|one \w+ at a time"
# The first that matches a prohibition names its nouns.
_PROHIBITIONS = (
    re.compile(rf"\b(?:{_CLASH}).*\bthe same (\w+)"),
    re.compile(rf"\bdouble[- ]?book(?:ing)? {_NOUNS}"),
    re.compile(r"\bgive (?:an?|any) (\w+) overlapping"),
    re.compile(rf"^\W*{_NOUNS}\b(?:must|may|can|cannot|should)\b.*\b(?:{_CLASH})"),
)
_FREE = re.compile(
    r"\b(?:an?|any) free (\w+(?: (?:and|or) \w+)?)"
    r"|(\w+) (?:(?:that|who) (?:is|are)|must be|are all|are both) free\b(?! (?:of|to|from)\b)"
)
_ANYONE = re.compile(r"\b(?:person|people|anyone|anybody|nobody|everyone|everybody|we)\b")


def exclusive_nouns(text: TaskText) -> set[str]:
    """Return the stems of words such as "room" in "never double-book a hotel room" or "any free room"."""
    clauses = [part for one in (*text.requests, *text.rules) for part in one.split(", and ")]
    if any(_PERMITS.search(one) and not _NOT.search(one) for one in clauses):
        return set()
    named = ",".join(_named_in(one) for one in clauses if not _EXCEPTION.search(one))
    phrases = filter(None, map(str.split, re.split(r",| (?:and|n?or) ", named)))
    # A phrase is about its last noun, but a staff member is found in a field named for the staff.
    nouns = " ".join(word for words in phrases for word in words[-2 if words[-1] == "member" else -1 :])
    return stems_of(nouns) | (PEOPLE if _ANYONE.search(nouns) else set())


def _named_in(clause: str) -> str:
    if not _NOT.search(clause):
        return ",".join(map("".join, _FREE.findall(clause)))
    return next((match[1].strip() for pattern in _PROHIBITIONS if (match := pattern.search(clause))), "")
