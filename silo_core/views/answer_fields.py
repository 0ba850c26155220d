"""Convert a structured answer to and from the values of a form, for manual play."""

from typing import Any

from silo_core.authoring.answer_schema import AnswerSchema
from silo_core.episode.submit_answer import submit_tool, submitted_output
from silo_core.jsondata.schemas import declared_types, properties_of
from silo_core.jsondata.values import Json


class AnswerFields:
    """An object's properties are a field each. Any other answer is one field, `answer`."""

    def __init__(self, schema: AnswerSchema) -> None:
        self._schema, root = schema, schema.value
        self._is_spread = bool(properties_of(root, root)) and set(declared_types(root, root)) <= {"object"}
        self.input_schema: dict[str, Any] = root if self._is_spread else submit_tool(schema).input_schema

    def values_of(self, output: Json) -> Json:
        """Return what the form starts with, given an earlier output."""
        answer = self._schema.read(output)
        return answer if self._is_spread or answer is None else {"answer": answer}

    def output_of(self, values: dict[str, Json]) -> Json:
        """Return the run's output, or None for an empty form. Raises SiloError if the values do not fit."""
        if not values and not (self._is_spread and self._schema.fits({})):
            return None
        return submitted_output(self._schema, {"answer": values} if self._is_spread else values)
