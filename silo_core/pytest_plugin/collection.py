"""Steering pytest to the files that stand for tests: each manifest, case and task."""

from pathlib import Path

import pytest

from silo_core.errors import SiloError
from silo_core.project.layout import MANIFEST, Project
from silo_core.pytest_plugin.items import EnvironmentTests, SiloFile


class Collection:
    """Registered only in a run that asks for Silo's tests."""

    def __init__(self, config: pytest.Config, project: Path | None, named: list[Path], arguments: list[Path]) -> None:
        folders = [folder for path in named for folder in _environments_at(path)]
        for folder in _environments_in(project) if project else ():
            folders.append(folder)
            if not any(folder.is_relative_to(argument) for argument in arguments):
                config.args.append(str(folder))
        strict = bool(config.getoption("silo_strict") or config.getini("silo_strict"))
        self._subjects = {folder: EnvironmentTests(folder, strict) for folder in folders}
        self._on_the_way = {parent for folder in folders for parent in (folder, *folder.parents)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = collection_path
        if path in self._on_the_way:
            return False  # By itself, pytest passes over .silo, as it does every hidden folder.
        if path.parent in self._subjects:  # A tool in test_connection.py is no test.
            return None if path.name in (MANIFEST, "cases", "tasks") else True
        return True if path.parent in self._on_the_way and ".silo" in path.parent.parts[-2:] else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        subject = self._subjects.get(file_path.parent) or self._subjects.get(file_path.parent.parent)
        if subject is None or file_path not in subject.tests:
            return None
        return SiloFile.from_parent(parent, path=file_path, subject=subject)

    def pytest_unconfigure(self) -> None:
        for subject in self._subjects.values():
            subject.close()


def _environments_at(path: Path) -> list[Path]:
    """The environments that a path within `.silo` holds, or the one that it lies in."""
    project = Project(next(folder for folder in (path, *path.parents) if folder.name == ".silo"))
    folders = [project.environments / name for name in project.environment_names()]
    return [_testable(folder) for folder in folders if folder.is_relative_to(path) or path.is_relative_to(folder)]


def _environments_in(path: Path) -> list[Path]:
    if not path.is_dir():
        raise pytest.UsageError(f"Silo: {path} is not a folder. Give the folder that holds .silo.")
    project = Project.find(path)
    try:
        project.environment(next(iter(project.environment_names()), None))
    except SiloError as error:
        raise pytest.UsageError(f"Silo: {error}") from None
    return _environments_at(path.resolve() if path.resolve().is_relative_to(project.path) else project.path)


def _testable(folder: Path) -> Path:
    # Validation hangs on the manifest, so without one the environment would pass by having no such test.
    if not (folder / MANIFEST).is_file():
        raise pytest.UsageError(f"Silo: {folder} has no {MANIFEST}. See: silo env validate --env {folder.name}")
    return folder
