"""Attempts that do too little, the wrong thing, or too much. Each ought to fail."""

from collections.abc import Sequence
from random import Random

from silo_core.audit.accepted_calls import AcceptedCalls
from silo_core.audit.arguments import Leaf, leaves, other_values, with_value
from silo_core.audit.findings import FindingKey
from silo_core.audit.ids import Ids
from silo_core.audit.task_auditor import Reference, TaskAuditor, call_words
from silo_core.jsondata.patch import diff
from silo_core.jsondata.values import compact
from silo_core.project.scripts import ScriptedCall
from silo_core.store.recording import Step
from silo_core.world.comparing import rows_touched

_WRITES_PROBED = 24
_SWAPS_TRIED = 10
_SWAPS_WANTED = 4
_EXTRAS_WANTED = 2


def sampled_writes(auditor: TaskAuditor, reference: Reference) -> Sequence[Step]:
    """All of them, or of very many, a seeded sample that has every tool's first and the very last."""
    writes = reference.writes
    if len(writes) <= _WRITES_PROBED:
        return writes
    numbers = {step.tool: step.number for step in reversed(writes)}.values()
    sample = {
        *numbers,
        writes[-1].number,
        *(step.number for step in Random(auditor.task_id).sample(writes, _WRITES_PROBED)),
    }
    auditor.skip(f"Of the {len(writes)} writes in {reference.attempt.title}, {len(sample)} were probed.")
    return [step for step in writes if step.number in sample]


def probe_partial(auditor: TaskAuditor, reference: Reference) -> None:
    calls, writes = reference.script.calls, sampled_writes(auditor, reference)
    for step in writes:
        script = reference.with_calls([*calls[: step.number - 1], *calls[step.number :]])
        message = f"It still passes without step {step.number}, {call_words(step)}."
        made = auditor.make(f"without {call_words(step)}", script)
        auditor.expect_failure(reference, made, FindingKey("partial_passes", step.tool), message)
    for step in writes:
        message = f"It still passes when it stops before step {step.number}, {call_words(step)}."
        made = auditor.make(f"stops before step {step.number}", reference.with_calls(calls[: step.number - 1]))
        auditor.expect_failure(reference, made, FindingKey("partial_passes", step.tool), message)


def probe_values(auditor: TaskAuditor, reference: Reference) -> None:
    calls = reference.script.calls
    # The final world too: the row that a later call names may be one that an earlier call made.
    initial, final = (Ids(reference.recording.world(step), auditor.bookkeeping) for step in (0, None))
    for step in sampled_writes(auditor, reference):
        schema = auditor.tools[step.tool].input_schema
        for leaf in leaves(step.input, schema, schema):
            _swap(auditor, reference, step, leaf, initial if initial.row(leaf.value) else final)
        twice = auditor.make(
            f"{call_words(step)} twice", reference.with_calls([*calls[: step.number], *calls[step.number - 1 :]])
        )
        if twice and not twice.recording.steps[step.number].is_error:
            message = f"It still passes with step {step.number}, {call_words(step)}, made twice."
            auditor.expect_failure(reference, twice, FindingKey("wrong_value_passes", step.tool, "(twice)"), message)


def _swap(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf, ids: Ids) -> None:
    calls, key, accepted = list(reference.script.calls), FindingKey("wrong_value_passes", step.tool, leaf.name), 0
    values = other_values(leaf, auditor.tools[step.tool], ids, Random(f"{auditor.task_id} {step.number} {leaf.name}"))
    for value in values[:_SWAPS_TRIED]:
        if key in auditor.found or accepted == _SWAPS_WANTED:
            return
        calls[step.number - 1] = ScriptedCall(step.tool, with_value(step.input, leaf, value))
        made = auditor.make(f"step {step.number} with {leaf.name}={compact(value)}", reference.with_calls(list(calls)))
        # A call that is refused is a write left out, which has a probe of its own.
        if made and not made.recording.steps[step.number - 1].is_error:
            accepted += 1
            swapped = f"{leaf.name} {compact(value)} in place of {compact(leaf.value)}"
            auditor.expect_failure(
                reference, made, key, f"It still passes with {swapped} in step {step.number}, {step.tool}."
            )


def probe_collateral(auditor: TaskAuditor, reference: Reference, accepted_calls: AcceptedCalls) -> None:
    recording = reference.recording
    own = rows_touched((change for step in reference.writes for change in step.changes), auditor.bookkeeping)
    own |= rows_touched(diff(recording.world(0), recording.world()), auditor.bookkeeping)
    own_ids = {key_path[1] for key_path in own if len(key_path) > 1 and not key_path[1].isdecimal()}
    untried = []
    for tool, writes in accepted_calls.writes.items():
        tried = 0
        for write in writes:
            if tried == _EXTRAS_WANTED or any(leaf.value in own_ids for leaf in leaves(write.input, None, None)):
                continue
            script = reference.with_calls([*reference.script.calls, ScriptedCall(write.tool, write.input)])
            made = auditor.make(f"then also {call_words(write)}", script)
            if made and not (extra := made.recording.steps[-1]).is_error:
                touched = rows_touched(extra.changes, auditor.bookkeeping)
                # A total or a counter that both change does not make them related. A row does.
                if touched - own and not any(
                    len(key_path) > 1 and key_path[1] in own_ids for key_path in touched & own
                ):
                    tried += 1
                    message = f"It still passes after an unrelated write, {call_words(write)}."
                    auditor.expect_failure(reference, made, FindingKey("collateral_passes", tool), message)
        if not tried:
            untried.append(tool)
    if untried:
        auditor.skip(f"No unrelated write was found to try with: {', '.join(untried)}.")
