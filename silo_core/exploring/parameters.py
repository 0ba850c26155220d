"""A tool's schema as a tree of parameters, each with the tables whose ids it seems to take."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from silo_core.exploring.rows import RowIndex, Words, is_alike, name_of
from silo_core.jsondata.schemas import alternatives, choices_of, declared_types, properties_of
from silo_core.jsondata.values import Json, KeyPath, children
from silo_core.text import is_prose
from silo_core.workers.jobs import ToolInfo

_MAX_DEPTH = 4
_VALUES_SAMPLED = 20


@dataclass(eq=False)
class Parameter:
    name: Words
    kind: str
    keywords: dict[str, Json]
    choices: list[Json]
    properties: dict[str, "Parameter"] = field(default_factory=dict)
    items: "Parameter | None" = None
    """For a list, its items. For an object with any keys, its values."""
    keys: "Parameter | None" = None
    tables: list[KeyPath] = field(default_factory=list)
    is_guess: bool = False
    """Whether nothing but its name ending in "id" says which tables it takes."""
    accepted: list[Json] = field(default_factory=list)
    """The values that it had in calls that succeeded."""

    @property
    def is_prose(self) -> bool:
        return self.kind == "string" and not self.choices and is_prose(" ".join(self.name))

    def scalars(self) -> Iterator["Parameter"]:
        if self.kind not in ("object", "array"):
            yield self
        for part in (*self.properties.values(), self.keys, self.items):
            yield from part.scalars() if part else ()

    def places(self, value: Json, at: KeyPath = ()) -> Iterator[tuple[KeyPath, "Parameter", Json]]:
        """Yield every part of an argument, with its path and its parameter."""
        for key, child in children(value):
            if part := self.properties.get(key, self.items):
                yield (*at, key), part, child
                yield from part.places(child, (*at, key))


def parameters_of(tool: ToolInfo, rows: RowIndex) -> Parameter:
    root = _read((), tool.input_schema, tool.input_schema, 0)
    for one in root.scalars():
        if one.kind in ("string", "integer") and not (one.choices or one.is_prose):
            _find_tables(one, name_of(tool.name), rows)
    return root


def _read(name: Words, schema: Json, root: Json, depth: int) -> Parameter:
    keywords = {key: value for part in reversed(list(alternatives(schema, root))) for key, value in part.items()}
    types, parts = [kind for kind in declared_types(schema, root) if kind != "null"], properties_of(schema, root)
    kind = types[0] if types else "object" if parts or not depth else "string"
    found = Parameter(name, kind, keywords, [one for one in choices_of(schema, root) if one is not None])
    if depth < _MAX_DEPTH and kind == "array":
        found.items = _read(
            name, keywords.get("items") or next(iter(keywords.get("prefixItems", ())), {}), root, depth + 1
        )
    elif depth < _MAX_DEPTH and kind == "object":
        found.properties = {key: _read(name_of(key), part, root, depth + 1) for key, part in parts.items()}
        if not parts and isinstance(values := keywords.get("additionalProperties"), dict):
            found.keys, found.items = Parameter((*name, "id"), "string", {}, []), _read(name, values, root, depth + 1)
    return found


def _find_tables(parameter: Parameter, tool_name: Words, rows: RowIndex) -> None:
    """Go by the ids in its description, the tables' names, the ids in fields of its name, and then the tool's name."""
    name, is_id = parameter.name, parameter.name[-1:] == ("id",)
    subject = name[:-1] if name[-1:] in (("id",), ("code",), ("number",), ("key",), ("name",)) else name
    named = [table for table in rows.tables if is_alike(name_of(table[-1]), subject)]
    if not is_id and parameter.kind != "string":
        parameter.tables = _numbered(name, named, tool_name, rows)
        return
    mentioned = re.findall(r"[\w#/@-]*\d[\w#/@-]*", str(parameter.keywords.get("description", ""))) if is_id else []
    held = [
        value
        for other, values in rows.values.items()
        if other == name != ("id",) or (is_id and other != name and is_alike(other, name))
        for value in islice(values, _VALUES_SAMPLED)
    ]
    by_mention, by_value = ([key.table for value in some for key in rows.find(value)] for some in (mentioned, held))
    if not is_id and held and not by_value:
        return  # Such as `customerName`, where the ids are no names.
    # Where ids are plain numbers, every table has them, so only names tell the tables apart.
    found = [table for table in named if table in by_value] or named or by_value
    found += [table for table in by_mention if not found or not all(text.isdecimal() for text in mentioned)]
    if not found and is_id and not held:
        found = [table for table in rows.tables if set(name_of(table[-1])[-1:]) & set(tool_name)] or list(rows.tables)
        parameter.is_guess = True
    parameter.tables = list(dict.fromkeys(found))


def _numbered(name: Words, named: list[KeyPath], tool_name: Words, rows: RowIndex) -> list[KeyPath]:
    """Return the tables with numbers for ids that an integer such as `issue`, `issue_number` or `number` may name."""
    numbered = [table for table, by_id in rows.tables.items() if next(iter(by_id), "").isdecimal()]
    if name != ("number",):
        return [table for table in named if table in numbered]
    return [table for table in numbered if set(name_of(table[-1])) & set(tool_name)] or numbered
