"""Make writes in another order.

If the same world is left, the attempt should pass, unless the task fixes their order. Then it should fail.
"""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise, product

from msgspec.structs import replace

from silo_core.audit.arguments import leaves
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.ids import new_ids
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call
from silo_core.audit.task_order import may_order, may_order_values, orders, orders_some_writes, orders_values
from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.values import Json, children, compact, same
from silo_core.project.scripts import Said, Script, ScriptedCall
from silo_core.scoring.grade import first_failure
from silo_core.store.recording import Step
from silo_core.store.replays import call_of
from silo_core.world.comparing import real_changes
from silo_core.world.new_ids import renamed

_ABOUT_ORDER = re.compile(r"\b(before|after|first|then)\b", re.IGNORECASE)
_ABOUT_A_MOMENT = re.compile(r"\b(when|while|at th(e|at) (time|moment)|at (no|any) (time|point)|never)\b", re.I)
_FIX = "Find new rows by their content, sort lists, and round sums: check_world(..., initial=initial, any_order=[path])"


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    writes = auditor.sampled_writes(reference)
    for first, second in pairwise(writes):
        _probe_order(auditor, reference, [first, _about_the_same_row(reference, first, second)])
    # A sum of floats may change only when several of its terms move.
    tools = list(dict.fromkeys(step.tool for step in writes))
    for tool in tools:
        if len(alike := [step for step in writes if step.tool == tool]) > 2:
            _probe_order(auditor, reference, alike)
    is_free = not any(may_order(auditor.text, *pair) or orders(auditor.text, *pair) for pair in combinations(tools, 2))
    if is_free and len(writes) > 2:
        _probe_order(auditor, reference, writes)
    # Writes that make rows in one table, and so take each other's ids, need not be neighbours.
    for first, second in pairwise(step for step in writes if step.number in reference.new_ids):
        _probe_order(auditor, reference, [first, second])
    for early, late in combinations(tools, 2):
        steps, later = ([step for step in writes if step.tool == tool] for tool in (early, late))
        _probe_each_step(auditor, reference, steps, late)
        if len(steps) == len(later) == 1 and orders(auditor.text, _described(steps[0]), _described(later[0])):
            _probe_order(auditor, reference, [*steps, *later])


def _probe_each_step(auditor: TaskAuditor, reference: Reference, steps: list[Step], tool: str) -> None:
    """If the verifier wants one of several like writes before another tool's, it should want each of them there."""
    last = next(step for step in reference.writes if step.tool == tool)
    if len(steps) < 2 or steps[-1].number > last.number:
        return
    if own := _own_sequel(reference, steps[0], steps[-1], tool):
        _probe_row_by_row(auditor, reference, steps[0], own)
        return
    if not may_order(auditor.text, steps[0].tool, _described(last)):
        return
    all_late = _reversed(auditor, reference, [*steps, last])
    if not all_late or all_late[0].grade.passed or not reference.ends_like_but_for_order(*all_late):
        return
    for step in (steps[0], steps[-1]):
        if found := _reversed(auditor, reference, [step, last]):
            message = f"It wants some {step.tool} before {tool}, but passes when {format_call(step)} comes after."
            auditor.forbid(found[0], FindingKey("wrong_order_passes", tool), message)


def _about_the_same_row(reference: Reference, first: Step, second: Step) -> Step:
    """Return the call of the second's tool that names the first's row, if there is one. Else return the second."""
    alike = (step for step in reference.writes if step.tool == second.tool != first.tool and step.number > first.number)
    rows = set(reference.rows_behind(first))
    return next((step for step in alike if rows.intersection(reference.ids_in([step])[:1])), second)


def _own_sequel(reference: Reference, first: Step, last: Step, tool: str) -> Step | None:
    """If two like writes are each followed by a call of `tool` about the same row, return that of the first."""
    later = [step for step in reference.writes if step.tool == tool]
    rows = [
        set(reference.rows_behind(one)) - set(reference.rows_behind(other))
        for one, other in ((first, last), (last, first))
    ]
    sequels = [next((step for step in later if own.intersection(reference.ids_in([step]))), None) for own in rows]
    return sequels[0] if sequels[1] and sequels[0] is not sequels[1] else None


def _probe_row_by_row(auditor: TaskAuditor, reference: Reference, first: Step, sequel: Step) -> None:
    """Finish with one row before the next is begun, which keeps each row's writes in order."""
    if reference.recording.has_user or auditor.text.says(r"\b(all|every|both)\b[^.]*\b(before|first|then)\b"):
        return
    how = f"when {format_call(sequel)} follows {format_call(first)} at once"
    script = reference.script.with_steps({first.number: [call_of(first), call_of(sequel)], sequel.number: []})
    attempt = auditor.run(how, script)
    if attempt and reference.is_redone_by(attempt):
        fix = "Compare the places of the calls about each row, and not of all calls."
        auditor.expect_pass(attempt, FindingKey("too_strict", sequel.tool, "(order)"), how, fix=fix)


def _described(step: Step) -> str:
    """Return a step's tool and its choices, since a rule may say "close it" for `set_status closed`."""
    choices = (value for _, value in children(step.input) if isinstance(value, str) and value.isalpha())
    return " ".join([step.tool, *filter(str.islower, choices)])


