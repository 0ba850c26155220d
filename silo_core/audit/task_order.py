"""What the words of a task and its policy say about the order of calls."""

import re

from silo_core.audit.task_text import TaskText, spells, stems_of

_SEQUENCE = re.compile(
    r"\b(?:then|afterwards?|beforehand|(?<!the )first|in (?:this|that|the \w+) (?:order|sequence)|prior to|followed by"
    r"|(?:before|after|once|until) "
    r"(?:you|\w+ing|that|it|they|any\w*|(?:the|an?|its) (?:\w+ ){1,3}(?:is|are|has|have)))\b"
)
_NO_WRITE = re.compile(r"\b(?:look|check|read|open|list|verif|identif|ask|tell|say|state|quote|confirm|yes|agree)")
_ORDERS = [
    re.compile(pattern)
    for pattern in (
        r"^\W*(?:before|prior to) (?P<late>[^,]*),(?P<early>.*)",
        r"^(?!.*\b(?:never|not)\b)(?P<early>.*) (?:before|prior to) (?P<late>.*)",
        r"^(?P<early>.*) only then (?P<late>.*)",
        r"^(?=.*\bfirst\b)(?P<early>.*)\bthen\b(?P<late>.*)",
        r"^(?P<late>.*) only (?:after|once) (?P<early>.*)",
        r"^(?=.*\b(?:never|not)\b)(?P<late>.*) (?:before|until|without first) (?P<early>.*)",
    )
]


def may_order(text: TaskText, first: str, second: str) -> bool:
    """Return True if the task might fix the order of calls of these two tools."""
    if any(map(_SEQUENCE.search, text.requests)):
        return True
    if first == second:
        return any(re.search(r"\b(order of|in \w+ order|\w+est first)\b", rule) for rule in text.rules_about(first))
    one, other = (stems_of(a) - stems_of(b) or stems_of(a) for a, b in ((first, second), (second, first)))
    rules = (rule for rule in text.rules if re.search(r"\b(before|after|once|until|first|then|order of)\b", rule))
    if any(one & (words := stems_of(rule)) and other & words for rule in rules):
        return True
    # A rule may describe the earlier write in words that its tool's name lacks.
    return any(
        other & stems_of(match["late"]) and not _NO_WRITE.search(match["early"])
        for rule in text.rules
        for pattern in _ORDERS
        if (match := pattern.search(rule))
    )


def may_order_values(text: TaskText, values: list[str]) -> bool:
    """Return True if a rule might fix the order of two calls of one tool, as "staging before production" does."""
    rules = (rule for rule in text.rules if re.search(r"\b(before|after|first|then)\b", rule))
    return any(spells(rule, value) for rule in rules for value in values)


def orders(text: TaskText, first: str, second: str) -> bool:
    """Return True if the task surely puts what one tool does before what another does."""
    early, late = stems_of(first) - stems_of(second), stems_of(second) - stems_of(first)
    if late and not early:  # As `enrol` is to `drop_enrolment`.
        early = stems_of(first)
    if re.search(r"\bin (this|that|exactly this) order\b", text.request.lower()):
        return True
    for sentence in (*text.requests, *text.rules):
        for pattern in _ORDERS:
            match = pattern.search(re.sub(r"\([^)]*\)", "", sentence))  # A comma in brackets ends no clause.
            if not match or _NO_WRITE.match(match["early"].strip()):
                continue
            if early & stems_of(match["early"]) and late & stems_of(match["late"]):
                return True
    return False
