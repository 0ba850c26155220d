"""Guess the call that undoes a write."""

from collections.abc import Iterator
from itertools import pairwise

from silo_core.audit.arguments import with_value
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import TaskAuditor
from silo_core.jsondata.patch import Change
from silo_core.jsondata.schemas import choices_of
from silo_core.jsondata.values import ABSENT, Json, same, split
from silo_core.project.scripts import ScriptedCall
from silo_core.store.recording import Step
from silo_core.text import words_of
from silo_core.world.comparing import real_changes


def undoing_calls(auditor: TaskAuditor, reference: Reference, write: Step) -> Iterator[ScriptedCall]:
    """Yield guesses, likeliest first: the same tool with the old values, and then tools that change the same fields."""
    changes = real_changes(write.changes, auditor.bookkeeping)
    for arguments in _reversals(auditor, reference, write, changes):
        if not same(arguments, write.input):
            yield ScriptedCall(write.tool, arguments)
    made = [change.value.get("id") for change in changes if change.op == "add" and isinstance(change.value, dict)]
    for row in [*filter(None, made), *reference.ids_in([write])][:1]:
        for tool in auditor.accepted_calls.writes:
            if tool != write.tool and _may_undo(auditor.accepted_calls.changes_of(tool), changes):
                for call in auditor.accepted_calls.calls_of(tool, row)[:1]:
                    yield with_values_of(auditor, call, write, [change.before for change in changes])


def with_values_of(auditor: TaskAuditor, call: ScriptedCall, other: Step, values: list[Json]) -> ScriptedCall:
    """Return the call with the other's arguments of the same names, and with any of `values` that an enum allows."""
    arguments, schema = call.input, auditor.tools[call.tool].input_schema
    for part in auditor.parts_of(call):
        if len(part.key_path) > 1:
            continue
        allowed = choices_of(part.schema, schema)
        if fitting := [value for value in values if value is not None and value in allowed]:
            arguments = with_value(arguments, part, fitting[0])
        elif isinstance(other.input, dict) and part.name in other.input and not allowed:
            arguments = with_value(arguments, part, other.input[part.name])
    return ScriptedCall(call.tool, arguments)


def fields_changed(changes: list[Change]) -> set[tuple[str, str]]:
    """Return (table, field) for each change. The field is "" for a whole row."""
    key_paths = ([key for key in split(change.path) if not key.isdecimal()] for change in changes)
    return {
        (keys[0], keys[-1] if keys[1:] and keys[-1].isidentifier() and not keys[-1][-1].isdigit() else "")
        for keys in key_paths
        if keys
    }


def _reversals(auditor: TaskAuditor, reference: Reference, write: Step, changes: list[Change]) -> Iterator[Json]:
    """Yield the write's arguments with the old values, with numbers negated, rows exchanged or the other choice."""
    leaves, restored, negated = auditor.leaves_of(write), write.input, write.input
    for part in auditor.parts_of(write):
        named = (one for one in changes if words_of(split(one.path)[-1]) == words_of(part.name) and one.op == "replace")
        equal = (one for one in changes if one.value == part.value and one.before is not ABSENT)
        if len(part.key_path) == 1 and (change := next(equal, None) or next(named, None)):
            restored = with_value(restored, part, change.before)
    yield restored
    if all(change.op == "replace" for change in changes):
        for leaf in leaves:
            if type(leaf.value) in (int, float) and not reference.ids.is_id(leaf.name, leaf.value):
                negated = with_value(negated, leaf, -leaf.value)
        yield negated
        rows = [leaf for leaf in leaves if reference.ids.is_id(leaf.name, leaf.value)]
        for one, other in pairwise(rows):
            if reference.ids_for(one).table_of(one.value) == reference.ids_for(other).table_of(other.value):
                yield with_value(with_value(write.input, one, other.value), other, one.value)
        for leaf in leaves:  # Such as "start" for "stop".
            if len(choices := choices_of(leaf.schema, auditor.tools[write.tool].input_schema)) < 4:
                yield from (with_value(write.input, leaf, one) for one in choices if one is not None)


def _may_undo(theirs: list[Change], changes: list[Change]) -> bool:
    can_remove = any(change.op == "remove" for change in theirs) or all(change.op != "add" for change in changes)
    return not theirs or (can_remove and fields_changed(changes) <= fields_changed(theirs))
