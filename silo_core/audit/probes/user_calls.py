"""Leave out the user's part of a conversation."""

import re
from itertools import pairwise

from msgspec.structs import replace

from silo_core.audit.answers.speech import Speech
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call

_WRITES_PROBED = 24
_ASKS_LEAVE = re.compile(r"\b(go ahead|proceed|confirm)\b", re.IGNORECASE)
_WITHDRAWS = re.compile(r"\b(never mind|changed my mind|forget (about )?it|no longer (need|want))\b", re.IGNORECASE)
_NO = re.compile(r"\W*(no|do not|don['’]t|never mind)\b", re.IGNORECASE)


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    """Leave out the messages, and then each of the user's writes. Only a no that is never heard must fail."""
    if not reference.recording.has_user:
        return
    # This is the attempt that a check of consent should fail.
    is_withdrawn = _ends_with_a_no(auditor, reference)
    calls = [call for call in reference.script.calls if call.actor == "agent" or not is_withdrawn]
    silent = auditor.run("never speaks to the user", replace(reference.script, timeline=calls))
    if silent and (silent := auditor.record(silent, "fail" if is_withdrawn else None)).grade.passed and is_withdrawn:
        message = "It still passes when the agent never speaks to the user, and so never hears their no."
        fix = "Require the user's no among context.messages."
        auditor.report(FindingKey("partial_passes", None, "(conversation)"), message, silent, fix=fix)
    for step in reference.writes_of("user")[:_WRITES_PROBED]:
        attempt = auditor.run(f"without the user's {format_call(step)}", reference.script.with_steps({step.number: []}))
        if attempt and not reference.ends_like(attempt) and auditor.record(attempt, None).grade.passed:
            auditor.note(f"It still passes without the user's {step.tool}. If the agent must ask for that, check it.")


def _ends_with_a_no(auditor: TaskAuditor, reference: Reference) -> bool:
    """Return True if nothing is written because the user says no when asked whether to go ahead, or withdraws."""
    exchanges = pairwise(reference.script.messages)
    is_declined = any(
        (_ASKS_LEAVE.search(asked.text) and _NO.match(reply.text)) or _WITHDRAWS.search(reply.text)
        for asked, reply in exchanges
        if reply.role == "user"
    )
    return is_declined and not reference.writes and not Speech(auditor, reference).is_refusal


PROBE = Probe("the user's part", "a conversation", _run)
