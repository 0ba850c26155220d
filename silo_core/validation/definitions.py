"""Finding tools and verifiers that are defined in the source but not registered, or still stubs."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from silo_core.errors import Problem
from silo_core.validation.sources import Sources, argument, literal_text, top_level
from silo_core.workers.jobs import Registered

_KINDS = {"tool": "tool", "define_tool": "tool", "verifier": "verifier"}


class _Definition(NamedTuple):
    kind: str
    variable: str
    public_name: str
    line: int
    function: ast.FunctionDef | None


def check_definitions(
    environment: Path, sources: Sources, tools: Registered | None, verifiers: Registered | None
) -> list[Problem]:
    """Compare the source with the registries. If one did not load (None), only names that no code uses are reported."""
    found = []
    mentioned = set() if tools and verifiers else _mentioned(sources)
    for file, tree in sources.items():
        for defined in _definitions(tree):
            kind, registry = defined.kind, tools if defined.kind == "tool" else verifiers
            if registry:
                listed = _lists(registry, str(file), defined)
            else:  # A registry that does not even parse may mention anything.
                listed = defined.variable in mentioned or environment / f"{kind}s" / "__init__.py" not in sources
            if not listed:
                message = (
                    f"The {kind} {defined.public_name} is not registered, so nothing can use it. "
                    f"Import {defined.variable} in {kind}s/__init__.py and add it to the list."
                )
                found.append(Problem(f"{kind}_unregistered", message, str(file), defined.line, level="warning"))
            if kind == "tool" and (line := _stub_line(defined.function)):
                message = f"The tool {defined.public_name} is still a stub. Replace this line with what it does."
                found.append(Problem("tool_unimplemented", message, str(file), line, level="warning"))
    if tools and not tools.names:
        file = environment / "tools" / "__init__.py"
        message = "No tool is registered. Add one with: silo tool add NAME"
        found.append(Problem("no_tools", message, str(file) if file in sources else None, level="warning"))
    return found


def _lists(registry: Registered, file: str, defined: _Definition) -> bool:
    if (file, defined.variable) in registry.variables or (file, defined.line) in registry.places:
        return True
    # The registry may hold a wrapped copy. In a file that was never imported, an equal name is chance.
    return file in registry.imported and defined.public_name in registry.names


def _definitions(tree: ast.Module) -> Iterator[_Definition]:
    makers = _makers(tree)
    statements = list(top_level(tree))
    functions = {node.name: node for node in statements if isinstance(node, ast.FunctionDef)}
    for node in statements:
        if isinstance(node, ast.FunctionDef):
            for decorator in node.decorator_list:
                if kind := makers.get(_callee(decorator)):
                    name = _given_name(decorator, kind) or node.name
                    yield _Definition(kind, node.name, name, node.decorator_list[0].lineno, node)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(call := node.value, ast.Call):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            run = argument(call, "run", 0)  # Without a function, the call only makes a decorator.
            if (kind := makers.get(_callee(call))) and run and isinstance(target, ast.Name):
                function = functions.get(run.id) if isinstance(run, ast.Name) else None
                yield _Definition(kind, target.id, _given_name(call, kind) or target.id, node.lineno, function)


def _makers(tree: ast.Module) -> dict[str, str]:
    """Map each name under which this file imports `tool`, `define_tool` or `verifier` to "tool" or "verifier"."""
    makers: dict[str, str] = {}
    for node in top_level(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name == "silo_core":
                    makers |= {f"{alias.asname or alias.name}.{name}": kind for name, kind in _KINDS.items()}
        elif isinstance(node, ast.ImportFrom) and (node.level or (node.module or "").split(".")[0] == "silo_core"):
            for alias in node.names:
                if alias.name == "*":
                    makers |= _KINDS
                elif alias.name in _KINDS:
                    makers[alias.asname or alias.name] = _KINDS[alias.name]
    return makers


def _callee(node: ast.expr) -> str:
    while isinstance(node, ast.Call):
        node = node.func
    return ast.unparse(node)


def _given_name(node: ast.expr, kind: str) -> str | None:
    if not isinstance(node, ast.Call):
        return None
    return literal_text(argument(node, "name" if kind == "tool" else "id")) or _given_name(node.func, kind)


def _stub_line(function: ast.FunctionDef | None) -> int | None:
    for node in ast.walk(function) if function else ():
        if isinstance(node, ast.Raise) and isinstance(error := node.exc, ast.Call) and error.args:
            text = literal_text(error.args[0]) or ""
            if _callee(error) == "NotImplementedError" and text.startswith("TODO"):
                return node.lineno
    return None


def _mentioned(sources: Sources) -> set[str]:
    names = set()
    for node in (node for tree in sources.values() for node in ast.walk(tree)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.alias) and node.asname:
            names.add(node.name)
    return names
