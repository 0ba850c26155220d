"""An environment's Python files, parsed and never run."""

import ast
from collections.abc import Iterator
from pathlib import Path

from silo_core.project.layout import files_below
from silo_core.project.syntax import parse_python

Sources = dict[Path, ast.Module]

# Code in these folders is no part of the world, and may use another library's @tool.
_OUTSIDE = ("agents", "tests")


def parse(source: bytes) -> ast.Module:
    """Parse Python source. Every failure is raised as a SyntaxError."""
    try:
        return parse_python(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "The code is nested too deeply") from None


def read_sources(environment: Path) -> Sources:
    """Parse the environment's files, and skip those that do not parse: the type check reports them."""
    sources = {}
    for file in files_below(environment):
        if file.suffix == ".py" and file.relative_to(environment).parts[0] not in _OUTSIDE:
            try:
                sources[file] = parse(file.read_bytes())
            except (SyntaxError, OSError):
                continue
    return sources


def top_level(node: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements that run on import, including those under `if` and `try`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if isinstance(child, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from top_level(child)


def argument(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def literal_text(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def table_keys(sources: Sources) -> dict[str, str | None]:
    """Return the `key` of each `.table("name", ...)`, or None where it is computed."""
    keys: dict[str, str | None] = {}
    for node in (node for tree in sources.values() for node in ast.walk(tree)):
        is_table = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "table"
        if is_table and isinstance(node, ast.Call) and (name := literal_text(argument(node, "name", 0))):
            key = argument(node, "key", 2)
            keys[name] = "id" if key is None else literal_text(key)
    return keys
