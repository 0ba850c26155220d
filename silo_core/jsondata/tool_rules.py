"""The tool names and schemas that model providers refuse. One such tool fails every request that lists it."""

import re
from collections.abc import Iterator
from typing import Any

from silo_core.jsondata.values import Json, KeyPath, children, pointer

# OpenAI's SDK, types/shared_params/function_definition.py. Anthropic's 400 gives the same characters, and 128 of them:
# github.com/modelcontextprotocol/modelcontextprotocol/issues/1345
_NAME_CHARACTERS = re.compile(r"[a-zA-Z0-9_-]+")
_NAME_LENGTH = 64

# "Property keys should match pattern", for top-level keys only: github.com/beautyfree/appstore-connect-mcp/issues/2
_ARGUMENT_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")

# Both providers' errors are in github.com/nspady/google-calendar-mcp/issues/39
_NOT_AT_THE_TOP = {
    "oneOf": "OpenAI and Anthropic refuse",
    "anyOf": "OpenAI and Anthropic refuse",
    "allOf": "OpenAI and Anthropic refuse",
    "enum": "OpenAI refuses",
    "not": "OpenAI refuses",
}

# "Invalid 'tools': array too long": github.com/zed-industries/zed/issues/32946
MOST_TOOLS = 128

_SCHEMA_KEYWORDS = ("items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf")
_NAMED_SCHEMA_KEYWORDS = ("properties", "patternProperties", "$defs", "definitions")


def name_refusals(name: str) -> Iterator[str]:
    """Yield why a provider would refuse a tool of this name, with the remedy."""
    if not _NAME_CHARACTERS.fullmatch(name):
        yield f'OpenAI and Anthropic refuse the tool name "{name}". Use only a-z, A-Z, 0-9, _ and -.'
    if len(name) > _NAME_LENGTH:
        yield f'OpenAI refuses the tool name "{name}", which has {len(name)} characters. Use at most {_NAME_LENGTH}.'


def schema_refusals(name: str, schema: dict[str, Any]) -> Iterator[str]:
    """Yield why a provider would refuse this valid JSON Schema for the tool `name`, with the remedy."""
    for keyword, who in _NOT_AT_THE_TOP.items():
        if keyword in schema:
            yield (
                f'{who} the schema of {name}, which has "{keyword}" at the top level. '
                'List every argument in "properties", and check the rule in the tool.'
            )
    for argument in schema.get("properties", ()):
        if not _ARGUMENT_NAME.fullmatch(argument):
            yield (
                f'Anthropic refuses the argument name "{argument}" of {name}. '
                "Use at most 64 of a-z, A-Z, 0-9, _, . and -."
            )
    for key_path, part in _subschemas(schema, ()):
        # "array schema missing items": github.com/sigoden/aichat/pull/1049
        types = part.get("type", ())
        if "items" not in part and "array" in ([types] if isinstance(types, str) else types):
            yield (
                f'OpenAI refuses the schema of {name}, whose array at {pointer(key_path)} has no "items". '
                'Add "items", or declare a list in place of a fixed-length tuple.'
            )


def _subschemas(schema: Json, key_path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """Yield a schema and those inside it, each with its path."""
    if not isinstance(schema, dict):
        return
    yield key_path, schema
    for keyword, value in schema.items():
        if keyword in _NAMED_SCHEMA_KEYWORDS or (keyword in _SCHEMA_KEYWORDS and isinstance(value, list)):
            for key, part in children(value):
                yield from _subschemas(part, (*key_path, keyword, key))
        elif keyword in _SCHEMA_KEYWORDS:
            yield from _subschemas(value, (*key_path, keyword))
