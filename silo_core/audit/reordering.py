"""Run a reference with its writes in another order."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from silo_core.audit.findings import Attempt
from silo_core.audit.ids import new_ids
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import TaskAuditor
from silo_core.jsondata.values import Json, children
from silo_core.project.scripts import Said, Script, ScriptedCall
from silo_core.store.recording import Step
from silo_core.store.replays import call_of
from silo_core.world.new_ids import renamed

_OPENING_VERBS = re.compile(r"(\w+)(?: or (\w+))? (?:an?|the|one) ")
_ANY_CHANGE = ("change", "edit", "modify", "record", "put", "give")


def run_reversed(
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


def described(auditor: TaskAuditor, step: Step) -> str:
    """Return a step's tool, and other words by which a rule may call it: "close it" may mean `set_status closed`."""
    choices = (value for _, value in children(step.input) if isinstance(value, str) and value.isalpha())
    switches = (name for name, value in children(step.input) if isinstance(value, bool))
    verbs = _OPENING_VERBS.match(auditor.tools[step.tool].description.lower()) if step.tool in auditor.tools else None
    telling = (verb for verb in (verbs.groups() if verbs else ()) if verb and verb not in _ANY_CHANGE)
    return " ".join([step.tool, *filter(str.islower, choices), *switches, *telling])
