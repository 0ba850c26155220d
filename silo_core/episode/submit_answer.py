"""`submit_answer`: the tool that Silo adds so that a model or an MCP client can end its run. A call is not a step."""

import reprlib
from typing import Any

from silo_core.authoring.agents import ToolSpec
from silo_core.authoring.answer_schema import AnswerSchema
from silo_core.errors import SiloError
from silo_core.jsondata.schemas import nested_as
from silo_core.jsondata.values import Json, compact, storable
from silo_core.project.scripts import RefusedAnswer
from silo_core.store.recording import Recording
from silo_core.text import count

SUBMIT = "submit_answer"
RECORDED = "Your answer has been recorded."
ANSWER_TRIES = 10
"""How many a model gets. They are not steps, so the limit on calls would never end its run."""

_INPUT_KEPT = 10_000


def submit_tool(schema: AnswerSchema | None) -> ToolSpec:
    """Return the tool for a task's answer schema. With none, the answer is text."""
    if schema is None:
        description = "End the task, with your final answer or a short account of what you did. Call it once, last."
    else:
        description = "End the task, with your final answer. Call it last. If the answer is refused, correct it."
    return ToolSpec(SUBMIT, description, nested_as("answer", schema.value if schema else {"type": "string"}))


def submitted_output(schema: AnswerSchema | None, arguments: Json) -> Json:
    """Return the run's output for a call of the tool. Raises SiloError, `invalid_input`, if the call is refused."""
    if isinstance(arguments, str):
        cause = f"The arguments must be a JSON object. These are malformed or cut off: {storable(arguments[:300])}"
        raise SiloError("invalid_input", cause)
    if not isinstance(arguments, dict) or arguments.keys() != {"answer"}:
        raise SiloError("invalid_input", "The only argument is answer, and it is required.")
    from silo_core.world.payloads import to_payload  # It imports pydantic, which a host can mostly do without.

    try:
        answer = to_payload(arguments["answer"])
    except ValueError as error:
        raise SiloError("invalid_input", f"The answer cannot be stored: {error}.") from None
    if schema is None:
        return answer
    if faults := schema.faults(answer):
        raise SiloError("invalid_input", " ".join(faults))
    return schema.as_output(answer)


def refused_answer(arguments: Json, error: SiloError) -> RefusedAnswer:
    """Return what to record when `submitted_output` raises. Arguments that are long or unstorable are cut to text."""
    from silo_core.world.payloads import to_payload

    try:
        kept = to_payload(arguments)
    except ValueError:
        kept = storable(reprlib.repr(arguments))
    text = compact(kept)
    return RefusedAnswer(kept if len(text) <= _INPUT_KEPT else text[:_INPUT_KEPT], storable(error.problem.message))


def refusal_output(refusal: SiloError | RefusedAnswer) -> dict[str, Any]:
    """Return what the caller of an added tool is told when it is refused."""
    if isinstance(refusal, RefusedAnswer):
        return {"code": "invalid_input", "message": refusal.message}
    return {"code": refusal.code, "message": refusal.problem.message}


def refusals_note(recording: Recording) -> str:
    """Return how often a run's answer was refused, with the last refusal's words, or "" if it never was."""
    if not (refused := recording.refused_answers):
        return ""
    if len(refused) == 1:
        return f"{SUBMIT} was refused once: {refused[0].message}"
    return f"{SUBMIT} was refused {count(len(refused), 'time')}. The last time: {refused[-1].message}"


def is_out_of_tries(reason: str | None, refusals: int) -> bool:
    """Return True if a run that ended for this reason did so because its answer was refused too often."""
    return reason == "agent_error" and refusals >= ANSWER_TRIES
