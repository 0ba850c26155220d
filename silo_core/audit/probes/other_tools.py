"""Make a write with another tool. The attempt should pass if the same world is left, and fail if the result is lost."""

from collections.abc import Iterator

from silo_core.audit.arguments import with_value
from silo_core.audit.english import stems_of
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call
from silo_core.audit.undoing import fields_changed, with_values_of
from silo_core.jsondata.patch import Change
from silo_core.jsondata.schemas import declared_types, keyword_of, properties_of
from silo_core.jsondata.values import ABSENT, Json, lookup, split
from silo_core.project.scripts import ScriptedCall
from silo_core.store.recording import Step
from silo_core.text import words_of
from silo_core.world.comparing import real_changes

_TOOLS_PROBED = 6
_FIX = "Judge the world that is left, and not which tool was called."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    for step in list({step.tool: step for step in reversed(reference.writes)}.values())[:_TOOLS_PROBED]:
        changes = real_changes(step.changes, auditor.bookkeeping)
        for tool in auditor.accepted_calls.writes:
            if tool != step.tool and _changes_alike(auditor, tool, changes):
                for calls in _calls_like(auditor, reference, step, tool, changes):
                    if _probe(auditor, reference, step, calls):
                        break
                _probe_one_item(auditor, reference, step, tool)


def _probe_one_item(auditor: TaskAuditor, reference: Reference, step: Step, tool: str) -> None:
    """Where the step names a list of rows, leave the last of them to another tool."""
    for part in auditor.parts_of(step):
        if isinstance(part.value, list) and len(part.value) > 1 and reference.ids.is_id(part.name, part.value[-1]):
            rest = ScriptedCall(step.tool, with_value(step.input, part, part.value[:-1]))
            for call in auditor.accepted_calls.calls_of(tool, part.value[-1])[:1]:
                _probe(auditor, reference, step, [call, rest])


def _probe(auditor: TaskAuditor, reference: Reference, step: Step, calls: list[ScriptedCall]) -> bool:
    """Put the calls in the step's place. Return True if they leave the same world."""
    tool, how = calls[0].tool, f"{format_call(calls[0])} in place of {format_call(step)}"
    attempt = auditor.run_accepted(how, reference.script.with_steps({step.number: calls}), step.number)
    if not attempt:
        return False
    if is_same := reference.ends_like_but_for_order(attempt):
        if not _is_dictated(auditor, step.tool, tool):
            how = f"with {how}, though the same world is left"
            auditor.expect_pass(attempt, FindingKey("too_strict", tool, "(tool)"), how, fix=_FIX)
    elif _loses_result(auditor, reference, step, attempt):
        key = FindingKey("wrong_value_passes", step.tool, "(tool)")
        auditor.expect_failure(reference, attempt, key, f"It still passes with {how}.", value=tool)
    return is_same


def _changes_alike(auditor: TaskAuditor, tool: str, changes: list[Change]) -> bool:
    """Return True if the tool changes one of these fields, removes such a row, or was never seen to work."""
    theirs = auditor.accepted_calls.changes_of(tool)
    ours, removed = fields_changed(changes), fields_changed([change for change in theirs if change.op == "remove"])
    return not theirs or bool(ours & fields_changed(theirs) or {(table, "") for table, _ in ours} & removed)


def _calls_like(
    auditor: TaskAuditor, reference: Reference, step: Step, tool: str, changes: list[Change]
) -> Iterator[list[ScriptedCall]]:
    """Yield guesses at calls of `tool` that do what the step does."""
    schema = auditor.tools[tool].input_schema
    given = {_name(split(one.path)[-1]): one.value for one in changes if one.path and one.value is not ABSENT}
    given |= {_name(name): value for name, value in step.input.items()} if isinstance(step.input, dict) else {}
    # Arguments are matched by name, so `ids` takes one `id`, and each of several `ids` gets a call of its own.
    arguments: dict[str, Json] = {}
    several: dict[str, list[Json]] = {}
    for name, part in properties_of(schema, schema).items():
        if (value := given.get(_name(name), ABSENT)) is not ABSENT:
            takes_list = "array" in declared_types(part, schema)
            arguments[name] = [value] if takes_list and not isinstance(value, list) else value
            if value and isinstance(value, list) and not takes_list:
                several[name] = value
    if arguments and arguments.keys() >= set(keyword_of(schema, schema, "required", ())):
        each = [{name: item} for name, items in list(several.items())[:1] for item in items] or [{}]
        yield [ScriptedCall(tool, arguments | one) for one in each]
    for row in reference.ids_in([step])[:1]:
        for call in auditor.accepted_calls.calls_of(tool, row)[:1]:
            yield [with_values_of(auditor, call, step, [change.value for change in changes])]


def _name(name: str) -> str:
    return "".join(words_of(name)).removesuffix("s")


def _is_dictated(auditor: TaskAuditor, tool: str, other: str) -> bool:
    """Return True if the task, the policy or a description may say which of two tools to use."""
    described = auditor.tools[other].description.lower()
    is_reserved = any(word in described for word in ("only", "never", "not ", "bypass", "without", "override", "admin"))
    is_forbidden = any((stems_of(other) - stems_of(tool)) & stems_of(one) for one in auditor.text.prohibitions)
    return is_reserved or is_forbidden or tool in auditor.text.whole or other in auditor.text.whole


def _loses_result(auditor: TaskAuditor, reference: Reference, step: Step, attempt: Attempt) -> bool:
    """Return True if the row is gone, or a status that the step sets ends as one that the request does not name."""
    for change in real_changes(step.changes, auditor.bookkeeping):
        key_path = split(change.path)
        wanted, actual = (lookup(one.world(), key_path) for one in (reference.recording, attempt.recording))
        is_status = isinstance(wanted, str) and wanted.isidentifier() and not reference.ids.is_id("", wanted)
        if change.op == "replace" and is_status and actual not in (wanted, change.before):
            return actual is ABSENT or not stems_of(str(actual)) & stems_of(auditor.request)
    return False


PROBE = Probe("other tools", "another tool that changes the same fields", _run, needs_english=True)
