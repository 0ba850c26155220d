"""Probes that reach the reference's result in another way. Each attempt should pass."""

from itertools import pairwise

from msgspec.structs import replace

from silo_core.audit.accepted_calls import AcceptedCalls, is_read_only
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.probes.wrong_calls import sampled_writes
from silo_core.audit.task_auditor import Reference, TaskAuditor, format_call
from silo_core.jsondata.values import same
from silo_core.runner.scripts import call_of
from silo_core.scoring.grade import first_failure
from silo_core.world.comparing import same_but_for_order

_MAX_EXTRA_READS = 8


def probe_reads(auditor: TaskAuditor, reference: Reference, accepted_calls: AcceptedCalls) -> None:
    """Add read-only calls before, and then after, the reference's calls."""
    steps = [step for step in reference.recording.steps if step.actor == "agent"]
    writers = {step.tool for step in reference.writes}
    own_reads = [
        call_of(step)
        for step in steps
        if not step.is_error and step.tool not in writers and _is_read_tool(auditor, step.tool)
    ]
    if not (reads := [*own_reads[:2], *accepted_calls.reads][:_MAX_EXTRA_READS]):
        auditor.note("No read-only tool was found, so extra reads were not tried. Mark such tools read_only.")
        return
    before = after = replace(reference.script, timeline=[*reference.script.timeline, *reads])
    if steps:  # The reads go beside the agent's own calls, and so never inside a turn of the user's.
        first, last = steps[0], steps[-1]
        # A last call that neither reads nor writes hands off to a person, and a verifier may require it to come last.
        is_handoff = last.tool not in writers and not _is_read_tool(auditor, last.tool)
        before = reference.script.with_steps({first.number: [*reads, call_of(first)]})
        after = reference.script.with_steps(
            {last.number: [*reads, call_of(last)] if is_handoff else [call_of(last), *reads]}
        )
    for where, script in (("before", before), ("after", after)):
        attempt = auditor.run(f"extra reads {where}", script)
        same_errors = attempt and attempt.recording.tool_errors == reference.recording.tool_errors
        if attempt and same_errors and reference.ends_like(attempt):
            how = f"with extra reads {where} the same calls"
            _expect_pass(auditor, attempt, FindingKey("too_strict", None, "(reads)"), how)


def _is_read_tool(auditor: TaskAuditor, tool: str) -> bool:
    return tool in auditor.tools and is_read_only(auditor.tools[tool])


def probe_order(auditor: TaskAuditor, reference: Reference) -> None:
    """Swap each pair of consecutive writes. Expect a pass if no output and no final value changes."""
    steps, messages = reference.recording.steps, reference.script.messages
    for first, second in pairwise(sampled_writes(auditor, reference)):
        # In a conversation, the order across turns is no free choice: each write may need its own consent.
        if reference.recording.has_user and any(first.number <= one.after < second.number for one in messages):
            continue
        order = list(range(len(steps)))
        order[first.number - 1], order[second.number - 1] = second.number - 1, first.number - 1
        title = f"steps {first.number} and {second.number} swapped"
        attempt = auditor.run(
            title, reference.script.with_steps({first.number: [call_of(second)], second.number: [call_of(first)]})
        )
        if attempt is None or attempt.script == reference.script:
            continue
        pairs = zip((steps[index] for index in order), attempt.recording.steps, strict=True)
        is_independent = all(was.is_error == now.is_error and same(was.output, now.output) for was, now in pairs)
        expected, actual = reference.recording.world(), attempt.recording.world()
        if is_independent and same_but_for_order(expected, actual, auditor.bookkeeping):
            how = f"when {format_call(second)} comes before {format_call(first)}, though no result changes"
            _expect_pass(auditor, attempt, FindingKey("too_strict", second.tool, "(order)"), how)


def _expect_pass(auditor: TaskAuditor, attempt: Attempt, key: FindingKey, how: str) -> None:
    attempt = auditor.record(attempt, "pass")
    if attempt.grade.verdict == "fail" and (failed := first_failure(attempt.grade)):
        auditor.report(key, f"It fails “{failed.label}” {how}.", attempt)
