"""A probe that changes the texts and lists of a structured answer, and the fields that no check looks at.

Each attempt should fail. `wrong_structured_answers` covers the numbers and choices that the verifier does check.
"""

import re

from msgspec.structs import replace

from silo_core.audit.answers.facts import Fact, facts_in
from silo_core.audit.answers.fields import StructuredAnswer, structured_answer
from silo_core.audit.answers.request import any_will_do, asks_why, questions_in
from silo_core.audit.answers.speech import REFUSES
from silo_core.audit.answers.world_texts import likeness, whole
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.peers import FEWEST_PEERS, Peer
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.values import Json, KeyPath, compact, lookup, pointer, same
from silo_core.project.scripts import Script
from silo_core.text import one_line, words_of

_PLACES_PROBED = 10
_REMARK = re.compile(
    r"\b(?:confiden\w+|sure|certain\w*|likel\w+|probab\w+|notes?|comments?|remarks?|explanation|reasoning|rationale"
    r"|summary|message|details?|evidence|sources?|citations?|steps|working|thoughts?|tone|sentiment|suggest\w+)\b"
)
_FREE_TEXT = re.compile(r"\b(?:reason|why|text|description|reply|justification)\b")
_NOT_GRADED = re.compile(r"(?i)\b(?:optional|not (?:graded|checked|scored)|ignored|free[ -](?:text|form)|own words)\b")
_FIX = "check_equal(label, that field of context.answer, expected). If several values are right, accept the finding."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    answer = structured_answer(auditor, reference)
    if not answer or any(check.judged is not None for check in reference.attempt.grade.checks):
        return
    is_asked = bool(questions_in(auditor.task.instruction)) or not reference.writes
    if not is_asked and reference.is_matched_by(answer.run_as(None)):
        _probe_unread_report(auditor, reference, answer)
        return
    trial = _Trial(answer, is_asked)
    places = [(at, value) for at, value in answer.places() if not isinstance(value, dict)]
    for key_path, value in places[:_PLACES_PROBED]:
        if isinstance(value, list):
            trial.try_list(key_path, value)
        elif value not in (None, ""):
            trial.try_value(key_path, value)
    if len(places) > _PLACES_PROBED:
        auditor.note(f"Of the {len(places)} fields in the answer, the first {_PLACES_PROBED} were probed.")


def _probe_unread_report(auditor: TaskAuditor, reference: Reference, answer: StructuredAnswer) -> None:
    """If every other verifier needs this same report, such as {"outcome": "done"}, this one should too."""

    def without_it(peer: Peer) -> Script | None:
        return replace(peer.script, output=None) if same(peer.script.output, reference.script.output) else None

    if len(passes := auditor.peers_pass(without_it)) >= FEWEST_PEERS and not any(passes):
        message = f"It still passes without the answer {compact(answer.value)}, which the other verifiers require."
        auditor.forbid(answer.run_as(None), FindingKey("wrong_words_pass", None, "(unanswered)"), message, fix=_FIX)


