"""Exchange a value between two calls, two items of a list, or two arguments. Each attempt should fail."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice, pairwise
from typing import NamedTuple

from silo_core.audit.arguments import Leaf, with_value
from silo_core.audit.choices import takes_other_values
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.values import children, compact, same
from silo_core.store.recording import Step

_MAX_TRIED = 16
_FIX = "Compare each row with its own expected value, and not totals or sets of values."


class _Place(NamedTuple):
    step: Step
    leaf: Leaf


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    places = [
        _Place(step, leaf)
        for step in auditor.sampled_writes(reference)
        for leaf in auditor.leaves_of(step)
        if not takes_other_values(auditor, reference, step, leaf) and auditor.wrong_values(reference, step, leaf)
    ]
    for one, other in islice([*_between_records(places), *_within_calls(reference, places)], _MAX_TRIED):
        inputs = {one.step.number: with_value(one.step.input, one.leaf, other.leaf.value)}
        inputs[other.step.number] = with_value(
            inputs.get(other.step.number, other.step.input), other.leaf, one.leaf.value
        )
        where = f"step {one.step.number}" if len(inputs) == 1 else f"steps {one.step.number} and {other.step.number}"
        how = f"{compact(one.leaf.value)} and {compact(other.leaf.value)} exchanged in {where}"
        attempt = auditor.run(how, reference.with_inputs(inputs))
        if attempt and attempt.recording.tool_errors == reference.recording.tool_errors:
            key = FindingKey("wrong_value_passes", one.step.tool, "(crossed)")
            if not (reference.ends_like_but_for_order(attempt) or _are_interchangeable(reference, one, other)):
                auditor.expect_failure(
                    reference, attempt, key, f"It still passes with {how}, {one.step.tool}.", fix=_FIX
                )


def _are_interchangeable(reference: Reference, one: _Place, other: _Place) -> bool:
    """Return True if the calls name rows that differ only in these two values, as one person's two tickets may."""
    named = [[row for row in reference.ids_in([step]) if row != leaf.value] for step, leaf in (one, other)]
    ours, theirs = ([row for row in own if row not in rest] for own, rest in (named, named[::-1]))
    if not len(ours) == len(theirs) == 1:
        return False
    first, second = (dict(children(reference.ids.row(row))) for row in (*ours, *theirs))
    differing = {compact([value, second.get(name)]) for name, value in first.items() if value != second.get(name)}
    return differing - {compact([*ours, *theirs])} == {compact([one.leaf.value, other.leaf.value])}


def _between_records(places: list[_Place]) -> Iterator[tuple[_Place, _Place]]:
    """Pair the same argument of two calls or items that differ in something else too, or it would only reorder them."""
    records: dict[tuple[str, str], dict[object, dict[str, _Place]]] = defaultdict(lambda: defaultdict(dict))
    for place in places:
        step, leaf = place
        records[step.tool, leaf.name.rpartition(".")[0]][step.number, leaf.key_path[:-1]][leaf.name] = place
    for alike in records.values():
        for first, second in pairwise(alike.values()):
            names = [
                name for name in first if name in second and not same(first[name].leaf.value, second[name].leaf.value)
            ]
            # Of two such arguments, exchanging either one gives the same pairs. A debit and a credit differ already.
            if first.keys() == second.keys():
                names = names[1:]
            yield from ((first[name], second[name]) for name in names)


def _within_calls(reference: Reference, places: list[_Place]) -> Iterator[tuple[_Place, _Place]]:
    """Pair two arguments of one call that name rows of the same table, such as `from` and `to`."""
    tables: dict[tuple[int, str], list[_Place]] = defaultdict(list)
    for step, leaf in places:
        if len(leaf.key_path) == 1 and reference.ids.is_id(leaf.name, leaf.value):
            tables[step.number, reference.ids_for(leaf).table_of(leaf.value)].append(_Place(step, leaf))
    for alike in tables.values():
        yield from (pair for pair in combinations(alike, 2) if pair[0].leaf.value != pair[1].leaf.value)


PROBE = Probe("crossed values", "two like calls or items that differ in two values", _run)
