"""Stops pydantic from changing what an argument means: digits are not a Unix time, and an integer is not rounded."""

import re
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticCustomError, SchemaValidator, ValidationError, core_schema

from silo_core.jsondata.schemas import TIME_FORMS
from silo_core.jsondata.values import encode

_FORMATS = {"date": "date", "datetime": "date-time", "time": "time", "timedelta": "duration"}
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_NOT_VALIDATED = frozenset({"default", "metadata", "serialization", "json_schema_input_schema"})


def exact_validator(model: type[BaseModel]) -> SchemaValidator:
    """Return a validator for `model` in which every date, time and float is guarded, however deeply it is nested."""
    classes: list[Any] = []
    schema = _guarded(model.__pydantic_core_schema__, classes)
    # pydantic reuses a complete class's own validator, which has no guards, in place of the schema that it is given.
    complete = {kind for kind in classes if vars(kind).get("__pydantic_complete__")}
    try:
        for kind in complete:
            kind.__pydantic_complete__ = False
        return SchemaValidator(schema)
    finally:
        for kind in complete:
            kind.__pydantic_complete__ = True


def _guarded(node: Any, classes: list[Any]) -> Any:
    """Copy a core schema, adding the guards. Append the models and dataclasses in it to `classes`."""
    if type(node) in (list, tuple):
        return type(node)(_guarded(item, classes) for item in node)
    if not isinstance(node, dict):
        return node
    kind = node.get("type")
    if not isinstance(kind, str):  # A mapping of fields or of union tags, whose keys are the author's.
        return {key: _guarded(value, classes) for key, value in node.items()}
    if kind in ("model", "dataclass"):
        classes.append(node["cls"])
    if kind == "float" or kind in _FORMATS:
        inner: Any = {key: value for key, value in node.items() if key != "ref"}
        if kind == "float":
            return core_schema.no_info_wrap_validator_function(_unrounded, inner, ref=node.get("ref"))
        return _without_digits(inner, node.get("ref"))
    return {key: value if key in _NOT_VALIDATED else _guarded(value, classes) for key, value in node.items()}


def _unrounded(value: object, as_float: core_schema.ValidatorFunctionWrapHandler) -> object:
    converted = as_float(value)
    return value if type(value) is int and converted != value else converted


def _without_digits(schema: Any, ref: str | None) -> core_schema.CoreSchema:
    parser = SchemaValidator({"type": schema["type"], "strict": True})
    form = TIME_FORMS[_FORMATS[schema["type"]]]
    # A duration has no epoch, and a number gets this far only if the tool's schema asks for one.
    numbers = () if schema["type"] == "timedelta" else (int, float)

    def read(value: object) -> object:
        if isinstance(value, numbers) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
            raise PydanticCustomError("time_as_number", "Input should be {form}", {"form": form})
        if isinstance(value, str):
            # After this function the text is no longer JSON, which is the only text that a strict field takes.
            with suppress(ValidationError):
                return parser.validate_json(encode(value))
        return value

    # The first step ranks the match as JSON text ranks, so that a union picks the member that it would unguarded.
    steps = [core_schema.any_schema(), core_schema.no_info_plain_validator_function(read), schema]
    return core_schema.chain_schema(steps, ref=ref)
