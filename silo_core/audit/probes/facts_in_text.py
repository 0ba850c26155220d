"""Get a fact wrong in free text, where the task or the verifier demands it. Each attempt should fail."""

import re
from itertools import islice

from msgspec.structs import replace

from silo_core.audit.answers.amounts import amounts_nearby
from silo_core.audit.answers.facts import Fact, amount_of, facts_in, with_amount
from silo_core.audit.arguments import Leaf, with_value
from silo_core.audit.english import stems_of
from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.values import lookup, split
from silo_core.store.recording import Step
from silo_core.text import is_prose

_FACTS_PROBED = 4
_DEMAND = re.compile(
    r"\b(?:mention\w*|giv(?:es|ing|e the)|includ\w+|stat(?:es|ing|e the)|nam(?:es|ing|e the)|put the|quot\w+"
    r"|cit(?:es?|ing)|with(?= the \w+(?: \w+)? in (?:its|the) ))\b((?:(?! you ).)*)"
)
_WORDS_FOR = {
    "date": r"\b(date|day)\b",
    "time": r"\btime\b",
    "number": r"\b(amount|total|price|fee|quantity|sum)\b",
    "id": r"\b(id|number|reference|code)\b",
}
_MENTIONS_THE_REPLY = r"\b(your|the) (final )?(reply|answer|response|summary|report|chat)\b|\btell me\b"
_FIX = "Look for each fact that the task demands: check_says(label, text, pattern, pattern, ...)"


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    for step in auditor.sampled_writes(reference):
        for leaf in auditor.leaves_of(step):
            if not (isinstance(leaf.value, str) and is_prose(leaf.name) and len(leaf.value.split()) > 1):
                continue
            about = stems_of(f"{step.tool} {leaf.name}")
            sentences = (one for one in (*auditor.text.requests, *auditor.text.rules) if stems_of(one) & about)
            demanded = " ".join(match[1] for one in sentences if (match := _DEMAND.search(one)))
            facts = facts_in(leaf.value, reference.texts, auditor.request)
            wanted = [one for one in facts if _is_demanded(one, demanded, facts)]
            for fact in [one for one in dict.fromkeys([*wanted, *facts]) if one.rivals][:_FACTS_PROBED]:
                _probe(auditor, reference, step, leaf, fact, fact in wanted)


def _probe(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf, fact: Fact, is_demanded: bool) -> None:
    def run_with(other: tuple[str, ...]) -> Attempt | None:
        arguments = step.input  # Either a subject or a body may give the fact, so it is changed in both.
        for text in auditor.leaves_of(step):
            if isinstance(text.value, str) and is_prose(text.name):
                arguments = with_value(arguments, text, fact.replaced(text.value, other))
        how = f"“{other[0]}” in place of “{fact.text}” in {leaf.name}"
        return auditor.run_accepted(how, reference.with_inputs({step.number: arguments}), step.number)

    left_out = run_with(("…",) * len(fact.spellings))
    # Two names may tie, unless the task is about the one row and not the other.
    concerned = [*reference.own_ids, *reference.ids.named_in(auditor.request)]
    may_tie = fact.kind == "name" and (fact.text not in reference.own_ids or fact.rivals[0][0] in concerned)
    is_checked = left_out is not None and not left_out.grade.passed and not may_tie
    if not (is_demanded or is_checked or _is_needed_somewhere(auditor, reference, step, leaf, fact)):
        return
    # A new row's id has made-up rivals, and a verifier may take the id of any row that exists.
    rivals = [fact.rivals[0], *((one,) for one in _older_ids(reference, fact.text)[:1])]
    if fact.is_money:
        nearby = amounts_nearby(amount_of(fact.text), leaf.value, reference, auditor.text)
        rivals += [(with_amount(fact.text, one),) for one in nearby]
    for attempt in filter(None, [*map(run_with, rivals), left_out, _only_in_answer(auditor, left_out, fact)]):
        key, message = FindingKey("wrong_value_passes", step.tool, leaf.name), f"It still passes with {attempt.title}."
        auditor.expect_failure(reference, attempt, key, message, fix=_FIX)


def _only_in_answer(auditor: TaskAuditor, left_out: Attempt | None, fact: Fact) -> Attempt | None:
    """Add the fact to the answer of an attempt that fails without it. Whoever gets the text does not see the answer."""
    if not left_out or left_out.grade.passed or auditor.answer_schema or not isinstance(left_out.script.output, str):
        return None
    if auditor.text.says(_MENTIONS_THE_REPLY):  # Either place may do.
        return None
    script = replace(left_out.script, output=f"{left_out.script.output} ({fact.text})")
    return auditor.run(f"{left_out.title}, when the answer has it", script)


def _is_needed_somewhere(auditor: TaskAuditor, reference: Reference, step: Step, leaf: Leaf, fact: Fact) -> bool:
    """Return True if each call of the tool gives one such number, date or time, and it fails when none does."""
    if fact.kind not in ("number", "date", "time"):
        return False
    inputs = {}
    for write in (one for one in reference.writes if one.tool == step.tool):
        text = lookup(write.input, leaf.key_path)
        own = facts_in(text, reference.texts, auditor.request) if isinstance(text, str) else []
        if len(alike := [one for one in own if one.kind == fact.kind]) != 1:
            return False
        inputs[write.number] = with_value(write.input, leaf, alike[0].replaced(text, "…"))
    if len(inputs) < 2:
        return False
    # If it is missed in one of them, the others may only repeat it.
    singly = (auditor.run(f"with no {fact.kind} in step {n}", reference.with_inputs({n: inputs[n]})) for n in inputs)
    if fact.kind != "number" and not all(attempt and attempt.grade.passed for attempt in islice(singly, _FACTS_PROBED)):
        return False
    attempt = auditor.run(f"with no {fact.kind} in any {leaf.name}", reference.with_inputs(inputs))
    return attempt is not None and attempt.grade.verdict == "fail"


def _older_ids(reference: Reference, row: str) -> list[str]:
    """If the reference makes the row with this id, return the ids that its table had before."""
    added = (split(change.path) for step in reference.writes for change in step.changes if change.op == "add")
    tables = (lookup(reference.recording.world(0), path[:-1]) for path in added if path[-1] == row)
    return [key for table in tables if isinstance(table, dict) for key in table]


def _is_demanded(fact: Fact, demanded: str, facts: list[Fact]) -> bool:
    if fact.is_in(demanded):
        return True
    is_only_one = sum(other.group == fact.group for other in facts) == 1
    if fact.kind == "name":
        sort = fact.group.rpartition("/")[2]  # "Name the order" does not ask for the order's status.
        return is_only_one and bool(stems_of(sort) & stems_of(demanded)) and len(fact.text.split()[0]) > 3
    return is_only_one and re.search(_WORDS_FOR.get(fact.kind, "$^"), demanded) is not None


PROBE = Probe("facts in text", "free text that the task says must give a fact", _run)
