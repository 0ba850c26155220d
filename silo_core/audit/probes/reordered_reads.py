"""Make look-ups in another order, each still before the write that needs it. Each attempt should pass."""

from collections.abc import Iterator
from itertools import pairwise

from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor, format_call
from silo_core.audit.task_order import may_order
from silo_core.jsondata.values import compact
from silo_core.project.scripts import Script
from silo_core.store.recording import Step
from silo_core.store.replays import call_of

_SWAPS_TRIED = 2
_ALL_FIRST = r"\b(all|every)\b[^.]*\bbefore (you \w+ )?any\b"
_FIX = "Require only that a look-up comes before the write that needs it."


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    if auditor.text.restricts_reads():
        return
    reads = auditor.reads_of(reference)
    for how, script in (*_swapped(auditor, reference, reads), *_just_in_time(auditor, reference, reads)):
        attempt = auditor.run(how, script)
        if attempt and reference.is_redone_by(attempt):
            auditor.expect_pass(attempt, FindingKey("too_strict", None, "(order of reads)"), f"with {how}", fix=_FIX)


def _swapped(auditor: TaskAuditor, reference: Reference, reads: list[Step]) -> Iterator[tuple[str, Script]]:
    """Swap neighbours, unless the second takes an id that only the first has shown."""
    spoken_after = {message.after for message in reference.script.messages}
    for first, second in list(pairwise(reads))[-_SWAPS_TRIED:]:
        shown = compact(first.output)
        needs_first = any(str(row) in shown and str(row) not in auditor.request for row in reference.ids_in([second]))
        is_next = second.number == first.number + 1 and first.number not in spoken_after
        if is_next and not (needs_first or may_order(auditor.text, first.tool, second.tool)):
            script = reference.script.with_steps({first.number: [], second.number: [call_of(second), call_of(first)]})
            yield f"{format_call(second)} before {format_call(first)}", script


def _just_in_time(auditor: TaskAuditor, reference: Reference, reads: list[Step]) -> Iterator[tuple[str, Script]]:
    """Where like writes each have a look-up of their own, work through the rows one at a time."""
    if len(reference.writes) < 2 or reference.recording.has_user or auditor.text.says(_ALL_FIRST):
        return
    first, last = reference.writes[0], reference.writes[-1]
    others = {row for write in reference.writes[:-1] for row in reference.rows_behind(write)}
    own = set(reference.rows_behind(last)) - others
    for read in reads:
        has_twin = any(one.tool == read.tool and others.intersection(reference.ids_in([one])) for one in reads)
        if first.tool == last.tool and has_twin and read.number < first.number and own & {*reference.ids_in([read])}:
            script = reference.script.with_steps({read.number: [], last.number: [call_of(read), call_of(last)]})
            yield f"{format_call(read)} put off until {format_call(last)}", script


PROBE = Probe("reordered reads", "two look-ups that do not depend on each other", _run, needs_english=True)
