"""Write an amount in another way, unless the task says how to write that part of it. Each should pass."""

import re
from collections.abc import Iterator

from silo_core.audit.answers.facts import DIGITS, Fact, amount_of
from silo_core.audit.answers.request import form_of_answer
from silo_core.audit.answers.speech import Speech, reader_for
from silo_core.audit.english import quotes_in
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor

_AMOUNTS_PROBED = 2
_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros"}
_ABOUT_SAYING = re.compile(r"\b(answer|repl[yi]|respon|say|tell|state|gives?\b|quote\b|writ|report)")
_GIVES_A_FORM = re.compile(
    r"\b(in the form(?! that)|format\w*|exactly|verbatim)\b|\b(such as|like|e\.g\.|as in|as) \W?[$£€]"
)
_FIXES_CENTS = re.compile(r"\b(decimals|decimal places?|cents?|pence|penny)\b")
_FIXES_SEPARATORS = re.compile(r"\b(separators?|commas?)\b")
_FIXES_SIGN = re.compile(r"\b(signs?|symbols?|currency)\b")


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    speech = Speech(auditor, reference)
    if not speech.can_be_probed or (speech.has_set_form and not speech.messages):
        return
    amounts = [fact for fact in speech.checked_facts if fact.is_money or (fact.kind == "number" and "," in fact.text)]
    for fact in amounts[:_AMOUNTS_PROBED]:
        for spelling in _spellings(speech, fact):
            if spelling != fact.text and (attempt := speech.swapped(fact, spelling)):
                how = f"when the agent writes “{spelling}” for “{fact.text}”"
                fix = speech.fix_for_messages(reader_for(fact))
                auditor.expect_pass(attempt, FindingKey("too_strict", None, "(spelling)"), how, fix=fix)


def _spellings(speech: Speech, fact: Fact) -> Iterator[str]:
    task, text = speech.auditor.text, fact.text
    sentences = (one for one in (*task.requests, *task.rules) if _ABOUT_SAYING.search(one))
    rules = " ".join(one for one in sentences if not _sets_another_phrase(speech, one))
    # In a set phrase such as "Fee: $N" only the digits are free, and in "Fee: $5.00" not even those.
    phrases = [quote for quote in task.quotes if _is_used(speech, quote)]
    if re.search(r"\d", " ".join(phrases)) or (_GIVES_A_FORM.search(rules) and not phrases):
        return
    form = form_of_answer(task.request, task.policy, speech.text)
    # An amount that must stand alone may be compared nearly as it is.
    is_alone = form in ("dictated", "exact value") and speech.text.strip().removesuffix(".") == text
    if not _FIXES_SEPARATORS.search(rules):
        yield text.replace(",", "") if "," in text or is_alone else DIGITS.sub(f"{amount_of(text):,f}", text)
    if fact.is_money and not (_FIXES_CENTS.search(rules) or is_alone):
        yield text.rstrip("0").rstrip(".") if "." in text else f"{text}.00"
    if fact.is_money and not (_FIXES_SIGN.search(rules) or phrases):
        bare = text.replace(sign := text.lstrip("-")[0], "")
        yield bare if is_alone else f"{bare} {_CURRENCIES[sign]}"
        if not (speech.messages or re.search(r"\bunits?\b", rules)):
            yield bare


def _sets_another_phrase(speech: Speech, sentence: str) -> bool:
    """Return True if the sentence gives a phrase for an amount, such as "Fee: $N", that the agent does not use."""
    phrases = [quote for quote in quotes_in(sentence) if re.search(r"\w\W*[$£€]", quote)]
    return bool(phrases) and not any(_is_used(speech, phrase) for phrase in phrases)


def _is_used(speech: Speech, quote: str) -> bool:
    """Return True if the quote has an amount, and the agent says the words that lead up to it."""
    lead, *rest = re.split("[$£€]", quote)
    return bool(rest) and lead.lower() in speech.text.lower()


PROBE = Probe(
    "respelled amounts", "a checked amount in prose, whose form the task leaves free", _run, needs_english=True
)
