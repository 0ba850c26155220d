"""Validates JSON against a schema, and a call's arguments against the tool's."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn

import jsonschema_rs

from silo_core.jsondata.schemas import TIME_FORMS, alternatives, declared_types, keyword_of, properties_of
from silo_core.jsondata.values import Json, KeyPath, lookup

_FAULTS_REPORTED = 5
_AS_THEY_ARE = frozenset({str, bool, type(None)})
_EXACT_FLOATS = 2**53  # From here up, one float stands for several integers.


def _no_fetching(uri: str) -> NoReturn:
    raise ValueError(f"Silo does not fetch {uri}. Put the definition in the schema's $defs")


class InvalidSchema(ValueError):
    def __init__(self, message: str, key_path: KeyPath = ()) -> None:
        super().__init__(message)
        self.key_path = key_path


class SchemaChecker:
    """Validates values against one schema, and never fetches another. Raises InvalidSchema.

    With `formats`, a text must also be in its declared `format`, if that is a standard one.
    """

    def __init__(self, schema: dict[str, Any], formats: bool | None = None) -> None:
        try:
            self._validator = jsonschema_rs.validator_for(schema, retriever=_no_fetching, validate_formats=formats)
        except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
            # For "type": "int", the first alternative's error lists the types. The whole error says only "anyOf".
            branches = getattr(getattr(error, "kind", None), "context", None)
            cause = branches[0][0] if branches and branches[0] else error
            raise InvalidSchema(cause.message, tuple(map(str, getattr(cause, "instance_path", ())))) from None
        self._schema = schema

    def is_valid(self, value: Json) -> bool:
        return self._validator.is_valid(value)

    def errors(self, value: Json, *name: str) -> list[str]:
        """Return a sentence for each way in which the value is invalid, up to a limit. `name` starts each place."""
        if self._validator.is_valid(value):
            return []
        faults = (fault for error in self._validator.iter_errors(value) for fault in self._explain(error, name))
        return list(islice(faults, _FAULTS_REPORTED))

    def _explain(self, error: jsonschema_rs.ValidationError, name: KeyPath) -> Iterator[str]:
        # "Not valid under any of the schemas" does not help an agent, so report each alternative's own error.
        causes = [cause for branch in getattr(error.kind, "context", ()) for cause in branch]
        causes = [cause for cause in causes if not cause.message.endswith('is not of type "null"')]
        if causes:
            yield from (fault for cause in causes for fault in self._explain(cause, name))
            return
        place = ".".join(map(str, [*name, *error.instance_path]))
        message = error.message if len(error.message) < 300 else f"{error.message[:100]}…{error.message[-150:]}"
        declared = lookup(self._schema, map(str, [*error.schema_path[:-1], "format"]))
        if isinstance(declared, str) and declared in TIME_FORMS and error.schema_path[-1:] == ["type"]:
            message += f". It should be {TIME_FORMS[declared]}"
        yield f"{place}: {message}." if place else f"{message}."


class ArgumentChecker(SchemaChecker):
    """Validates and converts arguments for one schema. Raises ValueError if the schema itself is invalid."""

    def __init__(self, schema: dict[str, Any]) -> None:
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise ValueError('a tool\'s arguments are an object, so its schema needs "type": "object"')
        super().__init__(schema)
        forms = list(alternatives(schema, schema))
        self._names = list(properties_of(schema, schema))
        self._patterns = [pattern for form in forms for pattern in form.get("patternProperties", ())]
        self._open = any(
            form.get(keyword, False) is not False
            for form in forms
            for keyword in ("additionalProperties", "unevaluatedProperties")
        )

    def faults(self, arguments: Json) -> list[str]:
        """Return a sentence for each way in which the arguments are invalid, up to a limit."""
        if isinstance(arguments, str):
            return [f"The arguments must be a JSON object. These are malformed or cut off: {arguments[:300]}"]
        if not isinstance(arguments, dict):
            return ["The arguments must be a JSON object."]
        if unknown := [name for name in arguments if not self._declares(name)]:
            takes = f"The arguments are: {', '.join(self._names)}." if self._names else "This tool takes none."
            return [f"Unknown argument {', '.join(unknown)}. {takes}"]
        return self.errors(arguments)

    def as_declared(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return a copy with each number converted to the int or float that the schema declares.

        An integer that a float might round stays an int. Raises ValueError if one may have been rounded already.
        """
        if _AS_THEY_ARE.issuperset(map(type, arguments.values())):
            return dict(arguments)
        converted: dict[str, Any] = self._convert(arguments, self._schema, ())
        return converted

    def _declares(self, name: str) -> bool:
        return self._open or name in self._names or any(re.search(pattern, name) for pattern in self._patterns)

    def _convert(self, value: Json, schema: Json, at: KeyPath) -> Json:
        if isinstance(value, dict):
            properties = properties_of(schema, self._schema)
            others = keyword_of(schema, self._schema, "additionalProperties")
            return {key: self._convert(item, properties.get(key, others), (*at, key)) for key, item in value.items()}
        if isinstance(value, list):
            first = keyword_of(schema, self._schema, "prefixItems") or []
            rest = keyword_of(schema, self._schema, "items")
            return [
                self._convert(item, first[i] if i < len(first) else rest, (*at, str(i))) for i, item in enumerate(value)
            ]
        if type(value) in (int, float):
            types = declared_types(schema, self._schema)
            if type(value) is float and abs(value) >= _EXACT_FLOATS:
                if "integer" in types and "number" not in types:
                    remedy = "Write an integer this large in full, with no decimal point or exponent."
                    raise ValueError(f"{'.'.join(at)}: {value} may have been rounded. {remedy}")
            elif "integer" in types and value == int(value):
                return int(value)
            elif "number" in types and abs(value) <= _EXACT_FLOATS:
                return float(value)
        return value
