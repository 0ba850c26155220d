"""Generate wrong values for the arguments of an existing call."""

import re
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from silo_core.audit.ids import Ids, is_id_name
from silo_core.jsondata.patch import Change, apply
from silo_core.jsondata.schemas import choices_of, declared_types, keyword_of, properties_of
from silo_core.jsondata.values import Json, KeyPath, children, pointer
from silo_core.text import is_prose
from silo_core.workers.jobs import ToolInfo


class Leaf(NamedTuple):
    """One value in a call's arguments. Its `name` has no list indexes, as in `lines.quantity`."""

    key_path: KeyPath
    name: str
    value: Json
    schema: Json
    is_optional: bool = False


def parts(arguments: Json, schema: Json, root: Json) -> Iterator[Leaf]:
    """Yield every value in `arguments`, lists and objects too, with its part of `schema`. `root` is for `$ref`."""

    def walk(part: Leaf) -> Iterator[Leaf]:
        yield part
        for key, value in children(part.value):
            at = (*part.key_path, key)
            if isinstance(part.value, list):
                yield from walk(Leaf(at, part.name, value, keyword_of(part.schema, root, "items")))
            else:
                schema = properties_of(part.schema, root).get(key)
                is_optional = schema is not None and key not in keyword_of(part.schema, root, "required", ())
                yield from walk(Leaf(at, f"{part.name}.{key}".removeprefix("."), value, schema, is_optional))

    return walk(Leaf((), "", arguments, schema))


def leaves(arguments: Json, schema: Json, root: Json) -> Iterator[Leaf]:
    """Yield the parts that are neither lists nor objects."""
    return (part for part in parts(arguments, schema, root) if not isinstance(part.value, dict | list))


def with_value(arguments: Json, leaf: Leaf, value: Json) -> Json:
    return apply(arguments, [Change("replace", pointer(leaf.key_path), value)])


def without(arguments: Json, leaf: Leaf) -> Json:
    return apply(arguments, [Change("remove", pointer(leaf.key_path))])


def in_halves(arguments: Json, part: Leaf) -> list[Json]:
    """Return the arguments of two calls that share out a list's items, or [] unless `part` is such an argument."""
    is_divisible = isinstance(part.value, list) and len(part.value) > 1 and len(part.key_path) == 1
    return [with_value(arguments, part, items) for items in (part.value[:1], part.value[1:])] if is_divisible else []


def other_values(leaf: Leaf, tool: ToolInfo, ids: Ids, random: Random) -> list[Json]:
    """Return wrong values for an enum, an id or a number, likeliest mistakes first. Return none for free text."""
    if choices := choices_of(leaf.schema, tool.input_schema):
        return [choice for choice in choices if choice not in (leaf.value, None)]
    if isinstance(leaf.value, str) and is_prose(leaf.name):
        return []  # Even if the text happens to equal an id.
    if siblings := ids.siblings(leaf.name.rpartition(".")[2], leaf.value):
        own = ids.row(leaf.value)
        siblings = random.sample(siblings, min(len(siblings), 500))
        return [key for key, row in sorted(siblings, key=lambda sibling: -_similarity(own, sibling[1]))]
    if type(leaf.value) in (int, float) and not is_id_name(leaf.name):
        nearby = (round(number, 9) for number in (leaf.value + 1, leaf.value - 1, leaf.value * 2))
        return [number for number in dict.fromkeys(nearby) if number != leaf.value]
    if isinstance(leaf.value, str) and "number" in declared_types(leaf.schema, tool.input_schema):
        # A Decimal, which may be sent as text.
        match = re.fullmatch(r"(\d+)(\.\d+)?", leaf.value)
        return [f"{int(match[1]) + by}{match[2] or ''}" for by in (1, -1)] if match else []
    return []


def _similarity(a: Json, b: Json) -> int:
    """Score how alike two rows are, a namesake most. Tools are likelier to accept, and agents to pick, such a row."""
    if not (isinstance(a, dict) and isinstance(b, dict)):
        return 0
    is_namesake = "name" in a and not set(str(a["name"]).split()).isdisjoint(str(b.get("name", "")).split())
    return len(a) * is_namesake + sum(
        value == b.get(key) or (isinstance(value, str) and value[:8] == str(b.get(key))[:8]) for key, value in a.items()
    )
