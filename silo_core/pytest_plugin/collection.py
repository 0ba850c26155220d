"""Make pytest collect each manifest, case and task as a test."""

from pathlib import Path

import pytest

from silo_core.errors import SiloError
from silo_core.project.layout import MANIFEST, Project
from silo_core.pytest_plugin.items import WARNING_PROPERTY, EnvironmentTests, SiloFile


class SiloCollectionPlugin:
    """The collection hooks. Registered only when a pytest run asks for Silo's tests."""

    def __init__(self, config: pytest.Config, project: Path | None, named: list[Path], arguments: list[Path]) -> None:
        folders = [folder for path in named for folder in _environments_at(path)]
        for folder in _environments_in(project) if project else ():
            folders.append(folder)
            if not any(folder.is_relative_to(argument) for argument in arguments):
                config.args.append(str(folder))
        strict = bool(config.getoption("silo_strict") or config.getini("silo_strict"))
        self._suites = {folder: EnvironmentTests(folder, strict) for folder in folders}
        self._ancestors = {parent for folder in folders for parent in (folder, *folder.parents)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = collection_path
        if path in self._ancestors:
            return False  # By default pytest skips hidden folders, including .silo.
        if path.parent in self._suites:  # Do not collect a tool file such as test_connection.py.
            return None if path.name in (MANIFEST, "cases", "tasks") else True
        return True if path.parent in self._ancestors and ".silo" in path.parent.parts[-2:] else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        suite = self._suites.get(file_path.parent) or self._suites.get(file_path.parent.parent)
        if suite is None or file_path not in suite.tests:
            return None
        return SiloFile.from_parent(parent, path=file_path, suite=suite)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for report in terminalreporter.stats.get("passed", []):
            if warning := dict(report.user_properties).get(WARNING_PROPERTY):
                terminalreporter.line(f"Warning: {report.head_line} passed, but {warning}.", yellow=True)

    def pytest_unconfigure(self) -> None:
        for suite in self._suites.values():
            suite.close()


def _environments_at(path: Path) -> list[Path]:
    """Return the environments below `path`, or the one that contains it. `path` is inside `.silo`."""
    project = Project(next(folder for folder in (path, *path.parents) if folder.name == ".silo"))
    folders = [project.environments / name for name in project.environment_names()]
    return [_require_manifest(one) for one in folders if one.is_relative_to(path) or path.is_relative_to(one)]


def _environments_in(path: Path) -> list[Path]:
    """Return the environments of the project at `path`. Raise UsageError if there are none."""
    if not path.is_dir():
        raise pytest.UsageError(f"Silo: {path} is not a folder. Give the folder that holds .silo.")
    project = Project.find(path)
    try:
        project.environment(next(iter(project.environment_names()), None))
    except SiloError as error:
        raise pytest.UsageError(f"Silo: {error}") from None
    return _environments_at(path.resolve() if path.resolve().is_relative_to(project.path) else project.path)


def _require_manifest(folder: Path) -> Path:
    # The validation test is collected from the manifest. Without one it would be skipped silently.
    if not (folder / MANIFEST).is_file():
        raise pytest.UsageError(f"Silo: {folder} has no {MANIFEST}. See: silo env validate --env {folder.name}")
    return folder
