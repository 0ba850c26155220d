"""A probe that gives the right structured answer in another arrangement.

Its keys have no order, and it may come as text. A list has no order either, unless the task asks for one.
"""

import json
import re

from silo_core.audit.answers.fields import StructuredAnswer, structured_answer
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.audit.task_order import ANY_ORDER
from silo_core.jsondata.schemas import properties_of
from silo_core.jsondata.values import Json, KeyPath, compact, pointer
from silo_core.reading.mentions import words
from silo_core.text import words_of

_LISTS_PROBED = 3
_IS_A_REMARK = re.compile(r"notes?|message|comments?|explanation|summary|details?")
_DEMANDS_ORDER = words(r"""\b(?:(?:sorted|ordered|ranked) (?:by|from)|in (?:\w+ order|order of)|ascending|descending
    |alphabetical\w*|chronological\w*|\w+est first)\b""")
_HINTS_AT_ORDER = words(r"""\b(?:sort\w*|rank\w*|ordered|in (?:\w+ )?order|order (?:of|in|they|by)
    |first|last(?! (?:day|week|month|year))
    |top|then|next|follows?|sequence|route|path|steps?|stops|chain|history|itinerary|respectively|pair|range
    |(?:for|of) each|from (?!\d)\w+ to)\b""")


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    answer = structured_answer(auditor, reference)
    if not answer or not isinstance(answer.value, dict | list) or reference.is_matched_by(answer.run_as(None)):
        return

    def expect_pass(attempt: Attempt | None, argument: str, how: str, fix: str) -> None:
        if attempt:
            auditor.expect_pass(attempt, FindingKey("too_strict", None, argument), f"when {how}", fix=fix)

    rearranged = _keys_reversed(answer.value)
    text = json.dumps(rearranged, indent=1, ensure_ascii=False) if auditor.answer_schema else compact(rearranged)
    fix = "Compare context.answer, and not the text." if auditor.answer_schema else "Give the task an answerSchema."
    expect_pass(answer.run_as(text), "(json)", "the same answer is JSON text, with its keys in another order", fix)
    if auditor.answer_schema:
        expect_pass(answer.run_as(f"```json\n{text}\n```"), "(json)", "the same answer is in a code fence", fix)
    for other in _with_other_nulls(answer):
        how = "an optional field is null in place of absent, or the other way round"
        expect_pass(answer.run_with((), other), "(null)", how, "Read an optional field with answer.get(name).")
    root = answer.schema.value
    for name in filter(_IS_A_REMARK.fullmatch, properties_of(root, root)):
        if isinstance(answer.value, dict) and name not in answer.value:
            fix = "Compare the fields that matter, and not the whole answer."
            expect_pass(answer.run_with((), answer.value | {name: "That is all."}), name, f"it adds a {name}", fix)

    lists = [(at, items) for at, items in answer.places() if isinstance(items, list) and items != items[::-1]]
    for key_path, items in lists[:_LISTS_PROBED]:
        place, said = pointer(key_path) or "the top", _said_about(answer, key_path)
        if _DEMANDS_ORDER.search(said) and len(lists) == 1 and not ANY_ORDER.search(said):
            attempt = answer.run_with(key_path, items[::-1])
            if attempt and reference.is_matched_by(attempt := auditor.record(attempt, "fail")):
                message = f"It still passes with the list at {place} reversed, though the task asks for an order."
                key = FindingKey("wrong_words_pass", None, "(order)")
                auditor.report(key, message, attempt, fix="Compare the list as it is, without sorting it.")
        elif not _may_have_order(answer, key_path, said, items):
            how = f"the answer's list at {place} is in another order"
            fix = "check_equal(label, actual, expected, any_order=True), or have the task ask for an order."
            expect_pass(answer.run_with(key_path, items[::-1]), "(items)", how, fix)


def _with_other_nulls(answer: StructuredAnswer) -> list[Json]:
    """Return the answer without its nulls, and with a null for each absent field that may have one."""
    value, root = answer.value, answer.schema.value
    if not isinstance(value, dict):
        return []
    nulls = {name: None for name in properties_of(root, root) if answer.schema.fits({name: None} | value)}
    others = [{name: one for name, one in value.items() if one is not None}, nulls | value]
    return [other for other in others if other != value]


def _may_have_order(answer: StructuredAnswer, key_path: KeyPath, said: str, items: list[Json]) -> bool:
    if ANY_ORDER.search(said):
        return False
    if not all(isinstance(item, str | dict) or answer.reference.ids.row(item) for item in items):
        return True
    rules = [rule for rule in answer.auditor.text.rules if re.search(r"\blist|\banswer.*\b(?:order|sort)", rule)]
    if any(ANY_ORDER.search(rule) and "answer" in rule for rule in rules):
        return _DEMANDS_ORDER.search(said) is not None
    texts = [said, *(rule for rule in rules if not ANY_ORDER.search(rule))]
    return bool(answer.keyword_at(key_path, "prefixItems")) or any(
        pattern.search(text) for pattern in (_HINTS_AT_ORDER, _DEMANDS_ORDER) for text in texts
    )


def _said_about(answer: StructuredAnswer, key_path: KeyPath) -> str:
    described = (answer.keyword_at(at, "description") or "" for at in ((), key_path))
    return " ".join([answer.auditor.request, *described, *words_of(" ".join(key_path))]).lower()


def _keys_reversed(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _keys_reversed(value[key]) for key in reversed(value)}
    return list(map(_keys_reversed, value)) if isinstance(value, list) else value


PROBE = Probe("rearranged answers", "a checked answer that is an object or a list", _run, needs_english=True)
