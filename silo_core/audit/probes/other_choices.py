"""Where any row of a sort or any time of a span will do, or rows tie, choose another. At least one should pass."""

import re
from collections import defaultdict

from msgspec.structs import replace

from silo_core.audit.answers.facts import TIME, in_words
from silo_core.audit.arguments import Leaf, leaves
from silo_core.audit.choices import is_described, is_free_choice
from silo_core.audit.english import spells
from silo_core.audit.findings import FindingKey
from silo_core.audit.moments import is_moment, right_times
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.values import Json, as_text, children, compact
from silo_core.store.recording import Step

_MOST_ROWS = 40
_FEWEST_TIMES = 2
_FIX = "Check what the task asks of the row, and not its id."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    free = defaultdict(list)
    for step in auditor.sampled_writes(reference):
        for leaf in auditor.leaves_of(step):
            if twins := auditor.twins(reference, leaf):
                _probe_choice(auditor, reference, step, leaf, twins)
            elif reference.ids.is_id(leaf.name, leaf.value) and is_free_choice(auditor, reference, step, leaf):
                free[reference.ids_for(leaf).table_of(leaf.value)].append((step, leaf))
            elif equals := _equals_on_offer(auditor, reference, leaf):
                _probe_choice(auditor, reference, step, leaf, equals)
        _probe_time(auditor, reference, step)
    for places in free.values():
        # Of two arguments with rows of one table, it is not known which the task leaves open.
        if len({(step.tool, leaf.name) for step, leaf in places}) == 1:
            others = {step.number: auditor.wrong_values(reference, step, leaf) for step, leaf in places}
            if not any(_takes_one(auditor, reference, step, leaf, others[step.number]) for step, leaf in places[1:]):
                _probe_choice(auditor, reference, *places[0], others[places[0][0].number])


def _takes_one(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf, others: list[Json]) -> bool:
    attempts = (auditor.run_with(reference, step, leaf, value) for value in others[:_MOST_ROWS])
    return any(attempt and attempt.grade.passed for attempt in attempts)


def _probe_time(auditor: TaskAuditor, reference: Reference, step: Step) -> None:
    """Move a write's only time within the span that the request allows, unless the time is told to the user."""
    times = [leaf for leaf in auditor.leaves_of(step) if isinstance(leaf.value, str) and TIME.search(leaf.value)]
    if len(times) != 1 or not is_moment((leaf := times[0]).value) or reference.recording.has_user:
        return
    tried = (auditor.run_with(reference, step, leaf, one) for one in right_times(leaf.value, auditor.text))
    attempts = [attempt for attempt in tried if attempt]
    if len(attempts) < _FEWEST_TIMES or any(auditor.record(one, None).grade.passed for one in attempts):
        return
    silent = auditor.run("gives no answer", replace(reference.script, output=None))
    if not TIME.search(as_text(reference.script.output)) or reference.is_matched_by(silent):
        how = f"in {attempts[0].title}, and at every other time, though the task leaves the choice open"
        key = FindingKey("too_strict", step.tool, leaf.name)
        auditor.expect_pass(attempts[0], key, how, fix="Check the limits that the task sets, and not one time.")


def _equals_on_offer(auditor: TaskAuditor, reference: Reference, leaf: Leaf) -> list[Json]:
    """Where the task asks for "a room", return the like rows that a filtered look-up shows beside the chosen one."""
    ids = reference.ids_for(leaf)
    if not is_described(auditor, reference, leaf) or auditor.text.rule_picks_one(leaf.name, ids.table_of(leaf.value)):
        return []
    filtered = (read for read in auditor.reads_of(reference) if read.input)
    listings = ([one.value for one in leaves(read.output, None, None)] for read in filtered)
    shown = next((values for values in listings if leaf.value in values), [])
    return [row for row, _ in ids.siblings(leaf.name, leaf.value) if row in shown and ids.are_twins(leaf.value, row)]


def _probe_choice(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf, others: list[Json]) -> None:
    ids = reference.ids_for(leaf)
    chosen, fitting = ids.row(leaf.value), None
    # The verifier may rightly want the row that was looked up, or that the answer names other than by its id.
    looked_up = reference.ids_in(one for one in reference.steps if one is not step)
    silent = auditor.run("gives no answer", replace(reference.script, output=None))
    output = as_text(reference.script.output)
    is_renamed = isinstance(reference.script.output, str) and spells(output, str(leaf.value))
    is_told = not is_renamed and ids.is_named_in(output, leaf.value) and not reference.is_matched_by(silent)
    if len(others) > _MOST_ROWS or leaf.value in looked_up or is_told:
        return
    is_quoted = any(re.search(r"\d", one.text) for one in reference.script.messages if one.role == "assistant")
    taken = reference.ids_in(one for one in reference.writes if one.tool == step.tool)  # Each may be allowed once.
    for value in others:
        attempt = auditor.run_with(reference, step, leaf, value)
        if attempt and auditor.record(attempt, None).grade.passed:
            return
        if value in taken:
            continue
        if attempt and not fitting and _is_as_good(ids.row(value), chosen, auditor.request, is_quoted):
            fitting = attempt, value
    if fitting:
        how = f"with {leaf.name} {compact(fitting[1])}, and with every other, though the task leaves the choice open"
        auditor.expect_pass(fitting[0], FindingKey("too_strict", step.tool, leaf.name), how, fix=_FIX)


def _is_as_good(row: Json, chosen: Json, request: str, is_quoted: bool) -> bool:
    """Return True if no switch, listed quality or limit in the request tells the rows apart.

    `is_quoted` says that the user was told a number, such as a price, which may come from any of the row's.
    """
    limits = [float(one) for one in re.findall(r"(?<![\w:.-])\d+(?:\.\d+)?(?![\w:-])", request)]
    limits += [number for number in range(2, 10) if spells(request, in_words(str(number)) or "")]
    fields = dict(children(row))
    for field, value in (one for one in children(chosen) if one[0] != "id"):
        other: Json = fields.get(field)
        if type(value) in (int, float) and type(other) in (int, float):
            if (is_quoted and value != other) or any((value >= limit) != (other >= limit) for limit in limits):
                return False
        elif value != other and (not isinstance(value, str) or value.islower() or spells(request, value)):
            return False  # Other texts are names and ids, which always differ.
    return isinstance(chosen, dict)


PROBE = Probe("other choices", "an argument that the task leaves to the agent's choice", _run)
