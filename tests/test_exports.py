"""What `import silo_core` offers."""

import ast
from pathlib import Path

import silo_core


def test_the_public_names_are_the_same_for_type_checkers_and_at_run_time():
    imports = [
        node for node in ast.walk(ast.parse(Path(silo_core.__file__).read_text())) if isinstance(node, ast.ImportFrom)
    ]
    typed = {alias.name: node.module for node in imports for alias in node.names if node.module.startswith("silo_core")}
    lazy = {name: f"silo_core.{home}" for home, names in silo_core._HOMES.items() for name in names}
    assert typed == lazy | {"__version__": "silo_core.version"}
    assert sorted(typed) == sorted(silo_core.__all__)
