"""Reading what a JSON Schema declares, following its references and unions."""

from collections.abc import Iterator
from typing import Any

from silo_core.jsondata.values import Json, lookup, split

_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}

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
