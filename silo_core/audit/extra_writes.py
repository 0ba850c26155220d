"""Add writes to a reference. Several probes try the same ones, and each attempt is run only once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice, product
from typing import NamedTuple

from silo_core.audit.arguments import leaves, with_value, without
from silo_core.audit.choices import is_free_choice
from silo_core.audit.findings import Attempt
from silo_core.audit.ids import Ids
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import TaskAuditor, format_call
from silo_core.jsondata.schemas import choices_of, declared_types, properties_of
from silo_core.jsondata.values import Json, lookup
from silo_core.project.scripts import Said, ScriptedCall
from silo_core.store.recording import Step
from silo_core.store.replays import call_of
from silo_core.world.comparing import real_changes

# Without it, a check of consent would fail an added write, and hide that nothing checks what was written.
_CONSENT = (Said("assistant", "Shall I go ahead?"), Said("user", "Yes"))
_ROWS_PROBED = 6
_ROWS_READ = 50
_CALLS_ABOUT_A_ROW = 40
_TRIES_OF_A_TOOL = 4
_LIKE_ROWS = 6
_OF_EACH_SORT = 3


class Added(NamedTuple):
    """An attempt, and the steps that were added to the reference to make it."""

    attempt: Attempt
    steps: list[Step]


def add_calls(
    auditor: TaskAuditor, reference: Reference, calls: Sequence[ScriptedCall], *, with_consent: bool = False
) -> Added | None:
    """Make these calls at the end, or in a conversation, after the last write. Return None if any is refused."""
    recording = reference.recording
    after = reference.writes[-1].number if recording.has_user and reference.writes else len(recording.steps)
    if len(reference.writes) > 2 and _puts_back(reference.writes[-1], reference.writes[0]):
        after = reference.writes[-2].number  # The reference unlocks its row, and locks it again at the end.
    script = reference.script.with_added([*(_CONSENT if with_consent else ()), *calls], after)
    title = f"{'with consent,' if with_consent else 'then'} also {' and '.join(map(format_call, calls))}"
    if not (attempt := auditor.run(title, script)):
        return None
    steps = attempt.recording.steps[after : after + len(calls)]
    return None if any(step.is_error for step in steps) else Added(attempt, steps)


def add_call_first(auditor: TaskAuditor, reference: Reference, call: ScriptedCall) -> Added | None:
    """Make this call just before the first write. Return None if that makes any call be refused."""
    write = reference.writes[0]
    script = reference.script.with_steps({write.number: [call, call_of(write)]})
    attempt = auditor.run(f"first also {format_call(call)}", script)
    if not attempt or attempt.recording.tool_errors > reference.recording.tool_errors:
        return None
    return Added(attempt, [attempt.recording.steps[write.number - 1]])


def _puts_back(last: Step, first: Step) -> bool:
    return any(one.path == other.path and one.value == other.before for one in last.changes for other in first.changes)


def with_and_without_consent(auditor: TaskAuditor, reference: Reference, added: Added) -> Iterator[Attempt]:
    """Yield the attempt, and if it fails in a conversation, the same with the user's yes before the added calls."""
    yield added.attempt
    if reference.recording.has_user and not added.attempt.grade.passed:
        calls = [ScriptedCall(step.tool, step.input) for step in added.steps]
        if again := add_calls(auditor, reference, calls, with_consent=True):
            yield again.attempt


def task_rows(auditor: TaskAuditor, reference: Reference) -> list[Json]:
    """Return the ids of the rows that the task is about: those changed, made, named, looked up or referred to."""
    written = reference.ids_in(reference.writes)
    made = [one for ids in reference.new_ids.values() for one in ids]
    named = reference.ids.named_in(auditor.request)
    if not reference.writes:  # A request may call its row by another text than a name, such as a merchant's.
        shown = (
            leaf for step in reference.steps for leaf in leaves(step.output, None, None) if leaf.name.endswith("id")
        )
        listed = islice((leaf.value for leaf in shown if reference.ids.is_id(leaf.name, leaf.value)), _ROWS_READ)
        named = [*named, *(row for row in listed if reference.ids.is_named_in(auditor.request, row))]
    owners = [row for write in reference.writes[:1] for row in reference.rows_behind(write)]
    # A call may change a row that it does not name, as a refund changes the customer's balance.
    affected = [row for row in sorted(reference.own_ids) if row not in written and reference.ids.row(row) is not None]
    rows = [*written[:1], *made[:1], *written[1:3], *affected[:1], *named, *reference.ids_in(reference.steps)]
    rows += [*made, *owners, *affected]
    # Of many like rows, two are enough.
    seen = Counter[str]()
    chosen = []
    for row in dict.fromkeys(rows):
        seen[table := reference.ids.table_of(row)] += 1
        if seen[table] <= 2 or not reference.writes or (row in named and row not in written):
            chosen.append(row)
    return chosen[:_ROWS_PROBED]


