"""Importing an environment as a package of its own, whatever its folder is called."""

import itertools
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from silo_core.episode.tracebacks import PACKAGE_PREFIX

_numbers = itertools.count(1)


class _SourceOnlyLoader(SourceFileLoader):
    """Skips bytecode caches. They compare size and whole seconds, so they can miss the second of two quick saves."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not (name.startswith(PACKAGE_PREFIX) and path):
            return None
        return FileFinder(next(iter(path)), (_SourceOnlyLoader, [".py"])).find_spec(name)


def new_package(folder: Path) -> str:
    """Register `folder` as a package under a new name, and return the name. Its modules are imported afresh."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    spec = ModuleSpec(f"{PACKAGE_PREFIX}{next(_numbers)}", None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[spec.name] = module_from_spec(spec)
    return spec.name


def import_within(package: str, file: Path) -> ModuleType:
    """Import a file, given relative to the package's folder."""
    return import_module(".".join((package, *file.with_suffix("").parts)).removesuffix(".__init__"))


def import_script(file: Path) -> ModuleType:
    """Import a standalone file. As with `python file.py`, it can import the files beside it."""
    name = f"_silo_agent_{next(_numbers)}"
    spec = spec_from_file_location(name, file, loader=_SourceOnlyLoader(name, str(file)))
    assert spec is not None and spec.loader is not None
    sys.path.insert(0, str(file.parent))
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
