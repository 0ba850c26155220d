"""Creating and registering tool and verifier stubs. Runs no user code, so it works on a broken environment."""

import ast
import builtins
import keyword
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from silo_core.errors import SiloError
from silo_core.project.layout import check_name, entries, files_below
from silo_core.project.registries import CannotEdit, RegistryFile
from silo_core.project.stubs import tool_stub, verifier_stub
from silo_core.project.syntax import parse_python
from silo_core.project.writing import as_json, create_file, lock_for_edit, replace_file

# Names that a stub's function must not shadow: those that stubs import, or that their authors are likely to.
_RESERVED = {"tool", "tools", "verifier", "verifiers", "check", "optional", "state", "define_tool", "bind_tools"}
_RESERVED |= {*keyword.kwlist, *dir(builtins), "l", "o", "i"}
# Short enough that `from .x import x` fits on one line, even with a suffix.
_MAX_IDENTIFIER_LENGTH = 32


class Scaffold(Struct, frozen=True):
    """A stub that was written and registered."""

    file: Path
    identifier: str
    line: int
    """The line of the TODO."""


def scaffold_tool(environment: Path, name: str, description: str = "") -> Scaffold:
    with lock_for_edit(environment):
        check_name(name, "a tool")
        as_json(description, "invalid_text", "The description")
        return _scaffold(environment, "tool", name, lambda identifier: tool_stub(identifier, name, description))


def scaffold_verifier(environment: Path, verifier_id: str, task: str | None, name: str = "") -> Scaffold:
    with lock_for_edit(environment):
        check_name(verifier_id, "a verifier")
        as_json([task, name], "invalid_text", "The task or name")
        if task is not None and not task.strip():
            raise SiloError("invalid_name", "The task's id is empty. Give the id of the task to grade.")
        return _scaffold(
            environment, "verifier", verifier_id, lambda identifier: verifier_stub(identifier, verifier_id, task, name)
        )


def _scaffold(environment: Path, kind: str, name: str, stub: Callable[[str], str]) -> Scaffold:
    folder = environment / f"{kind}s"
    registry_file, identifier = folder / "__init__.py", _identifier(name, kind, set())
    for other, file, line in _declared_names(folder, kind):
        if other.lower() == name.lower():
            raise SiloError(f"{kind}_exists", f'The {kind} "{other}" exists already. Choose another name.', file, line)
    _require_free_path(folder, kind, identifier)
    try:
        registry = RegistryFile(registry_file)
        if registry.imports_from(identifier):
            message = f"The registry imports .{identifier} already. Remove that entry, or choose another name."
            raise SiloError(f"{kind}_exists", message, registry_file)
        identifier = _identifier(name, kind, registry.names())
        edited = registry.with_entry(identifier)
    except CannotEdit as reason:
        message = (
            f"Nothing was changed, because the registry cannot be edited safely: {reason}. Fix it and try again, or "
            f"write {kind}s/{identifier}.py yourself, then add the line `from .{identifier} import {identifier}` "
            f"to the registry and `{identifier},` to its {kind}s."
        )
        raise SiloError("registry_uneditable", message, registry_file, reason.line) from None
    _require_free_path(folder, kind, identifier)
    source = stub(identifier)
    file = create_file(folder / f"{identifier}.py", source.encode())
    try:
        replace_file(registry_file, edited)
    except BaseException:
        file.unlink()
        raise
    return Scaffold(file, identifier, source.count("\n", 0, source.rindex("TODO")) + 1)


def _require_free_path(folder: Path, kind: str, identifier: str) -> None:
    for entry in entries(folder):
        if entry.name.lower() in (identifier, f"{identifier}.py"):
            message = f"The new {kind} needs this path, which exists already. Choose another name."
            raise SiloError(f"{kind}_exists", message, entry)


def _identifier(name: str, kind: str, taken: set[str]) -> str:
    """Turn `name` into a snake_case Python identifier that is neither reserved nor in `taken`."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) or ["unnamed"]
    identifier = "_".join([kind, *words] if words[0][0].isdigit() else words)
    if len(identifier) > _MAX_IDENTIFIER_LENGTH:
        identifier = f"{identifier[: _MAX_IDENTIFIER_LENGTH - 5].rstrip('_')}_{zlib.crc32(name.encode()) & 0xFFFF:04x}"
    if identifier in _RESERVED:
        identifier += f"_{kind}"
    free, number = identifier, 1
    while free in taken:
        number += 1
        free = f"{identifier}_{number}"
    return free


def _declared_names(folder: Path, kind: str) -> Iterator[tuple[str, Path, int]]:
    """Yield the name, file and line of each tool or verifier whose name or id is a literal in the source."""
    factories, key = (("tool", "define_tool"), "name") if kind == "tool" else (("verifier",), "id")
    for file in files_below(folder):
        try:
            nodes = list(ast.walk(parse_python(file.read_bytes()))) if file.suffix == ".py" else []
        except (SyntaxError, ValueError):
            continue
        for node in nodes:
            if isinstance(node, ast.Call) and _callee_name(node) in factories:
                if isinstance(given := _keyword(node, key), ast.Constant):
                    yield str(given.value), file, node.lineno
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and kind == "tool":
                unnamed = [_callee_name(one) for one in node.decorator_list if _keyword(one, key) is None]
                if "tool" in unnamed:
                    yield node.name, file, node.lineno


def _callee_name(node: ast.expr) -> str:
    callee = node.func if isinstance(node, ast.Call) else node
    return callee.id if isinstance(callee, ast.Name) else callee.attr if isinstance(callee, ast.Attribute) else ""


def _keyword(node: ast.expr, key: str) -> ast.expr | None:
    return next((one.value for one in node.keywords if one.arg == key), None) if isinstance(node, ast.Call) else None
