"""Summarising a project's environments from their files, without running them."""

from pathlib import Path

from msgspec import Struct

from silo_core.errors import SiloError
from silo_core.project.datasets import dataset_files
from silo_core.project.layout import Project
from silo_core.project.manifest import read_manifest
from silo_core.project.tasks import read_tasks


class Summary(Struct, frozen=True):
    """One environment. If its manifest is unreadable, `problem` says why, and the template and language are None."""

    name: str
    template: str | None
    language: str | None
    data: int
    tasks: int
    path: str
    problem: str | None


def list_environments(project: Project) -> list[Summary]:
    project.require()
    return [_summarise(project.environments / name) for name in project.environment_names()]


def _summarise(path: Path) -> Summary:
    template = language = problem = None
    try:
        manifest = read_manifest(path)
        template, language = manifest.template, "typescript" if manifest.is_typescript else "python"
    except SiloError as error:
        problem = error.message
    data, tasks = len(dataset_files(path / "data")), len(read_tasks(path).tasks)
    return Summary(path.name, template, language, data, tasks, str(path), problem)
