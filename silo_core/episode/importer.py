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
    """Bytecode caches go by whole seconds and size, so two quick saves of equal length would load the older."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not (name.startswith(PACKAGE_PREFIX) and path):
            return None
        return FileFinder(next(iter(path)), (_SourceOnlyLoader, [".py"])).find_spec(name)


def new_package(folder: Path) -> str:
    """The name of a package over `folder` that shares no module with any earlier one."""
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
    """Import a file that stands alone. As for `python file.py`, its neighbours can be imported."""
    name = f"_silo_agent_{next(_numbers)}"
    spec = spec_from_file_location(name, file, loader=_SourceOnlyLoader(name, str(file)))
    assert spec is not None and spec.loader is not None
    sys.path.insert(0, str(file.parent))
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
