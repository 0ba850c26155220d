"""A copy of an environment's code, laid out the way mypy needs it.

mypy takes module names from folders, trusts a file whose size and whole-second time are unchanged, and stops at the
first file that it cannot parse. In the copy, the package has a safe name, a file's time comes from its content, and a
file that is not Python is replaced by one that offers every name.
"""

import ast
import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from silo_core.errors import Problem, SiloError
from silo_core.project.layout import entries, files_below, project_of
from silo_core.validation.sources import parse

PACKAGE = "silo_environment"

_ANYTHING = b"from typing import Any\ndef __getattr__(name: str) -> Any: ...\n"


@dataclass
class Mirror:
    originals: dict[Path, Path] = field(default_factory=dict)
    """The real file behind each copy."""
    unreadable: list[Problem] = field(default_factory=list)


def write_mirror(environment: Path, folder: Path) -> Mirror:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / PACKAGE).mkdir(parents=True)
    (folder / PACKAGE / "__init__.py").touch()
    mirror = Mirror()
    waiting = [(file, Path(PACKAGE, *_safe(file.relative_to(environment)))) for file in _python_below(environment)]
    while waiting:
        file, name = waiting.pop()
        if folder / name in mirror.originals:
            continue
        mirror.originals[folder / name] = file
        source = _ANYTHING
        try:
            tree = parse(content := file.read_bytes())
            source = content
            waiting += _imported_files(tree, file, environment)
        except SyntaxError as error:
            mirror.unreadable.append(Problem("typecheck", f"{error.msg} [syntax]", str(file), error.lineno or 1))
        except OSError as error:
            mirror.unreadable.append(SiloError.from_os(error).problem)
        _write(folder / name, source)
    return mirror


def _python_below(folder: Path) -> list[Path]:
    return [file for file in files_below(folder) if file.suffix in (".py", ".pyi")]


def _safe(name: Path) -> list[str]:
    parts = [
        part if part.isidentifier() else "_" + re.sub(r"\W", lambda match: f"_{ord(match[0]):x}_", part)
        for part in name.with_suffix("").parts
    ]
    return [*parts[:-1], parts[-1] + name.suffix]


def _imported_files(tree: ast.Module, file: Path, environment: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each file that an absolute import finds beside an agent or in the project, with its relative path."""
    homes = [project_of(environment).root]
    if file.is_relative_to(environment / "agents"):
        homes.insert(0, file.parent)
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module.partition(".")[0])
    for name in sorted(names - {*sys.stdlib_module_names, "silo_core", PACKAGE}):
        for home in homes:
            module = home / f"{name}.py"
            files = [module] if module.is_file() else _python_below(home / name) if entries(home / name, ".py") else []
            # An agent called openai.py that imports openai means the library.
            if files and files != [file]:
                yield from ((found, found.relative_to(home)) for found in files)
                break


def _write(file: Path, source: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(source)
    seconds = int.from_bytes(sha256(source).digest()[:4]) >> 1
    os.utime(file, (seconds, seconds))
