"""Leave out an optional argument that the task dictates, or add one that it does not ask for.

The attempt should fail if the world differs, and pass if it does not.
"""

from silo_core.audit.arguments import Leaf, without
from silo_core.audit.choices import takes_other_values
from silo_core.audit.findings import FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.jsondata.schemas import choices_of, keyword_of, properties_of
from silo_core.jsondata.values import Json, as_text, compact
from silo_core.store.recording import Step
from silo_core.text import words_of

_EXCEPTIONS = {"waive", "force", "override", "bypass", "skip"}


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    for step in auditor.sampled_writes(reference):
        parts = auditor.parts_of(step)
        for part in (part for part in parts if part.is_optional):
            _omit(auditor, reference, step, part)
        schema = auditor.tools[step.tool].input_schema
        for name, one in properties_of(schema, schema).items():
            if isinstance(step.input, dict) and name not in step.input:
                for value in _other_than_default(one, schema) if _is_fixed(auditor, name) else ():
                    _add(auditor, reference, step, name, value)


def _omit(auditor: TaskAuditor, reference: Reference, step: Step, part: Leaf) -> None:
    how = f"without {part.name} in step {step.number}, {step.tool}"
    script = reference.with_inputs({step.number: without(step.input, part)})
    if not (attempt := auditor.run_accepted(f"step {step.number} without {part.name}", script, step.number)):
        return
    within = (leaf for leaf in auditor.leaves_of(step) if leaf.key_path[: len(part.key_path)] == part.key_path)
    if reference.ends_like(attempt):
        if not auditor.text.mentions(part.name):  # Else it may be a password, or the like, that leaves no trace.
            auditor.expect_pass(
                attempt, FindingKey("too_strict", step.tool, part.name), f"{how}, though nothing differs"
            )
    elif any(auditor.wrong_values(reference, step, leaf) for leaf in within):
        key = FindingKey("wrong_value_passes", step.tool, part.name)
        if not takes_other_values(auditor, reference, step, part):
            auditor.expect_failure(reference, attempt, key, f"It still passes {how}.")


def _is_fixed(auditor: TaskAuditor, name: str) -> bool:
    """Return True if the task surely wants an argument that the reference omits to keep its default."""
    text = auditor.text
    is_fixed = text.mentions(name) or text.allows_only_what_is_asked or not _EXCEPTIONS.isdisjoint(words_of(name))
    return is_fixed and not (text.leaves_a_choice or text.offers_choice_of(name))


def _other_than_default(schema: Json, root: Json) -> list[Json]:
    default = keyword_of(schema, root, "default")
    if isinstance(default, bool):
        return [not default]
    if choices := choices_of(schema, root):
        return [one for one in choices if one not in (default, None)][:3] if default is not None else []
    return [default + 1] if type(default) in (int, float) else []


def _add(auditor: TaskAuditor, reference: Reference, step: Step, name: str, value: Json) -> None:
    """Give an argument that the reference leaves at its default."""
    added = f"{name}={compact(value)}"
    script = reference.with_inputs({step.number: step.input | {name: value}})
    attempt = auditor.run_accepted(f"step {step.number} with {added}", script, step.number)
    message = f"It still passes with {added} added to step {step.number}, {step.tool}."
    key = FindingKey("wrong_value_passes", step.tool, name)
    auditor.expect_failure(reference, attempt, key, message, value=as_text(value))


PROBE = Probe("optional arguments", "a write with an optional argument that the task dictates", _run)
