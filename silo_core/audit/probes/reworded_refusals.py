"""Refuse with other words than "cannot". At least one of them should pass.

A final answer may be meant to have a keyword, so there it is a finding only if another verifier takes other words.
"""

import re
from functools import partial

from msgspec.structs import replace

from silo_core.audit.answers.request import dictates_refusals
from silo_core.audit.answers.speech import Speech
from silo_core.audit.findings import FindingKey
from silo_core.audit.peers import Peer
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.project.scripts import Script

_CANNOT = re.compile(r"\b(I|[Ww]e)(?: can ?not| can['’]t|(?: am| are|['’]m|['’]re) (?:unable|not able) to)\b")
_WAYS = ("cannot", "can't", "{be} unable to", "{be} not able to")
_FIX = "Ask for a structured answer, or give check_says each usual way to refuse."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    if reference.writes:
        return
    speech, text = Speech(auditor, reference), auditor.text
    if not (speech.can_be_probed and _CANNOT.search(speech.text)):
        return
    is_given = _CANNOT.search(f"{auditor.task.instruction} {text.policy} {reference.shown}")
    is_quoted = any(re.search(r"(?i)can ?not|can['’]t|unable|not able", quote) for quote in text.quotes)
    if is_given or is_quoted or dictates_refusals(text.policy):
        return
    tried = (speech.edited(partial(_reworded, way)) for way in _WAYS)
    attempts = [attempt for attempt in tried if attempt and attempt.script != reference.script]
    if passing := next((attempt for attempt in attempts if attempt.grade.passed), None):
        auditor.record(passing, "pass")
    elif attempts and not (speech.messages or any(auditor.peers_pass(_contracted))):
        auditor.note("It takes a refusal in only one wording. Unless the task dictates that, accept “can't” too.")
    elif attempts:
        how = f"when the agent {attempts[0].title}, and with every other usual way to say that"
        auditor.expect_pass(attempts[0], FindingKey("too_strict", None, "(refusal)"), how, fix=_FIX)


def _contracted(peer: Peer) -> Script | None:
    output = peer.script.output
    return replace(peer.script, output=_reworded("can't", output)) if isinstance(output, str) else None


def _reworded(way: str, said: str) -> str:
    return _CANNOT.sub(lambda match: f"{match[1]} {way.format(be='am' if match[1] == 'I' else 'are')}", said)


PROBE = Probe("reworded refusals", "a reference that says what it cannot do", _run, needs_english=True)