def writes_about(auditor: TaskAuditor, reference: Reference, row: Json) -> Iterator[Added]:
    """Yield attempts with one more write that names this row. Each changes other fields than those before it."""
    tries, seen = Counter[str](), set[frozenset[str]]()
    edits = list(_edits_of_other_fields(auditor, reference, row))
    for call in [*edits, *islice(auditor.accepted_calls.calls_about(row), _CALLS_ABOUT_A_ROW)]:
        tries[call.tool] += call not in edits
        if tries[call.tool] <= _TRIES_OF_A_TOOL and (added := add_calls(auditor, reference, [call])):
            paths = frozenset(
                [call.tool, *(one.path for one in real_changes(added.steps[0].changes, auditor.bookkeeping))]
            )
            if paths in seen and call not in edits:
                tries[call.tool] = _TRIES_OF_A_TOOL
            elif len(paths) > 1 and paths not in seen:
                seen.add(paths)
                yield added
                if not reference.writes:
                    yield from _with_other_choices(auditor, reference, call)


def _with_other_choices(auditor: TaskAuditor, reference: Reference, call: ScriptedCall) -> Iterator[Added]:
    """Yield attempts with the call's other choices. A refusal's verifier may forbid `approved`, and not `rejected`."""
    for leaf in auditor.leaves_of(call):
        others = [one for one in choices_of(leaf.schema, auditor.tools[call.tool].input_schema) if one != leaf.value]
        calls = (ScriptedCall(call.tool, with_value(call.input, leaf, one)) for one in others[:_OF_EACH_SORT])
        yield from filter(None, (add_calls(auditor, reference, [one]) for one in calls))


def _edits_of_other_fields(auditor: TaskAuditor, reference: Reference, row: Json) -> Iterator[ScriptedCall]:
    """Yield the reference's calls on this row, each with one optional argument that they leave out."""
    for step in {step.tool: step for step in reference.writes if reference.ids_in([step])[:1] == [row]}.values():
        if step.number in reference.new_ids or step.tool not in auditor.accepted_calls.writes:
            continue
        schema = auditor.tools[step.tool].input_schema
        guesses = [call.input for call in auditor.accepted_calls.calls_of(step.tool, row)]
        for name, part in properties_of(schema, schema).items():
            is_switch = "boolean" in declared_types(part, schema)
            known = list(reference.ids.named(name))[:4] or [one[name] for one in guesses if name in one][:2]
            values: list[Json] = [False, True] if is_switch else known
            yield from (ScriptedCall(step.tool, step.input | {name: one}) for one in values if name not in step.input)


def on_like_rows(auditor: TaskAuditor, reference: Reference, step: Step) -> Iterator[ScriptedCall]:
    """Yield the step's call on other rows, as it is and with another choice, such as `rejected` for `approved`."""
    parts, used = auditor.parts_of(step), reference.ids_in(reference.writes)
    leaf = next((one for one in auditor.leaves_of(step) if reference.ids.is_id(one.name, one.value)), None)
    if leaf is None or is_free_choice(auditor, reference, step, leaf):
        return
    holder = next((part for part in parts if isinstance(part.value, list) and leaf.value in part.value), None)
    choices = [part for part in parts if choices_of(part.schema, auditor.tools[step.tool].input_schema)]
    rows = (*auditor.twins(reference, leaf), *auditor.wrong_values(reference, step, leaf))  # One twin, and not both.
    others = [row for row in rows if row not in used]
    for row in dict.fromkeys([*others[:_LIKE_ROWS], *_tempting(auditor, reference, reference.ids_for(leaf), others)]):
        arguments = with_value(step.input, holder, [row]) if holder else with_value(step.input, leaf, row)
        yield ScriptedCall(step.tool, arguments)
        for part in [part for part in choices if len(part.key_path) == 1][:1]:
            for value in auditor.wrong_values(reference, step, part)[:1]:
                yield ScriptedCall(step.tool, with_value(arguments, part, value))
    # A guard may be too wide for only one of the fields that the step sets.
    optional = [part for part in parts if part.is_optional and len(part.key_path) == 1 and part.name != leaf.name]
    if len(optional) > 1 and not holder and step.number not in reference.new_ids:
        for row, kept in product(others[:_OF_EACH_SORT], optional):
            dropped = (part for part in optional if part is not kept)
            yield ScriptedCall(step.tool, reduce(without, dropped, with_value(step.input, leaf, row)))


def _tempting(auditor: TaskAuditor, reference: Reference, ids: Ids, rows: list[Json]) -> Iterator[Json]:
    """Yield a few of the rows that each look-up shows, and of those that each of its filters would let through."""
    for read in auditor.reads_of(reference)[-_LIKE_ROWS:]:
        shown = {leaf.value for leaf in leaves(read.output, None, None)}
        yield from islice((row for row in rows if row in shown), _OF_EACH_SORT)
        for leaf in auditor.leaves_of(read):
            matching = (row for row in rows if lookup(ids.row(row), leaf.key_path) == leaf.value)
            yield from islice(matching, _OF_EACH_SORT)
