"""Derives a tool's description and schema from its signature and docstring."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema

from silo_core.authoring.annotations import signature_of, types_of
from silo_core.authoring.conversions import exact_validator
from silo_core.authoring.docstrings import Docstring, split_docstring
from silo_core.jsondata.values import encode


class _ToolSchema(GenerateJsonSchema):
    """Generates the schema of a tool's arguments."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # Titles repeat the names, and cost tokens on every turn.

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        """List a numeric enum's keys as text. pydantic lists numbers, which no JSON key can be."""
        generated = super().dict_schema(schema)
        keys = generated.get("propertyNames", {})
        if "$ref" in keys:
            keys = self.get_schema_from_definitions(keys["$ref"]) or {}  # None within the model that it refers to.
        if keys.get("type") in ("integer", "number") and "enum" in keys:
            generated["propertyNames"] = {"enum": [str(key) for key in keys["enum"]]}
        return generated


def read_docstring(function: Callable[..., object]) -> Docstring:
    """Split a function's docstring. An entry may name a parameter as it is written, or in camelCase."""
    names = [found.name for found in _parameters_of(function)]
    spellings = {_camel(name): name for name in names} | {name: name for name in names}
    return split_docstring(inspect.getdoc(function) or "", spellings)


def _camel(name: str) -> str:
    return to_camel(name.rstrip("_"))


def _parameters_of(function: Callable[..., object]) -> list[inspect.Parameter]:
    return list(signature_of(function).parameters.values())


def arguments_of(function: Callable[..., object]) -> list[inspect.Parameter]:
    """Return the parameters after the state. Raises TypeError if the function cannot be a tool."""
    name = getattr(function, "__name__", "A tool")
    parameters = _parameters_of(function)
    if not parameters or parameters[0].kind not in (parameters[0].POSITIONAL_ONLY, parameters[0].POSITIONAL_OR_KEYWORD):
        raise TypeError(f"{name} must take the state first: def {name}(state: State, ...).")
    for parameter in parameters[1:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{name} takes {parameter}, which has no schema. Name each argument, or use define_tool.")
    return parameters[1:]


class Signature:
    """A tool's parameters as a pydantic model, which gives their schema and converts JSON arguments."""

    def __init__(self, function: Callable[..., object], notes: dict[str, str], camel_case: bool) -> None:
        # Fields get neutral names, so that an argument may be called `json`, `copy` or `model_config`.
        self._parameters = {f"argument{index}": found for index, found in enumerate(arguments_of(function))}
        public = {field: _camel(found.name) if camel_case else found.name for field, found in self._parameters.items()}
        hints = types_of(function, [found.name for found in self._parameters.values()])
        fields: dict[str, Any] = {}
        for field, found in self._parameters.items():
            kind = hints.get(found.name, Any)
            if note := notes.get(found.name):
                kind = Annotated[kind, Field(description=note)]
            fields[field] = kind if found.default is found.empty else (kind, found.default)
        # A plain dataclass or TypedDict inherits this config, and its fields keep their names.
        config = ConfigDict(extra="forbid", alias_generator=lambda field: public.get(field, field))
        self._model: type[BaseModel] = create_model("Arguments", __config__=config, **fields)
        self._validator = exact_validator(self._model)

    def schema(self) -> dict[str, Any]:
        generated = self._model.model_json_schema(schema_generator=_ToolSchema)
        first = {"type": "object", "properties": generated.get("properties", {})}
        return first | {key: value for key, value in generated.items() if key != "title"}

    def json_names(self) -> dict[str, str]:
        """Return the name that each parameter has in the schema."""
        fields = self._model.model_fields
        return {found.name: str(fields[field].validation_alias) for field, found in self._parameters.items()}

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Convert JSON arguments to the function's keyword arguments. Raises pydantic's ValidationError."""
        values = self._validator.validate_json(encode(arguments)).__dict__
        return {found.name: values[field] for field, found in self._parameters.items()}
