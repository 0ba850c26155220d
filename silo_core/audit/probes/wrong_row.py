"""Do the whole task on another row, where several calls name the same one. Each attempt should fail."""

from collections import defaultdict

from silo_core.audit.arguments import Leaf, with_value
from silo_core.audit.choices import is_described, takes_other_values
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.values import Json, as_text, compact
from silo_core.store.recording import Step

_ROWS_PROBED = 4
_OTHERS_TRIED = 3


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    uses: dict[Json, list[tuple[Step, Leaf]]] = defaultdict(list)
    for step in reference.steps:
        for leaf in auditor.leaves_of(step):
            if reference.ids.is_id(leaf.name, leaf.value):
                uses[leaf.value].append((step, leaf))
    shared = [places for places in uses.values() if len(places) > 1]
    for places in shared[:_ROWS_PROBED]:
        written = next(((step, leaf) for step, leaf in places if step in reference.writes), None)
        if not written or is_described(auditor, reference, written[1]):
            continue
        if not takes_other_values(auditor, reference, *written):
            _probe_row(auditor, reference, *written, places)


def _probe_row(
    auditor: TaskAuditor, reference: Reference, write: Step, leaf: Leaf, places: list[tuple[Step, Leaf]]
) -> None:
    for other in auditor.wrong_values(reference, write, leaf)[:_OTHERS_TRIED]:
        inputs: dict[int, Json] = {}
        for step, place in places:
            inputs[step.number] = with_value(inputs.get(step.number, step.input), place, other)
        swapped = f"{compact(other)} in place of {compact(leaf.value)} in every call"
        attempt = auditor.run_accepted(swapped, reference.with_inputs(inputs), write.number)
        key = FindingKey("wrong_value_passes", write.tool, leaf.name)
        auditor.expect_failure(reference, attempt, key, f"It still passes with {swapped}.", value=as_text(other))


PROBE = Probe("the wrong row throughout", "several calls about one row", _run)
