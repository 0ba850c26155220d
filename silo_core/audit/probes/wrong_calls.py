"""Probes that omit a write, change its arguments, or add one. Each attempt should fail."""

from collections.abc import Sequence
from random import Random

from msgspec.structs import replace

from silo_core.audit.accepted_calls import AcceptedCalls
from silo_core.audit.arguments import Leaf, leaves, other_values, with_value
from silo_core.audit.findings import FindingKey
from silo_core.audit.ids import Ids
from silo_core.audit.task_auditor import Reference, TaskAuditor, format_call
from silo_core.jsondata.patch import diff
from silo_core.jsondata.values import compact
from silo_core.project.scripts import Said, ScriptedCall
from silo_core.runner.scripts import call_of
from silo_core.store.recording import Step
from silo_core.world.comparing import rows_touched

_WRITES_PROBED = 24
_MAX_SWAPS_TRIED = 10
_MAX_SWAPS_ACCEPTED = 4
_MAX_EXTRA_WRITES = 2
# Without it, a check of consent would fail an added write, and hide that nothing checks what was written.
_CONSENT = (Said("assistant", "Shall I go ahead?"), Said("user", "Yes"))


def sampled_writes(auditor: TaskAuditor, reference: Reference) -> Sequence[Step]:
    """Return the reference's writes, or a seeded sample if there are many.

    The sample always includes each tool's first write, and the last write of all.
    """
    writes = reference.writes
    if len(writes) <= _WRITES_PROBED:
        return writes
    first_of_each_tool = {step.tool: step for step in reversed(writes)}.values()
    at_random = Random(auditor.task_id).sample(writes, _WRITES_PROBED)
    sample = {step.number for step in (*first_of_each_tool, writes[-1], *at_random)}
    auditor.note(f"Of the {len(writes)} writes in {reference.attempt.title}, {len(sample)} were probed.")
    return [step for step in writes if step.number in sample]


def probe_partial(auditor: TaskAuditor, reference: Reference) -> None:
    """Leave out each write in turn, and then stop before each write."""
    last, writes = len(reference.recording.steps), sampled_writes(auditor, reference)
    for step in writes:
        script = reference.script.with_steps({step.number: []})
        message = f"It still passes without step {step.number}, {format_call(step)}."
        attempt = auditor.run(f"without {format_call(step)}", script)
        auditor.expect_failure(reference, attempt, FindingKey("partial_passes", step.tool), message)
    for step in writes:
        message = f"It still passes when it stops before step {step.number}, {format_call(step)}."
        script = reference.script.with_steps(dict.fromkeys(range(step.number, last + 1), ()))
        attempt = auditor.run(f"stops before step {step.number}", script)
        auditor.expect_failure(reference, attempt, FindingKey("partial_passes", step.tool), message)


def probe_user(auditor: TaskAuditor, reference: Reference) -> None:
    """Leave out the messages, and then each of the user's writes. Neither need fail, so neither gives a finding."""
    if not reference.recording.has_user:
        return
    # This is the attempt that a check of consent should fail.
    if silent := auditor.run("never speaks to the user", replace(reference.script, timeline=reference.script.calls)):
        auditor.record(silent, None)
    for step in reference.writes_of("user")[:_WRITES_PROBED]:
        attempt = auditor.run(f"without the user's {format_call(step)}", reference.script.with_steps({step.number: []}))
        if attempt and not reference.ends_like(attempt) and auditor.record(attempt, None).grade.passed:
            auditor.note(f"It still passes without the user's {step.tool}. If the agent must ask for that, check it.")


def probe_values(auditor: TaskAuditor, reference: Reference) -> None:
    """Give each write wrong argument values, one at a time, and then make the write twice."""
    # Ids come from the final world too, because a call may name a row that an earlier call created.
    initial, final = (Ids(reference.recording.world(step), auditor.bookkeeping) for step in (0, None))
    for step in sampled_writes(auditor, reference):
        schema = auditor.tools[step.tool].input_schema
        for leaf in leaves(step.input, schema, schema):
            _probe_argument(auditor, reference, step, leaf, initial if initial.row(leaf.value) else final)
        script = reference.script.with_added([call_of(step)], after=step.number)
        twice = auditor.run(f"{format_call(step)} twice", script)
        if twice and not twice.recording.steps[step.number].is_error:
            message = f"It still passes with step {step.number}, {format_call(step)}, made twice."
            auditor.expect_failure(reference, twice, FindingKey("wrong_value_passes", step.tool, "(twice)"), message)


def _probe_argument(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf, ids: Ids) -> None:
    key, accepted = FindingKey("wrong_value_passes", step.tool, leaf.name), 0
    values = other_values(leaf, auditor.tools[step.tool], ids, Random(f"{auditor.task_id} {step.number} {leaf.name}"))
    for value in values[:_MAX_SWAPS_TRIED]:
        if key in auditor.found or accepted == _MAX_SWAPS_ACCEPTED:
            return
        call = ScriptedCall(step.tool, with_value(step.input, leaf, value), step.actor)
        title = f"step {step.number} with {leaf.name}={compact(value)}"
        attempt = auditor.run(title, reference.script.with_steps({step.number: [call]}))
        # A refused call amounts to a missing write, which probe_partial covers.
        if attempt and not attempt.recording.steps[step.number - 1].is_error:
            accepted += 1
            swapped = f"{leaf.name} {compact(value)} in place of {compact(leaf.value)}"
            message = f"It still passes with {swapped} in step {step.number}, {step.tool}."
            auditor.expect_failure(reference, attempt, key, message)


def probe_collateral(auditor: TaskAuditor, reference: Reference, accepted_calls: AcceptedCalls) -> None:
    """Add a write to rows that the reference does not touch: at the end, or in a conversation, under consent."""
    recording, start = reference.recording, reference.recording.world(0)
    after = reference.writes[-1].number if recording.has_user and reference.writes else len(recording.steps)
    own = rows_touched((change for step in reference.writes for change in step.changes), auditor.bookkeeping, start)
    own |= rows_touched(diff(start, recording.world()), auditor.bookkeeping, start)
    own_ids = {key_path[1] for key_path in own if len(key_path) > 1 and not key_path[1].isdecimal()}
    untried = []
    for tool, writes in accepted_calls.writes.items():
        tried, key = 0, FindingKey("collateral_passes", tool)
        for write in writes:
            if tried == _MAX_EXTRA_WRITES or any(leaf.value in own_ids for leaf in leaves(write.input, None, None)):
                continue
            script = reference.script.with_added([call_of(write)], after)
            attempt = auditor.run(f"then also {format_call(write)}", script)
            if attempt and not (extra := attempt.recording.steps[after]).is_error:
                touched = rows_touched(extra.changes, auditor.bookkeeping, start)
                # A write is related if it shares a row with the reference, but not just a total or a counter.
                is_related = any(len(key_path) > 1 and key_path[1] in own_ids for key_path in touched & own)
                if touched - own and not is_related:
                    tried += 1
                    message = f"It still passes after an unrelated write, {format_call(write)}."
                    auditor.expect_failure(reference, attempt, key, message)
                    if recording.has_user and key not in auditor.found:
                        script = reference.script.with_added([*_CONSENT, call_of(write)], after)
                        attempt = auditor.run(f"with consent, also {format_call(write)}", script)
                        auditor.expect_failure(reference, attempt, key, message)
        if not tried:
            untried.append(tool)
    if untried:
        auditor.note(f"No unrelated write was found to try with: {', '.join(untried)}.")
