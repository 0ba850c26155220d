"""Adding an entry to `tools/__init__.py` or `verifiers/__init__.py` without changing the rest of the file."""

import ast
import codecs
import re
from pathlib import Path

from silo_core.project.stubs import WIDTH
from silo_core.project.syntax import parse_python


class CannotEdit(Exception):
    """The registry cannot be edited. Holds the reason, and the line if there is one."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


class RegistryFile:
    """A parsed registry. It is edited as bytes, because `ast` column offsets count bytes."""

    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise CannotEdit("it is missing")
        raw = file.read_bytes()
        self._variable = file.parent.name
        self._bom = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        self._source = raw.removeprefix(self._bom)
        self._lines = self._source.splitlines(keepends=True)
        ending = re.search(rb"\r\n|\r|\n", raw)
        self._newline = ending[0] if ending else b"\n"
        self._tree = _parse(self._source)

    def names(self) -> set[str]:
        """Return every name in use. A new module must avoid them, since importing it binds its name in the package."""
        names: set[str] = set()
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Name):
                names.add(node.id)
            elif isinstance(node, ast.alias):
                names.add((node.asname or node.name).partition(".")[0])
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                names.add(node.name)
        return names

    def imports_from(self, module: str) -> bool:
        return any(_sibling_module(statement) == module for statement in self._tree.body)

    def with_entry(self, identifier: str) -> bytes:
        """Return the file's content with `identifier` imported from its module and appended to the list."""
        index, listed = _find_list(self._tree, self._variable)
        statement = f"from .{identifier} import {identifier}"
        place, row, starts_section = self._import_position(index, identifier)
        line = (self._newline if starts_section else b"") + statement.encode() + self._newline
        # The list is below the import, so editing it first does not shift the import's offset.
        edited, at = self._with_item(listed, identifier.encode()), self._offset(row + 1, 0)
        edited = edited[:at] + line + edited[at:]

        # Check the text edit against the same edit made to the syntax tree.
        expected = _parse(self._source)
        _find_list(expected, self._variable)[1].elts.append(ast.Name(identifier, ast.Load()))
        expected.body.insert(place, parse_python(statement).body[0])
        try:
            as_expected = ast.dump(_parse(edited)) == ast.dump(expected)
        except CannotEdit:
            as_expected = False
        if not as_expected:
            raise CannotEdit("an edit would change more than the list", listed.lineno)
        return self._bom + edited

    def _import_position(self, before: int, module: str) -> tuple[int, int, bool]:
        """Find where isort would put the import.

        Return its statement index, the line that it follows, and whether it starts a new section.
        """
        body = self._tree.body[:before]
        imports = [index for index, node in enumerate(body) if isinstance(node, ast.Import | ast.ImportFrom)]
        if not imports:
            return before, self._line_above(self._tree.body[before]), False
        for index in imports:
            if (sibling := _sibling_module(body[index])) and _import_sort_key(sibling) > _import_sort_key(module):
                return index, self._line_above(body[index]), False
        last = body[imports[-1]]
        return imports[-1] + 1, last.end_lineno or last.lineno, not (isinstance(last, ast.ImportFrom) and last.level)

    def _line_above(self, node: ast.stmt) -> int:
        """Return the number of the line above a statement and its leading comments."""
        row = node.lineno - 1
        while row and self._lines[row - 1].startswith(b"#"):
            row -= 1
        return row

    def _with_item(self, listed: ast.List, item: bytes) -> bytes:
        """Return the source with `item` appended to the list, following the list's layout."""
        source, newline = self._source, self._newline
        start, close = self._start(listed) + 1, self._end(listed) - 1
        last = self._end(listed.elts[-1]) if listed.elts else start
        has_comma = b"," in re.sub(rb"#[^\r\n]*", b"", source[last:close])
        closing_line = self._offset(listed.end_lineno or listed.lineno, 0)

        if not source[closing_line:close].strip():
            comma = b"," if listed.elts and not has_comma else b""
            below = listed.elts and listed.elts[-1].lineno > listed.lineno
            indent = self._indent(listed.elts[-1].lineno) if below else source[closing_line:close] + b"    "
            entry = indent + item + b"," + newline
            return source[:last] + comma + source[last:closing_line] + entry + source[closing_line:]

        too_long = len(self._lines[listed.lineno - 1].rstrip()) + len(item) + 2 > WIDTH
        if listed.lineno == listed.end_lineno and (too_long or not listed.elts):
            items = [*(source[self._start(node) : self._end(node)] for node in listed.elts), item]
            return source[:start] + newline + b"".join(b"    " + one + b"," + newline for one in items) + source[close:]
        return source[:last] + b", " + item + source[last:]

    def _indent(self, row: int) -> bytes:
        line = self._lines[row - 1]
        return line[: len(line) - len(line.lstrip())]

    def _offset(self, row: int, column: int) -> int:
        return sum(map(len, self._lines[: row - 1])) + column

    def _start(self, node: ast.expr) -> int:
        return self._offset(node.lineno, node.col_offset)

    def _end(self, node: ast.expr) -> int:
        return self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)


def _parse(source: bytes) -> ast.Module:
    try:
        return parse_python(source.decode())
    except SyntaxError as error:
        raise CannotEdit(f"it is not valid Python ({error.msg})", error.lineno) from None
    except ValueError:
        raise CannotEdit("it is not UTF-8 text") from None


def _find_list(tree: ast.Module, variable: str) -> tuple[int, ast.List]:
    """Return the statement index and the list of `variable = [...]`. Raise CannotEdit unless there is exactly one."""
    extended = {node.target for node in ast.walk(tree) if isinstance(node, ast.AugAssign)}
    bindings = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and node.id == variable and isinstance(node.ctx, ast.Store)
        if node not in extended
    ]
    if len(bindings) > 1:
        raise CannotEdit(f"it sets {variable} more than once", bindings[1].lineno)
    for index, node in enumerate(tree.body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.List):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(binding in targets for binding in bindings):
                return index, node.value
    raise CannotEdit(f"it has no plain `{variable} = [...]`", bindings[0].lineno if bindings else None)


def _sibling_module(statement: ast.stmt) -> str | None:
    """Return `x` for a statement `from .x import ...`, and None for any other."""
    return statement.module if isinstance(statement, ast.ImportFrom) and statement.level == 1 else None


def _import_sort_key(name: str) -> list[tuple[str, int, str]]:
    """Return a key for isort's natural order: `step_9` comes before `step_10`, and `01` before `1`."""
    parts = re.findall(r"\d+|.", name.lower())
    return [("0", 0 if part[0] == "0" else len(part), part) if part.isdigit() else (part, 0, "") for part in parts]
