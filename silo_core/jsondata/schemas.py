"""Reading what a JSON Schema declares, through its references and unions."""

from collections.abc import Iterator
from typing import Any

from silo_core.jsondata.values import Json, lookup, split

_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}


def alternatives(schema: Json, root: Json, _seen: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    """The schema, and every schema that it refers to or combines."""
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
    found: dict[str, Json] = {}
    for form in alternatives(schema, root):
        for name, part in form.get("properties", {}).items():
            found[name] = {"anyOf": [found[name], part]} if name in found else part
    return found


def choices_of(schema: Json, root: Json) -> list[Json]:
    """The values that an enum or a constant allows."""
    forms = list(alternatives(schema, root))
    return [value for form in forms for value in form.get("enum", [form["const"]] if "const" in form else [])]


def declared_types(schema: Json, root: Json) -> list[str]:
    names = [_TYPE_NAMES.get(type(choice), "object") for choice in choices_of(schema, root)]
    for form in alternatives(schema, root):
        declared = form.get("type", [])
        names += [declared] if isinstance(declared, str) else declared
    return list(dict.fromkeys(names))


def keyword_of(schema: Json, root: Json, keyword: str, default: Json = None) -> Json:
    """The keyword's value in the first of the alternatives that has it."""
    return next((form[keyword] for form in alternatives(schema, root) if keyword in form), default)
