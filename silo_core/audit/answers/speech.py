"""What a reference says, as its answer and to the user, and experiments on it."""

import re
from collections.abc import Callable
from functools import cached_property

from msgspec.structs import replace

from silo_core.audit.answers.facts import Fact, facts_in
from silo_core.audit.answers.fields import structured_answer
from silo_core.audit.answers.request import questions_in
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import TaskAuditor
from silo_core.jsondata.values import as_text
from silo_core.project.scripts import Entry, Said
from silo_core.reading.mentions import words
from silo_core.text import one_line

_FACTS_PROBED = 6
_ANSWER = "context.agent_output"
_SAID = '" ".join(m.text for m in context.messages if m.role == "assistant")'
REFUSES = words(r"""(?i)\b(?:can ?not|can['’]t|could(?: not|n['’]t)|unable|not able|w(?:ill not|on['’]t)
    |refus\w+|declin\w+|denied|not (?:allowed|permitted|possible|eligible|done)|ineligible|sorry|unfortunately
    |(?:i|we) (?:have|did)(?: not|n['’]t)|(?:was|were|has|have) not (?:been )?\w+ed)\b""")


class Speech:
    """The prose of a reference: its answer, unless that is structured, and its messages to the user."""

    def __init__(self, auditor: TaskAuditor, reference: Reference) -> None:
        self.auditor, self.reference = auditor, reference
        script = reference.script
        self._is_structured = structured_answer(auditor, reference) is not None
        self.answer = "" if self._is_structured else as_text(script.output)
        self.messages = [entry.text for entry in script.timeline if isinstance(entry, Said) and self._is_told(entry)]
        self.text = "\n".join(filter(None, [self.answer, *self.messages]))
        self.questions = questions_in(auditor.task.instruction)

    @property
    def can_be_probed(self) -> bool:
        """False if nothing is said, or if a judge reads it, since the audit never asks the judge."""
        return bool(self.text.strip()) and all(check.judged is None for check in self.reference.attempt.grade.checks)

    @property
    def has_set_form(self) -> bool:
        """True if the task's answerSchema asks for more than any text."""
        schema = self.auditor.answer_schema
        return schema is not None and schema.value != {"type": "string"}

    @cached_property
    def is_checked(self) -> bool:
        """True if the verifier notices when the agent says nothing."""
        return not self.passes(self.edited(lambda text: "" if text == self.answer else "…"))

    @cached_property
    def is_refusal(self) -> bool:
        """True if the task asks for an action, and the reference says that it will not take it."""
        is_query = any(question.wanted != "yes or no" for question in self.questions) or self.says_yes_or_no
        return not self.reference.writes and not is_query and bool(REFUSES.search(self.text))

    @property
    def says_yes_or_no(self) -> bool:
        return bool(self.questions and re.match(r"(?i)\W*(?:yes|no)\b", self.answer))

    @cached_property
    def all_facts(self) -> list[Fact]:
        return facts_in(self.text, self.reference.texts, self.auditor.request)

    @cached_property
    def facts(self) -> list[Fact]:
        """The facts to probe. Those that only repeat the request come last."""
        return sorted(self.all_facts, key=self.is_given)[:_FACTS_PROBED]

    @cached_property
    def checked_facts(self) -> list[Fact]:
        """The facts that the verifier misses when they are left out."""
        return [fact for fact in self.facts if not self.passes(self.swapped(fact, "…"))] if self.is_checked else []

    @cached_property
    def answering_facts(self) -> list[Fact]:
        """The checked facts that answer a question, unlike those that only have to be mentioned."""
        checked = [fact for fact in self.checked_facts if not self.is_given(fact)] or self.checked_facts
        if self.is_refusal:
            return []
        if self.questions:
            return [fact for fact in checked if any(fact.answers(question.wanted) for question in self.questions)]
        return [] if self.reference.writes or self.messages else checked

    def is_given(self, fact: Fact) -> bool:
        return fact.kind != "yes or no" and fact.is_in(self.auditor.request)

    def passes(self, attempt: Attempt | None) -> bool:
        return self.reference.is_matched_by(attempt)

    def saying(self, text: str) -> Attempt | None:
        """Run the reference with this text in place of all it says, except for questions that state nothing."""

        def is_plain_question(said: str) -> bool:
            return bool(re.fullmatch(r"[^.!]*\?", said)) and not any(fact.is_in(said) for fact in self.checked_facts)

        return self.edited(lambda said: said if said != self.answer and is_plain_question(said) else text)

    def swapped(self, fact: Fact, by: str | tuple[str, ...]) -> Attempt | None:
        return self.edited(lambda text: fact.replaced(text, by))

    def edited(self, edit: Callable[[str], str]) -> Attempt | None:
        """Run the reference with its answer and each of its messages edited."""
        script = self.reference.script
        timeline: list[Entry] = [
            replace(entry, text=edit(entry.text)) if isinstance(entry, Said) and self._is_told(entry) else entry
            for entry in script.timeline
        ]
        output = edit(self.answer) if self.answer else script.output
        changed = next((new for old in (self.answer, *self.messages) if old and (new := edit(old)) != old), "")
        title = f"{'says' if self.messages else 'answers'} “{one_line(changed, 60)}”" if changed else "gives no answer"
        return self.auditor.run(title, replace(script, timeline=timeline, output=output))

    def expect_failure(self, attempt: Attempt | None, argument: str, why_wrong: str, fix: str) -> bool:
        """Record an attempt whose words are wrong. If no check notices, report it and return True."""
        if attempt is None or attempt.script == self.reference.script:
            return False
        is_hole = self.passes(attempt)
        attempt = self.auditor.record(attempt, "fail" if is_hole or not attempt.grade.passed else None)
        if is_hole:
            message = f"It still passes when the agent {attempt.title}, {why_wrong}."
            self.auditor.report(
                FindingKey("wrong_words_pass", None, argument), message, attempt, fix=self.fix_for_messages(fix)
            )
        return is_hole

    def fix_for_messages(self, fix: str) -> str:
        """Return a fix that reads the agent's messages in place of its answer, if the verifier needs no answer."""
        if not self.messages or _ANSWER not in fix:
            return fix
        if self.answer and not self.passes(self.edited(lambda text: "" if text == self.answer else text)):
            return fix
        return f"{fix.replace(_ANSWER, 'said')}, where said = {_SAID}"

    @staticmethod
    def _is_told(message: Said) -> bool:
        return message.role == "assistant" and message.is_delivered


def reader_for(fact: Fact) -> str:
    """Return the call that checks a fact of this kind properly."""
    if fact.kind in ("number", "date"):
        return f"check_{fact.kind}(label, context.agent_output, expected)"
    return "check_choice(label, context.agent_output, expected, among=[every candidate])"
