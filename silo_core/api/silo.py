"""`Silo`, the entry point of the Python API, and its `environments`."""

import builtins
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
    """Creates, opens and lists a project's environments. Available as `silo.environments`.

    Example:
        >>> silo.environments.list()
        [<Environment desk>]
    """

    def __init__(self, project: Project) -> None:
        self._project = project

    def create(self, name: str, template: str = "blank", tools: Sequence[str] = ()) -> Environment:
        """Create an environment, and the project too if there is none. Never overwrites.

        Args:
            name: The name of the environment and of its folder.
            template: The template to copy, such as "blank" or "helpdesk".
            tools: Tool names to record in the manifest. No code is generated for them.

        Example:
            >>> silo.environments.create("shop")
            <Environment shop>
        """
        return Environment(create_environment(self._project, name, template, tools))

    def open(self, name: str | None = None) -> Environment:
        """Open an existing environment.

        Args:
            name: Its name. Optional if the project has only one.

        Example:
            >>> silo.environments.open("desk")
            <Environment desk>
        """
        return Environment(self._project.environment(name))

    def list(self) -> builtins.list[Environment]:
        """Return every environment in the project."""
        return [Environment(self._project.environments / name) for name in self._project.environment_names()]


class Silo:
    """A project: a `.silo` folder of environments and stored runs. Get one from `Silo.open`.

    Failed operations raise `SiloError`.

    Attributes:
        path: The `.silo` folder.
        environments: Creates and opens environments.
        runs: Lists, re-grades, replays and exports stored runs.
        evals: Reads and resumes sweeps.

    Example:
        >>> silo.runs.get("latest").verdict
        'pass'
    """

    def __init__(self, project: Project) -> None:
        self.path = project.path
        self.environments = Environments(project)
        self.runs = Runs(project)
        self.evals = Evals(project)

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".") -> "Silo":
        """Open the project that contains a folder. If there is none, creating an environment will create it.

        Args:
            path: A `.silo` folder, the folder that holds it, or any folder below that.

        Example:
            >>> Silo.open(".").path.name
            '.silo'
        """
        if Path(path).is_file():
            raise SiloError("project_not_found", "This is a file. Give the folder that holds .silo.", Path(path))
        return cls(Project.find(Path(path)))

    def __repr__(self) -> str:
        return f"<Silo {self.path}>"
