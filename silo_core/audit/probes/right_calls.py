"""Attempts that take another route to the same end. Each ought to pass."""

from itertools import pairwise

from silo_core.audit.accepted_calls import AcceptedCalls, is_reading
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.probes.wrong_calls import sampled_writes
from silo_core.audit.task_auditor import Reference, TaskAuditor, call_words
from silo_core.jsondata.values import same
from silo_core.project.scripts import ScriptedCall
from silo_core.scoring.grade import first_failure
from silo_core.world.comparing import same_but_for_order

_EXTRA_READS = 8


def probe_reads(auditor: TaskAuditor, reference: Reference, accepted_calls: AcceptedCalls) -> None:
    calls, writers = reference.script.calls, {step.tool for step in reference.writes}
    own = [
        ScriptedCall(step.tool, step.input)
        for step in reference.recording.steps
        if not step.is_error and step.tool not in writers and _reads(auditor, step.tool)
    ]
    if not (reads := [*own[:2], *accepted_calls.reads][:_EXTRA_READS]):
        auditor.skip("No tool only reads, so extra reads were not tried. Mark such tools read_only.")
        return
    # A last call that neither reads nor writes is a hand-over, and a verifier may fairly want nothing after it.
    is_handed_over = bool(calls) and calls[-1].tool not in writers and not _reads(auditor, calls[-1].tool)
    end = len(calls) - is_handed_over
    for where, script in (("before", [*reads, *calls]), ("after", [*calls[:end], *reads, *calls[end:]])):
        made = auditor.make(f"extra reads {where}", reference.with_calls(script))
        if made and made.recording.tool_errors == reference.recording.tool_errors and reference.ends_like(made):
            _expect_pass(
                auditor, made, FindingKey("too_strict", None, "(reads)"), f"with extra reads {where} the same calls"
            )


def _reads(auditor: TaskAuditor, tool: str) -> bool:
    return tool in auditor.tools and is_reading(auditor.tools[tool])


def probe_order(auditor: TaskAuditor, reference: Reference) -> None:
    steps, calls = reference.recording.steps, reference.script.calls
    for first, second in pairwise(sampled_writes(auditor, reference)):
        order = list(range(len(calls)))
        order[first.number - 1], order[second.number - 1] = second.number - 1, first.number - 1
        title = f"steps {first.number} and {second.number} swapped"
        made = auditor.make(title, reference.with_calls([calls[index] for index in order]))
        if made is None or made.script == reference.script:
            continue
        pairs = zip((steps[index] for index in order), made.recording.steps, strict=True)
        is_independent = all(was.is_error == now.is_error and same(was.output, now.output) for was, now in pairs)
        if is_independent and same_but_for_order(
            reference.recording.world(), made.recording.world(), auditor.bookkeeping
        ):
            how = f"when {call_words(second)} comes before {call_words(first)}, though no result changes"
            _expect_pass(auditor, made, FindingKey("too_strict", second.tool, "(order)"), how)


def _expect_pass(auditor: TaskAuditor, made: Attempt, key: FindingKey, how: str) -> None:
    made = auditor.file(made, "pass")
    if made.grade.verdict == "fail" and (failed := first_failure(made.grade)):
        auditor.report(key, f"It fails “{failed.label}” {how}.", made)