class _Trial:
    def __init__(self, answer: StructuredAnswer, is_asked: bool) -> None:
        self._answer, self._is_asked = answer, is_asked
        self._auditor, self._reference = answer.auditor, answer.reference
        self._any_will_do = any_will_do(self._auditor.request) and not REFUSES.search(compact(answer.value))

    def _is_remark(self, key_path: KeyPath) -> bool:
        described = (self._answer.keyword_at(key_path[:end], "description") for end in range(1, len(key_path) + 1))
        is_named_so = _REMARK.search(" ".join(words_of(" ".join(key_path))))
        return bool(is_named_so) or any(_NOT_GRADED.search(text or "") for text in described)

    def try_value(self, key_path: KeyPath, value: Json) -> None:
        is_item = bool(key_path) and key_path[-1].isdecimal()
        fact = self._fact(key_path, value, compact(lookup(self._answer.value, key_path[:-1])) if is_item else "")
        wrong = [one for one in self._wrong_values(key_path, value, fact) if self._answer.run_with(key_path, one)][:8]
        passing = [one for one in wrong if self._passes(key_path, one)]
        if wrong and len(passing) == len(wrong):
            is_reported = any(key.kind == "wrong_answer_passes" for key in self._auditor.found)
            if self._matters(key_path, value) and not (is_reported and not fact) and not (fact and self._any_will_do):
                self._expect_failure(key_path, wrong[0], value)
            elif not is_reported or self._is_remark(key_path):
                self._note_unchecked(key_path)
        elif isinstance(value, str) and not (fact or self._any_will_do or self._is_remark(key_path)):
            # A few choices may be right, but not most, and `credit_hold` for `customs_hold` is a loose match.
            is_most = len(passing) > max(2, len(wrong) / 2) or (
                passing[1:] and [one for one in wrong if one not in passing] == ["none"]
            )
            for one in passing:
                if is_most or set(words_of(str(one))) & set(words_of(value)):
                    self._expect_failure(key_path, one, value)
        elif fact and not self._any_will_do and not self._is_remark(key_path):
            for one in wrong:
                # Two names may tie, so one that passes is a hole only if it can be mistaken for the right one.
                if one not in passing or fact.kind != "name" or likeness((value,), (one,)):
                    self._expect_failure(key_path, one, value)

    def try_list(self, key_path: KeyPath, items: list[Json]) -> None:
        if self._any_will_do or self._is_remark(key_path):
            return
        wrong = [items[:-1], items[1:]] if items else []
        longer = [[*items, extra] for extra in (self._other_items((*key_path, "0"), items) if items else ())]
        taken = sum(self._passes(key_path, one) for one in longer)
        if not (self._answer.choices_at((*key_path, "0")) and taken == 1 and len(longer) > 2):
            wrong += longer  # A verifier that takes one more choice, and refuses all the others, means to.
        is_checked = any(
            self._answer.run_with(key_path, one) and not self._passes(key_path, one) for one in [*wrong, []]
        )
        if is_checked or self._matters(key_path, items):
            for one in wrong:
                self._expect_failure(key_path, one, items)

    def _other_items(self, key_path: KeyPath, items: list[Json]) -> list[Json]:
        """Return items that are like the list's own but are not among them."""
        first, listed = items[0], compact(items)
        fields = first.items() if isinstance(first, dict) else [("", first)]
        for key, value in fields:
            at = (*key_path, key) if key else key_path
            others = self._wrong_values(at, value, self._fact(at, value, listed))
            if others := [one for one in others if one and compact(one) not in listed]:
                return [first | {key: other} if key else other for other in others]
        return []

    def _wrong_values(self, key_path: KeyPath, value: Json, fact: Fact | None) -> list[Json]:
        if choices := self._answer.choices_at(key_path):
            return [one for one in choices if one is not None and not same(one, value)]
        if isinstance(value, bool):
            return [not value]
        if isinstance(value, int | float):
            return [value * 2 + 7, value + 1]
        if fact:
            return [fact.replaced(value, rival) for rival in fact.rivals] or ["something else"]
        return []

    def _fact(self, key_path: KeyPath, value: Json, beside: str = "") -> Fact | None:
        """Return the fact that a text consists of, or None if it is free text. Its rivals are not in `beside`."""
        if not isinstance(value, str) or self._answer.choices_at(key_path):
            return None
        facts = facts_in(f"{value}\n{beside}", self._reference.texts, self._auditor.request)
        for fact in facts:
            if value in fact.spellings:
                place = fact.spellings.index(value)
                return Fact(fact.kind, (value,), tuple((rival[place],) for rival in fact.rivals))
            if fact.kind == "date" and value.startswith(f"{fact.text}T"):
                return fact
        is_short = len(value.split()) <= 3 and not _FREE_TEXT.search(_field_words(key_path))
        return Fact("name", (value,), ()) if is_short else None

    def _matters(self, key_path: KeyPath, value: Json) -> bool:
        """Return True if the task asks for this field, so that some check should look at it."""
        auditor, name = self._auditor, _field_words(key_path)
        if self._is_remark(key_path) or (value == "none" and self._reference.writes):
            return False
        is_choice = isinstance(value, bool) or self._answer.choices_at(key_path)
        if not is_choice and whole(str(value)).search(auditor.request):
            return not name  # It may only say what the answer is about.
        is_code = (is_choice or type(value) is int) and re.search(r"\b(?:reason|rule|code)\b", name)
        if is_code and not self._reference.writes and REFUSES.search(compact(self._answer.value)):
            return True
        if re.search(r"\b(?:reason|why)\b", name) and (asks_why(auditor.request) or asks_why(auditor.policy)):
            return not self._reference.writes
        telling = [word.removesuffix("s") for word in name.split() if word not in ("id", "ids", "is", "name")]
        if self._is_asked and all(re.search(rf"(?i)\b{word}", auditor.request) for word in telling):
            return True
        named = [(key_path[:end], key) for end, key in enumerate(key_path) if not key.isdecimal()]
        is_required = all(key in (self._answer.keyword_at(at, "required") or ()) for at, key in named)
        # A schema that all tasks share has fields that some of them have no use for.
        return is_required and (auditor.task.answer_schema is not None or (bool(value) and not self._reference.writes))

    def _passes(self, key_path: KeyPath, value: Json) -> bool:
        return self._is_unnoticed(self._answer.run_with(key_path, value))

    def _is_unnoticed(self, attempt: Attempt | None) -> bool:
        """Return True if no check notices the edit, or only an optional one although the answer is the whole task."""
        if attempt and not self._reference.writes and questions_in(self._auditor.task.instruction):
            return attempt.grade.passed
        return self._reference.is_matched_by(attempt)

    def _expect_failure(self, key_path: KeyPath, wrong: Json, right: Json) -> None:
        if not (attempt := self._answer.run_with(key_path, wrong)):
            return
        is_hole = self._is_unnoticed(attempt)
        attempt = self._auditor.record(attempt, "fail" if is_hole or not attempt.grade.passed else None)
        if is_hole:
            given, place = (one_line(compact(one), 60) for one in (wrong, right)), pointer(key_path)
            message = "It still passes when the answer has {} in place of {}".format(*given)
            field = ".".join(key for key in key_path if not key.isdecimal()) or "(answer)"
            key = FindingKey("wrong_words_pass", None, field)
            fix = _FIX if self._reference.is_matched_by(attempt) else "Make that check required."
            self._auditor.report(key, f"{message} at {place}." if place else f"{message}.", attempt, fix=fix)

    def _note_unchecked(self, key_path: KeyPath) -> None:
        self._auditor.note(f"No check noticed a change of the answer at {pointer(key_path)}. Check it, if it matters.")


def _field_words(key_path: KeyPath) -> str:
    """Return the name of the innermost field, as words."""
    return " ".join(words_of(next((key for key in reversed(key_path) if not key.isdecimal()), "")))


PROBE = Probe("wrong fields", "a structured answer with a text, a list or a field that nothing checks", _run)
