"""Turning what an agent returns into the output that is recorded."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from silo_core.episode.calling import describe_invalid
from silo_core.errors import SiloError
from silo_core.jsondata.limits import LimitExceeded
from silo_core.jsondata.schemas import properties_of
from silo_core.jsondata.values import Json
from silo_core.world.payloads import to_payload

if TYPE_CHECKING:
    from silo_core.authoring.answer_schema import AnswerSchema


class Verbatim(NamedTuple):
    """An output that one of Silo's own agents returns. It is never unwrapped."""

    output: Json


def agent_output(returned: object, schema: "AnswerSchema | None") -> Json:
    """Return the output to record for an agent's return value. Raises SiloError if it is not JSON, or too large."""
    if isinstance(returned, Verbatim):
        return _unwrapped({"output": returned.output})
    output = _unwrapped(returned)
    if schema is None or not _is_wrapped(returned):
        return output
    # {"output": ...} stays whole if that is the answer which the schema asks for.
    is_meant = "output" in properties_of(schema.value, schema.value) or schema.read(output) is None
    return {"output": output} if is_meant and schema.fits({"output": output}) else output


def _unwrapped(returned: object) -> Json:
    """Convert an agent's return value to its JSON output, unwrapping `{"output": ...}`."""
    try:
        if isinstance(returned, dict) and returned.keys() == {"output"}:
            return to_payload(returned["output"])  # The wrapper does not count towards the limits.
        output = to_payload(returned)
    except ValueError as error:
        remedy = "Return less." if isinstance(error, LimitExceeded) else "Return text or JSON."
        raise SiloError("invalid_output", f"The agent's output is {describe_invalid(error)}. {remedy}") from None
    return output["output"] if isinstance(output, dict) and output.keys() == {"output"} else output


def _is_wrapped(returned: object) -> bool:
    value = returned if isinstance(returned, dict | Iterator) else to_payload(returned)  # An iterator is used up.
    return isinstance(value, dict) and value.keys() == {"output"}
