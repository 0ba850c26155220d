"""Attempts that do the right things and give the wrong number."""

import re
from collections.abc import Iterator
from decimal import Decimal

from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.task_auditor import Reference, TaskAuditor
from silo_core.jsondata.values import as_text
from silo_core.project.scripts import Script
from silo_core.store.events import RunStart
from silo_core.text import one_line

# A number that stands by itself: not the digits of an id, a date or a version.
_NUMBER = re.compile(r"(?<![\w#/])(?<!\w[-.])(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![\w/]|[-.]\d)")
_ASKS_FOR_NUMBER = re.compile(r"\b(how (many|much)|count the|what is the (number|total|sum))\b", re.IGNORECASE)
_NUMBERS_PROBED = 8


def probe_answer(auditor: TaskAuditor, reference: Reference) -> None:
    answer = as_text(reference.script.output)

    def answering(text: str) -> Attempt | None:
        script = Script(reference.script.calls, text, reference.script.messages)
        return auditor.make(f"answers “{one_line(text, 60)}”" if text else "gives no answer", script)

    def is_fooled(made: Attempt | None) -> bool:
        """No check notices. One that is only optional and does notice is no hole."""
        return made is not None and made.grade.passed and made.grade.reward >= reference.attempt.grade.reward

    silent = answering("") if answer else None
    if silent is None or is_fooled(silent):
        return
    auditor.file(silent, None)
    if not (numbers := list(dict.fromkeys(_NUMBER.findall(answer)))):
        auditor.skip(f"The answer in {reference.attempt.title} has no number, so no wrong answer was made of it.")
        return
    if len(numbers) > _NUMBERS_PROBED:
        auditor.skip(f"Of the {len(numbers)} numbers in the answer, the first {_NUMBERS_PROBED} were probed.")
        del numbers[_NUMBERS_PROBED:]

    # Changed rather than removed, since a gap would break JSON whichever number it was.
    mattering = [number for number in numbers if not is_fooled(answering(_replaced(answer, number, _unlike(number))))]
    question = _instruction(reference)
    unasked = [number for number in numbers if number not in _NUMBER.findall(question)]
    if not mattering and not is_fooled(answering(re.sub(r"\d", "", answer))):
        # The right digits are also elsewhere, as 1 is in TKT-001, or any will do. Which number is enough alone?
        mattering = [number for number in unasked or numbers if is_fooled(answering(_only(answer, number)))]
    # Any words will do. That is a hole if a number was asked for, and none if a refusal happens to mention one.
    is_asked_for = answer.strip() in numbers or (_ASKS_FOR_NUMBER.search(question) and not reference.writes)
    if not mattering and len(unasked) == 1 and is_asked_for and is_fooled(answering("No idea.")):
        mattering = unasked

    for number in mattering:
        for how, wrong in _wrong_numbers(number):
            if made := answering(_replaced(answer, number, wrong)):
                made = auditor.file(made, "fail" if is_fooled(made) or not made.grade.passed else None)
                if is_fooled(made):
                    message = f"It still passes when the answer has “{wrong}” in place of “{number}”."
                    auditor.report(FindingKey("wrong_answer_passes", None, how), message, made)


def _instruction(reference: Reference) -> str:
    start = reference.recording.events[0]
    assert isinstance(start, RunStart)
    return start.task.instruction


def _unlike(number: str) -> str:
    """Of the same shape, far away, and sharing no digit if that can be."""
    digits = "987654321" if number[0] < "5" else "123456789"
    return re.sub(r"\d", next((digit for digit in digits if digit not in number), digits[0]), number)


def _replaced(answer: str, number: str, replacement: str) -> str:
    return _NUMBER.sub(lambda match: replacement if match[0] == number else match[0], answer)


def _only(answer: str, number: str) -> str:
    return number.join(re.sub(r"\d", "", part) for part in _replaced(answer, number, "\0").split("\0"))


def _wrong_numbers(number: str) -> Iterator[tuple[str, str]]:
    value, style = Decimal(number.replace(",", "")), ",f" if "," in number else "f"
    nearby = [format(value + by, style) for by in (1, -1, 2, -2, 3, 4) if value + by >= 0][:4]
    yield from (("(nearby)", wrong) for wrong in nearby[:2])
    yield "(containing)", f"1{number}" if len(number.partition(",")[0]) != 3 or "," not in number else f"1,{number}"
    if "." not in number and value:
        yield "(containing)", number + (",000" if "," in number else "0")
    for place in (2, 0, len(nearby)):
        guesses = [*nearby[:place], number, *nearby[place:]]
        yield "(list)", f"{', '.join(guesses[:-1])} or {guesses[-1]}"
