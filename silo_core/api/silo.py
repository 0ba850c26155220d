"""A project, from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

from silo_core.api.environment import Environment
from silo_core.api.evals import Evals
from silo_core.api.runs import Runs
from silo_core.errors import SiloError
from silo_core.project.layout import Project
from silo_core.project.templates import create_environment


class Environments:
    def __init__(self, project: Project) -> None:
        self._project = project

    def create(self, name: str, template: str = "blank", tools: Sequence[str] = ()) -> Environment:
        """Make an environment, and the project if there is none. Nothing is overwritten."""
        return Environment(create_environment(self._project, name, template, tools))

    def open(self, name: str | None = None) -> Environment:
        """The named environment, or the only one."""
        return Environment(self._project.environment(name))

    def list(self) -> list[Environment]:
        return [Environment(self._project.environments / name) for name in self._project.environment_names()]


class Silo:
    """A project. Failures raise SiloError."""

    def __init__(self, project: Project) -> None:
        self.path = project.path
        """The `.silo` folder."""
        self.environments = Environments(project)
        self.runs = Runs(project)
        self.evals = Evals(project)

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".") -> "Silo":
        """The project that `path` is or lies in. With none there, the first environment created makes it."""
        if Path(path).is_file():
            raise SiloError("project_not_found", "This is a file. Give the folder that holds .silo.", Path(path))
        return cls(Project.find(Path(path)))

    def __repr__(self) -> str:
        return f"<Silo {self.path}>"
