"""Reading an imported conversation's `submit_answer` calls as its answer."""

from contextlib import suppress
from itertools import chain, repeat

from msgspec.structs import replace

from silo_core.authoring.answer_schema import AnswerSchema
from silo_core.episode.submit_answer import SUBMIT, submitted_output
from silo_core.errors import SiloError
from silo_core.project.scripts import Entry, Script, ScriptedCall


def with_submitted_answer(script: Script, schema: AnswerSchema | None, is_export: bool) -> Script:
    """Take the `submit_answer` calls out of a script. As in a live run, the first that is accepted ends it."""
    timeline, results = list[Entry](), list[str | None]()
    recorded = chain(script.results, repeat(None))
    for entry in script.timeline:
        if not isinstance(entry, ScriptedCall):
            timeline.append(entry)
            continue
        result = next(recorded)
        # An agent that was not offered the tool made an ordinary failed call.
        if entry.tool != SUBMIT or entry.actor != "agent" or '"code":"tool_not_found"' in (result or ""):
            timeline.append(entry)
            results.append(result)
            continue
        with suppress(SiloError):
            # An export holds the run's output itself, which need not fit.
            output = submitted_output(None if is_export else schema, entry.input)
            return replace(script, timeline=timeline, results=results, output=output)
    return replace(script, timeline=timeline, results=results)
