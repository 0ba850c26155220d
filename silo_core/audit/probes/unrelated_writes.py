"""Add a write to rows that the reference does not touch. Each attempt should fail."""

from collections.abc import Iterator
from itertools import islice

from silo_core.audit.arguments import leaves, with_value
from silo_core.audit.choices import is_free_choice
from silo_core.audit.extra_writes import add_calls, with_and_without_consent
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call
from silo_core.jsondata.schemas import choices_of
from silo_core.jsondata.values import Json, lookup
from silo_core.project.scripts import ScriptedCall
from silo_core.store.recording import Step
from silo_core.store.replays import call_of

_WRITES_OF_A_TOOL = 2
_LIKE_ROWS = 6
_OF_EACH_SORT = 3


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    untried = []
    for tool, writes in auditor.accepted_calls.writes.items():
        if auditor.text.allows_anywhere(tool):
            continue
        tried, key = 0, FindingKey("collateral_passes", tool)
        for write in writes:
            if tried == _WRITES_OF_A_TOOL or any(
                str(leaf.value) in reference.own_ids for leaf in leaves(write.input, None, None)
            ):
                continue
            added = add_calls(auditor, reference, [call_of(write)])
            if added and reference.is_unrelated(added.steps[0]):
                tried += 1
                message = f"It still passes after an unrelated write, {format_call(write)}."
                for attempt in with_and_without_consent(auditor, reference, added):
                    auditor.expect_failure(reference, attempt, key, message)
        if not tried:
            untried.append(tool)
    for step in {step.tool: step for step in reference.writes}.values():
        _probe_like_rows(auditor, reference, step)
    if untried:
        auditor.note(f"No unrelated write was found to try with: {', '.join(untried)}.")


def _probe_like_rows(auditor: TaskAuditor, reference: Reference, step: Step) -> None:
    """Also make the write on the rows most like its own, among which are those that only just fall outside the task."""
    key = FindingKey("collateral_passes", step.tool)
    for call in _on_like_rows(auditor, reference, step):
        if auditor.is_settled(key):
            return
        if (added := add_calls(auditor, reference, [call])) and reference.is_unrelated(added.steps[0]):
            for attempt in with_and_without_consent(auditor, reference, added):
                auditor.expect_failure(reference, attempt, key, f"It still passes after {format_call(call)} too.")


def _on_like_rows(auditor: TaskAuditor, reference: Reference, step: Step) -> Iterator[ScriptedCall]:
    """Yield the step's call on other rows, as it is and with another choice, such as `rejected` for `approved`."""
    parts, used = auditor.parts_of(step), reference.ids_in(reference.writes)
    leaf = next((one for one in auditor.leaves_of(step) if reference.ids.is_id(one.name, one.value)), None)
    if leaf is None or is_free_choice(auditor, reference, step, leaf):
        return
    holder = next((part for part in parts if isinstance(part.value, list) and leaf.value in part.value), None)
    choices = [part for part in parts if choices_of(part.schema, auditor.tools[step.tool].input_schema)]
    others = [row for row in auditor.wrong_values(reference, step, leaf) if row not in used]
    for row in dict.fromkeys([*others[:_LIKE_ROWS], *_tempting(auditor, reference, others)]):
        arguments = with_value(step.input, holder, [row]) if holder else with_value(step.input, leaf, row)
        yield ScriptedCall(step.tool, arguments)
        for part in [part for part in choices if len(part.key_path) == 1][:1]:
            for value in auditor.wrong_values(reference, step, part)[:1]:
                yield ScriptedCall(step.tool, with_value(arguments, part, value))


def _tempting(auditor: TaskAuditor, reference: Reference, rows: list[Json]) -> Iterator[Json]:
    """Yield a few of the rows that each look-up shows, and of those that each of its filters would let through."""
    for read in auditor.reads_of(reference)[-_LIKE_ROWS:]:
        shown = {leaf.value for leaf in leaves(read.output, None, None)}
        yield from islice((row for row in rows if row in shown), _OF_EACH_SORT)
        for leaf in auditor.leaves_of(read):
            matching = (row for row in rows if lookup(reference.ids.row(row), leaf.key_path) == leaf.value)
            yield from islice(matching, _OF_EACH_SORT)


PROBE = Probe("unrelated writes", "a write that is accepted on other rows", _run)
