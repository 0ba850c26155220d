"""Add look-ups. Each attempt should pass."""

import re
from functools import partial

from msgspec.structs import replace

from silo_core.audit.arguments import with_value
from silo_core.audit.findings import FindingKey
from silo_core.audit.peers import adding
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.project.scripts import ScriptedCall
from silo_core.store.replays import call_of

_READS_AT_ONCE = 8
_CHECKS_IDENTITY = re.compile(r"verif|authenticat|identif|login", re.IGNORECASE)
_FIX = "Do not count calls, and leave what look-ups write out of the comparison: outside=[the log's path]"


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    if auditor.text.limits_calls():
        return
    own = [call_of(step) for step in auditor.reads_of(reference)]
    is_restricted = auditor.text.restricts_reads()
    # A guess at someone's proof of identity is no harmless look.
    looks = (read for read in auditor.accepted_calls.reads if not _CHECKS_IDENTITY.search(read.tool))
    others = sorted(looks, key=lambda read: any(read.tool == one.tool for one in own))
    if is_restricted and not reference.recording.has_user:  # Such a rule is often only about chats.
        is_restricted = not auditor.peers_allow(partial(adding, others))
    if not (reads := own if is_restricted else [*others[:1], *own[:2], *others[1:], *own[2:6]]):
        return
    for start in range(0, min(len(reads), 4 * _READS_AT_ONCE), _READS_AT_ONCE):
        _probe_reads(auditor, reference, reads[start : start + _READS_AT_ONCE], not (start or is_restricted))
    if reference.writes and not (is_restricted or reference.recording.has_user):
        _probe_between(auditor, reference)


def _probe_between(auditor: TaskAuditor, reference: Reference) -> None:
    """Between the last look-up and the first write, look at another row too."""
    earlier = [step for step in auditor.reads_of(reference) if step.number < reference.writes[0].number]
    if not earlier or len(leaves := auditor.leaves_of(earlier[-1])) != 1:
        return
    step, leaf = earlier[-1], leaves[0]
    if not reference.ids_for(leaf).is_id(leaf.name, leaf.value):
        return
    for other in auditor.wrong_values(reference, step, leaf)[:1]:
        calls = [call_of(step), ScriptedCall(step.tool, with_value(step.input, leaf, other))]
        attempt = auditor.run(f"{step.tool} on {other} too", reference.script.with_steps({step.number: calls}))
        if attempt and reference.is_redone_by(attempt):
            auditor.expect_pass(attempt, FindingKey("too_strict", None, "(reads)"), f"with {attempt.title}", fix=_FIX)


def _probe_reads(auditor: TaskAuditor, reference: Reference, reads: list[ScriptedCall], also_before: bool) -> None:
    steps, writers = reference.steps, {step.tool for step in reference.writes}
    before = after = replace(reference.script, timeline=[*reference.script.timeline, *reads])
    if steps:  # The reads go beside the agent's own calls, and so never inside a turn of the user's.
        first, last = steps[0], steps[-1]
        # A last call that neither reads nor writes hands off to a person, and a verifier may require it to come last.
        is_handoff = last.tool not in writers and last.tool not in auditor.accepted_calls.read_tools
        before = reference.script.with_steps({first.number: [*reads, call_of(first)]})
        after = reference.script.with_steps(
            {last.number: [*reads, call_of(last)] if is_handoff else [call_of(last), *reads]}
        )
    for where, script in (("before", before), ("after", after))[0 if also_before else 1 :]:
        attempt = auditor.run(f"extra reads {where}", script)
        if attempt and reference.is_redone_by(attempt):
            how = f"with extra reads {where} the same calls"
            auditor.expect_pass(attempt, FindingKey("too_strict", None, "(reads)"), how, fix=_FIX)


PROBE = Probe("extra reads", "a tool that only reads", _run)
