"""Tab completion. It reads only file names and tasks, and offers nothing outside a project."""

import os
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from silo_core.errors import SiloError
from silo_core.project.layout import Project

_Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(candidates: Callable[[Project, str | None], Iterable[str]]) -> _Completer:
    def complete(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
        try:
            names = dict.fromkeys(candidates(Project.find(Path.cwd()), ctx.params.get("env")))
        except (SiloError, OSError):
            return []
        matches = [name for name in names if name.startswith(incomplete) and name.isprintable()]
        # Zsh and fish quote what they insert, and bash does not.
        return [*map(shlex.quote, matches)] if os.environ.get("_SILO_COMPLETE") == "bash_complete" else matches

    return complete


def _environment_folders(project: Project, env: str | None) -> list[Path]:
    """Return the folder of the environment given with `--env`, or of all environments if there is none."""
    return [project.environments / name for name in project.environment_names() if env in (None, name)]


@_completer
def environment_names(project: Project, env: str | None) -> Iterable[str]:
    return project.environment_names()


@_completer
def template_names(project: Project, env: str | None) -> Iterable[str]:
    from silo_core.project.templates import TITLES

    return TITLES


@_completer
def task_ids(project: Project, env: str | None) -> Iterable[str]:
    from silo_core.project.tasks import read_tasks

    return (task_id for folder in _environment_folders(project, env) for task_id in read_tasks(folder).entries)


@_completer
def task_tags(project: Project, env: str | None) -> Iterable[str]:
    from silo_core.project.tasks import read_tasks

    entries = (entry for folder in _environment_folders(project, env) for entry in read_tasks(folder).entries.values())
    return (tag for entry in entries for tag in entry.tags)


@_completer
def data_names(project: Project, env: str | None) -> Iterable[str]:
    from silo_core.project.datasets import dataset_files

    return (file.stem for folder in _environment_folders(project, env) for file in dataset_files(folder / "data"))


@_completer
def case_names(project: Project, env: str | None) -> Iterable[str]:
    from silo_core.project.cases import case_files

    return (file.stem for folder in _environment_folders(project, env) for file in case_files(folder))


@_completer
def run_names(project: Project, env: str | None) -> Iterable[str]:
    from silo_core.store.index import run_ids

    known = run_ids(project)
    return ["latest", *known] if known else []
