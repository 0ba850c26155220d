"""An environment's tools and verifiers, from Python."""

from pathlib import Path

from silo_core.project.scaffolding import Scaffold, scaffold_tool, scaffold_verifier
from silo_core.workers.jobs import ListTools, ListVerifiers, ToolInfo, VerifierInfo
from silo_core.workers.pool import Pool


class Tools:
    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self) -> list[ToolInfo]:
        """The tools that an agent gets. The environment is loaded in a worker."""
        with Pool(self._environment) as pool:
            return pool.run(ListTools(), "Listing the tools")

    def scaffold(self, name: str, description: str = "") -> Scaffold:
        """Write and register a tool that raises until it is implemented. Nothing is overwritten."""
        return scaffold_tool(self._environment, name, description)


class Verifiers:
    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self) -> list[VerifierInfo]:
        """The registered verifiers. The environment is loaded in a worker."""
        with Pool(self._environment) as pool:
            return pool.run(ListVerifiers(), "Listing the verifiers")

    def scaffold(self, id: str, task: str | None = None, name: str = "") -> Scaffold:
        """Write and register a verifier that fails until it is implemented. Without `task`, any task may name it."""
        return scaffold_verifier(self._environment, id, task, name)