def _probe_order(auditor: TaskAuditor, reference: Reference, steps: Sequence[Step]) -> None:
    first, last = steps[0], steps[-1]
    # In a conversation, the order across turns is no free choice: each write may need its own consent.
    if reference.recording.has_user and any(
        first.number <= one.after < last.number for one in reference.script.messages
    ):
        return
    if same([first.tool, first.input], [last.tool, last.input]) or not (found := _reversed(auditor, reference, steps)):
        return
    attempt, names = found
    how = f"when {format_call(last)} comes before {format_call(first)}"
    text, key = auditor.text, FindingKey("wrong_order_passes", last.tool)
    if first.tool == last.tool:
        early, late = ({*_described(a).split()} - {*_described(b).split()} for a, b in ((first, last), (last, first)))
        may_be_ordered = may_order(text, first.tool, last.tool) or may_order_values(text, [*early, *late])
        rows = [(str(a), str(b)) for a, b in zip(*(reference.ids_in([one]) for one in (first, last)), strict=False)]
        is_ordered = any(orders_values(text, *pair) for pair in [*product(early, late), *rows[:1]])
    else:
        may_be_ordered, is_ordered = (
            may_order(text, first.tool, _described(last)),
            orders(text, _described(first), _described(last)),
        )
    if is_ordered or orders(text, first.tool, last.tool):
        auditor.forbid(attempt, key, f"It still passes {how}, though the task puts them the other way round.")
    elif lost := _lost_value(reference, first, last, attempt):
        message = f"It still passes {how}, which leaves {compact(lost.value)} at {lost.path}."
        auditor.forbid(attempt, key, message, fix="check_equal on that value.")
    elif not (may_be_ordered or _is_meant(auditor, attempt)) and reference.ends_like_but_for_order(attempt, names):
        key = FindingKey("too_strict", last.tool, "(order)")
        auditor.expect_pass(attempt, key, f"{how}, though the same work is done", fix=_FIX)


def _is_meant(auditor: TaskAuditor, attempt: Attempt) -> bool:
    """Return True if the failed check is about the state at some moment, or about an order that the task may fix."""
    failed = first_failure(attempt.grade)
    label = failed.label if failed else ""
    return bool(_ABOUT_A_MOMENT.search(label) or (_ABOUT_ORDER.search(label) and orders_some_writes(auditor.text)))


def _lost_value(reference: Reference, first: Step, last: Step, attempt: Attempt) -> Change | None:
    """Find where the last write copies what the first has set, and so gets the old value if it comes too soon."""
    if first.tool == last.tool:
        return None
    given = [leaf.value for leaf in leaves(first.input, None, None) if isinstance(leaf.value, str)]
    replaced = [(change.value, change.before) for change in first.changes if change.value in given]
    made = tuple(f"{change.path}/" for change in last.changes if change.op == "add")
    differences = real_changes(diff(reference.recording.world(), attempt.recording.world()), reference.bookkeeping)
    return next((one for one in differences if one.path.startswith(made) and (one.before, one.value) in replaced), None)


def _reversed(
    auditor: TaskAuditor, reference: Reference, steps: Sequence[Step]
) -> tuple[Attempt, dict[str, str]] | None:
    """Run the reference with these steps reversed. Return the attempt, and the new name of each generated id.

    Steps are put off and never brought forward, so each still follows its look-ups. Return None if a call is refused.
    """
    *moved, last = steps
    script = reference.script.with_steps(
        {step.number: [] for step in moved} | {last.number: [call_of(step) for step in reversed(steps)]}
    )
    order = [step for step in reference.recording.steps if step not in moved]
    at = order.index(last) + 1
    order[at:at] = reversed(moved)
    numbers = ", ".join(str(step.number) for step in moved)
    title = f"steps {numbers} and {last.number} {'reversed' if moved[1:] else 'swapped'}"
    if not (attempt := auditor.run(title, script)):
        return None
    made = new_ids(attempt.recording)
    pairs = (
        zip(reference.new_ids.get(was.number, ()), made.get(now, ()), strict=False) for now, was in enumerate(order, 1)
    )
    names = {old: new for pair in pairs for old, new in pair if old != new}
    if names and not (attempt := auditor.run(title, _with_names(script, names))):
        return None
    is_accepted = all(was.is_error == now.is_error for was, now in zip(order, attempt.recording.steps, strict=True))
    return (attempt, names) if is_accepted else None


def _with_names(script: Script, names: dict[str, str]) -> Script:
    """Return the script with generated ids renamed in its calls, its messages and its answer."""
    worded = [re.escape(name) for name in names if not name.isdecimal()]

    def reworded(value: Json) -> Json:
        if isinstance(value, str) and worded:
            return re.sub(rf"(?<![\w-])({'|'.join(worded)})(?!\w)", lambda match: names[match[0]], value)
        return renamed(value, names)

    timeline = list(script.timeline)
    for index, entry in enumerate(timeline):
        if isinstance(entry, ScriptedCall):
            timeline[index] = replace(entry, input=renamed(entry.input, names))
        elif isinstance(entry, Said):
            timeline[index] = replace(entry, text=reworded(entry.text))
    return replace(script, timeline=timeline, output=reworded(script.output))


PROBE = Probe("reordered writes", "two writes that can be made in either order", _run)
