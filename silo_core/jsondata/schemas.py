"""Reading what a JSON Schema declares, following its references and unions, and nesting one in another."""

from collections.abc import Iterator
from typing import Any

from silo_core.jsondata.values import Json, lookup, split

_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_AT_THE_TOP = ("$schema", "$id", "$defs", "definitions")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
_DATA = ("const", "enum", "default", "examples")

TIME_FORMS = {
    "date": 'a date as text, such as "2026-03-16"',
    "date-time": 'a date and time as text, such as "2026-03-16T09:30:00Z"',
    "time": 'a time as text, such as "09:30:00"',
    "duration": 'an ISO 8601 duration as text, such as "PT1H30M"',
}
"""What to tell an agent to send, by a schema's `format`."""


def alternatives(schema: Json, root: Json, _seen: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    """Yield the schema and every schema that it refers to (`$ref`) or combines (`allOf`, `anyOf`, `oneOf`)."""
    if not isinstance(schema, dict):
        return
    yield schema
    reference = schema.get("$ref")
    if isinstance(reference, str) and reference.startswith("#") and reference not in _seen:
        yield from alternatives(lookup(root, split(reference[1:])), root, (*_seen, reference))
    for keyword in ("allOf", "anyOf", "oneOf"):
        for part in schema.get(keyword, ()):
            yield from alternatives(part, root, _seen)


def properties_of(schema: Json, root: Json) -> dict[str, Json]:
    """Return each property's schema by name. A property declared more than once becomes an `anyOf`."""
    found: dict[str, Json] = {}
    for variant in alternatives(schema, root):
        for name, part in variant.get("properties", {}).items():
            found[name] = {"anyOf": [found[name], part]} if name in found else part
    return found


def choices_of(schema: Json, root: Json) -> list[Json]:
    """Return the values that the schema's `enum` and `const` keywords allow."""
    parts = alternatives(schema, root)
    return [value for part in parts for value in part.get("enum", [part["const"]] if "const" in part else [])]


def declared_types(schema: Json, root: Json) -> list[str]:
    names = [_TYPE_NAMES.get(type(choice), "object") for choice in choices_of(schema, root)]
    for variant in alternatives(schema, root):
        declared = variant.get("type", [])
        names += [declared] if isinstance(declared, str) else declared
    return list(dict.fromkeys(names))


def keyword_of(schema: Json, root: Json, keyword: str, default: Json = None) -> Json:
    """Return the keyword's value in the first alternative that has it, or `default`."""
    return next((variant[keyword] for variant in alternatives(schema, root) if keyword in variant), default)


def nested_as(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object whose only property, `name`, fits `schema`. References are kept working."""
    moved = _relocated(schema, f"#/properties/{name}", str(schema.get("$id", "")).removesuffix("#"))
    top = {keyword: moved.pop(keyword) for keyword in _AT_THE_TOP if keyword in moved}
    return {"type": "object", "properties": {name: moved}, "required": [name], "additionalProperties": False} | top


def _relocated(schema: dict[str, Any], place: str, root_id: str) -> dict[str, Any]:
    """Return a copy in which references to the root, and into it, lead to `place`. Definitions stay at the top."""

    def inside(part: Json) -> Json:
        if isinstance(part, list):
            return [inside(one) for one in part]
        is_own = isinstance(part, dict) and str(part.get("$id", "#")).startswith("#")  # An $id starts another root.
        return _relocated(part, place, root_id) if is_own else part

    moved = dict(schema)
    for keyword, value in schema.items():
        if keyword in _BY_NAME and isinstance(value, dict):
            moved[keyword] = {key: inside(part) for key, part in value.items()}
        elif keyword in ("$ref", "$dynamicRef") and isinstance(value, str):
            document, _, path = value.partition("#")
            is_pointer = document in ("", root_id) and path[:1] in ("", "/")
            if is_pointer and not path.startswith(("/$defs/", "/definitions/")):
                moved[keyword] = place + path
        elif keyword not in _DATA:
            moved[keyword] = inside(value)
    return moved
