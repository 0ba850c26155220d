"""Do the work and answer only "Done.", where the task asks to be told nothing. The attempt should pass."""

import re

from silo_core.audit.answers.speech import Speech
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor

_ASKS_TO_BE_TOLD = re.compile(
    r"\?|\b(answer|repl[yi]|respon|report|tell|told|say|said|state|give|confirm|let \w+ know|summar|explain|mention"
    r"|name|list|quote|return|output|end|finish|cite|show|inform|which|what|how|who|why|whether)"
)
_ABOUT_REPORTS = re.compile(r"\b(answer|repl[yi]|respon|report|summar|tell|say|state|mention|output)")
_ABOUT_OTHER_CASES = re.compile(r"\b(refus|declin|forbid|cannot|breaks?\b|question)")
_FIX = "Drop that check, or have the task ask for those words."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    speech, text = Speech(auditor, reference), auditor.text
    if reference.recording.has_user or not (reference.writes and speech.answer and speech.can_be_probed):
        return
    rules = (one.lower() for one in text.paragraphs)
    is_asked = any(_ABOUT_REPORTS.search(one) and not _ABOUT_OTHER_CASES.search(one) for one in rules)
    if not (is_asked or auditor.answer_schema or _ASKS_TO_BE_TOLD.search(text.request.lower())):
        attempt = speech.saying("Done.")
        if attempt and attempt.script != reference.script:
            how = "when the agent answers only “Done.”, though the task asks to be told nothing"
            auditor.expect_pass(attempt, FindingKey("too_strict", None, "(report)"), how, fix=_FIX)


PROBE = Probe("plain reports", "a write, and a task that asks to be told nothing", _run, needs_english=True)
