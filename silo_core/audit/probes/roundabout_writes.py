"""Reach a write's result in two calls: half of it at a time, or where the task allows, a slip and its correction.

If the same world is left, the attempt should pass.
"""

import re
from collections.abc import Iterator
from itertools import chain, product

from silo_core.audit.arguments import in_halves, with_value, without
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.schemas import declared_types, keyword_of, properties_of
from silo_core.jsondata.values import Json, children
from silo_core.project.scripts import ScriptedCall
from silo_core.store.recording import Step
from silo_core.text import words_of

_ALLOWS_PARTS = re.compile(
    r"\b(together or (separately|apart)|separately or together|one or (several|more) \w+s"
    r"|one call or (several|more)|(may|can) be \w+ in (parts|instal+ments)|or (one|a \w+) (for )?each)\b"
)
_AT_ONCE = r"\b((?<!at )once|split\w*|single|(one|each) (\w+ )?(payment|refund|transfer|charge|credit|entry|record))\b"
_AMOUNTS = {"amount", "quantity", "qty", "units", "cents", "pence"}
_FIX = "Judge the world that is left, and not how many calls it took."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    if auditor.text.limits_calls():
        return
    by_size = sorted(reference.writes, key=lambda step: len(auditor.leaves_of(step)))  # Of like calls, the largest.
    for step in {(step.tool, *dict(children(step.input))): step for step in by_size}.values():
        detours = _detours(auditor, reference, step)
        own = ((how, [ScriptedCall(step.tool, one) for one in inputs]) for how, inputs in detours)
        for how, calls in chain(own, _completed_later(auditor, reference, step)):
            attempt = auditor.run(f"step {step.number} {how}", reference.script.with_steps({step.number: calls}))
            if attempt and reference.is_redone_by(attempt):
                _expect_pass(auditor, attempt, step, how)
        if any(map(_ALLOWS_PARTS.search, auditor.text.rules_about(step.tool))):
            _probe_parts(auditor, reference, step)


def _expect_pass(auditor: TaskAuditor, attempt: Attempt, step: Step, how: str) -> None:
    key = FindingKey("too_strict", step.tool, "(two calls)")
    auditor.expect_pass(attempt, key, f"with step {step.number}, {step.tool}, {how}", fix=_FIX)


def _probe_parts(auditor: TaskAuditor, reference: Reference, step: Step) -> None:
    """Split the step's one list or amount, though that leaves two rows in place of one."""
    amounts = list(_split_amounts(auditor, step))
    splits = [*_halved_lists(auditor, step), *amounts]
    would_double = sum(type(value) in (int, float) for _, value in children(step.input)) > len(amounts)
    if len(splits) != 1 or would_double or reference.recording.has_user:
        return
    ((how, inputs),) = splits
    script = reference.script.with_steps({step.number: [ScriptedCall(step.tool, one) for one in inputs]})
    attempt = auditor.run(f"step {step.number} {how}", script)
    if attempt and attempt.recording.tool_errors == reference.recording.tool_errors:
        _expect_pass(auditor, attempt, step, f"{how}, as the policy allows")


def _halved_lists(auditor: TaskAuditor, step: Step) -> Iterator[tuple[str, list[Json]]]:
    for part in auditor.parts_of(step):
        if halves := in_halves(step.input, part):
            yield f"made with its {part.name} in two parts", halves


def _split_amounts(auditor: TaskAuditor, step: Step) -> Iterator[tuple[str, list[Json]]]:
    for leaf in auditor.leaves_of(step):
        if _AMOUNTS.intersection(words_of(leaf.name)[:1]) and type(leaf.value) in (int, float) and leaf.value > 1:
            amounts = (round(leaf.value - 1, 9), 1)
            yield f"made with its {leaf.name} in two parts", [with_value(step.input, leaf, one) for one in amounts]


def _detours(auditor: TaskAuditor, reference: Reference, step: Step) -> Iterator[tuple[str, list[Json]]]:
    optional = [part for part in auditor.parts_of(step) if part.is_optional and len(part.key_path) == 1]
    if len(optional) > 1:
        last = step.input
        for part in optional[:-1]:
            last = without(last, part)
        yield "made in two parts", (parts := [without(step.input, optional[-1]), last])
        yield "made in two parts, the last first", parts[::-1]
    yield from _halved_lists(auditor, step)
    if not (reference.recording.has_user or auditor.text.says(_AT_ONCE)):
        yield from _split_amounts(auditor, step)
    # A wrong id would touch another row, which is more than a slip.
    values = [leaf for leaf in auditor.leaves_of(step) if not reference.ids_for(leaf).is_id(leaf.name, leaf.value)]
    may_slip = auditor.text.allows_slips and not (reference.recording.has_user or auditor.text.says("briefly"))
    for leaf in values[-1:] if may_slip else ():
        for wrong in auditor.wrong_values(reference, step, leaf)[:1]:
            yield f"made with a wrong {leaf.name} and then corrected", [with_value(step.input, leaf, wrong), step.input]


def _completed_later(
    auditor: TaskAuditor, reference: Reference, step: Step
) -> Iterator[tuple[str, list[ScriptedCall]]]:
    """Where the step makes a row, leave an optional argument to a tool that edits such rows."""
    optional = {part.name: part for part in auditor.parts_of(step) if part.is_optional and len(part.key_path) == 1}
    for row, tool in product(reference.new_ids.get(step.number, [])[:1], auditor.accepted_calls.writes):
        schema = auditor.tools[tool].input_schema
        required, shared = keyword_of(schema, schema, "required", ()), optional.keys() & properties_of(schema, schema)
        if tool != step.tool and len(required) == 1 and shared and auditor.accepted_calls.calls_of(tool, row):
            part = optional[min(shared)]
            is_number = "integer" in declared_types(properties_of(schema, schema).get(required[0]), schema)
            row_id = int(row) if is_number and row.isdecimal() else row
            edit = ScriptedCall(tool, {required[0]: row_id, part.name: part.value})
            yield f"with {part.name} left to {tool}", [ScriptedCall(step.tool, without(step.input, part)), edit]


PROBE = Probe("roundabout writes", "a write that can be made in two calls", _run, needs_english=True)
