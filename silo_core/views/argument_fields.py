"""Convert a tool's arguments to and from the text fields of a form, for manual play."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from silo_core.errors import SiloError
from silo_core.jsondata.files import parse_json
from silo_core.jsondata.schemas import choices_of, declared_types, keyword_of, properties_of
from silo_core.jsondata.values import ABSENT, Json, children, compact
from silo_core.text import words_of
from silo_core.views.outline import row_title

OTHER = "(other)"
"""The field for arguments that the schema does not name, as a JSON object."""

_MAX_SUGGESTIONS = 5000


@dataclass(frozen=True)
class Argument:
    """One argument of a tool, as a form field."""

    name: str
    types: list[str]
    required: bool
    description: str
    choices: list[Json]
    default: Json = ABSENT

    @property
    def hint(self) -> str:
        kinds = " or ".join(kind for kind in self.types if kind != "null") or "any"
        shape = {"array": "JSON list", "object": "JSON object", "string": "text"}.get(kinds, kinds)
        default = "" if self.default in (ABSENT, None) else f", default {compact(self.default)}"
        return f"{shape}{default}" + (f" · {self.description}" if self.description else "")

    def read(self, text: str) -> Json:
        """Parse the field's text as a value. Raise SiloError if it must be JSON and is not.

        A string argument takes the text as typed. Write an empty or multi-line string as JSON, in quotes.
        """
        others = [kind for kind in self.types if kind not in ("string", "null")]
        try:
            value = parse_json(text.encode(), self.name)
        except SiloError as error:
            if "string" in self.types or not self.types:
                return text
            cause = error.problem.message if text.lstrip().startswith(("[", "{")) else f"Expected {self.hint}."
            raise SiloError("invalid_input", f"{self.name}: {cause}") from None
        is_intended = isinstance(value, str) or "string" not in self.types or (value is None and "null" in self.types)
        return value if is_intended or others else text

    def write(self, value: Json) -> str:
        """Return the text that `read` parses as `value`."""
        try:
            plain = isinstance(value, str) and value.isprintable() and value != "" and self.read(value) == value
        except SiloError:
            plain = False
        return value if plain else compact(value)


def arguments_of(schema: dict[str, Any], example: Json = None) -> list[Argument]:
    """Return the fields for a tool's input schema, required ones first.

    `example` is the input of a call being edited. If it has undeclared arguments, an `OTHER` field is added for them.
    """
    found = []
    for name, part in properties_of(schema, schema).items():
        types = declared_types(part, schema)
        choices = choices_of(part, schema) or ([True, False] if "boolean" in types else [])
        description = keyword_of(part, schema, "description", "")
        default = keyword_of(part, schema, "default", ABSENT)
        found.append(Argument(name, types, name in schema.get("required", ()), description, choices, default))
    is_open = schema.get("additionalProperties", False) is not False or "patternProperties" in schema
    if is_open or (isinstance(example, dict) and example.keys() - {argument.name for argument in found}):
        found.append(Argument(OTHER, ["object"], False, "further arguments", []))
    return sorted(found, key=lambda argument: not argument.required)


def texts_of(arguments: list[Argument], payload: Json) -> dict[str, str]:
    """Return the text of each field for a call's input. The inverse of `payload_of`."""
    rest = dict(payload) if isinstance(payload, dict) else {}
    texts = {one.name: one.write(rest.pop(one.name)) for one in arguments if one.name in rest}
    return texts | ({OTHER: compact(rest)} if rest else {})


def payload_of(arguments: list[Argument], texts: Mapping[str, str]) -> dict[str, Json]:
    """Return a call's input from the fields' text. An empty field is omitted, not sent as null."""
    payload = {one.name: one.read(texts[one.name]) for one in arguments if texts.get(one.name)}
    if not isinstance(other := payload.pop(OTHER, {}), dict):
        raise SiloError("invalid_input", f"{OTHER}: Expected a JSON object.")
    return payload | other


def suggestions(argument: Argument, world: Json) -> list[tuple[str, str]]:
    """Return (value, description) pairs to suggest: the schema's choices, or else matching ids from the world."""
    if argument.choices:
        return [(argument.write(choice), "") for choice in argument.choices if choice is not None]
    words = words_of(argument.name)
    if not words or {"array", "object"} & set(argument.types):
        return []
    is_id = words[-1] == "id"
    subject = "".join(words[:-1] if is_id else words)
    collections = dict(_collections(world))
    named = [name for name in collections if subject and _is_plural_of(name, subject, is_id)]
    # No collection is named after `assigneeId`, so also look up ids from the description and from rows with that field.
    mentioned = re.findall(r"[\w#/-]+", argument.description)
    sample_ids = {*mentioned, *_values_of(collections, argument.name)} if is_id else set()
    matching = named or [name for name, rows in collections.items() if not sample_ids.isdisjoint(rows)]
    chosen = matching or (list(collections) if is_id else [])
    return [(key, row_title(row)) for name in chosen for key, row in collections[name].items()][:_MAX_SUGGESTIONS]


def _is_plural_of(collection: str, subject: str, loosely: bool) -> bool:
    """Return True if `collection` is the plural of `subject`. With `loosely`, either may have a prefix."""
    singular = re.sub(r"ies$", "y", re.sub(r"[^a-z0-9]", "", collection.lower())).removesuffix("s")
    shares_ending = subject.endswith(singular) or singular.endswith(subject)
    return singular in (subject, f"{subject}e") or (loosely and shares_ending)


def _collections(world: Json) -> Iterator[tuple[str, dict[str, Json]]]:
    """Yield the name of each top-level collection, and its rows by id."""
    for name, value in children(world):
        if isinstance(value, dict) and all(isinstance(row, dict) for row in value.values()):
            yield name, value
        elif isinstance(value, list):
            yield name, {str(row["id"]): row for row in value if isinstance(row, dict) and "id" in row}


def _values_of(collections: dict[str, dict[str, Json]], field: str) -> Iterator[str]:
    values = (row.get(field) for rows in collections.values() for row in rows.values())
    return (value for value in values if isinstance(value, str))
