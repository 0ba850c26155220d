"""`env.tools` and `env.verifiers`: listing and scaffolding an environment's code."""

import builtins
from pathlib import Path

from silo_core.project.scaffolding import Scaffold, scaffold_tool, scaffold_verifier
from silo_core.workers.jobs import ListTools, ListVerifiers, ToolInfo, VerifierInfo
from silo_core.workers.pool import Pool


class Tools:
    """Lists and scaffolds an environment's tools. Available as `env.tools`.

    Example:
        >>> [found.name for found in env.tools.list()]
        ['list_tickets', 'list_agents', 'assign_ticket']
    """

    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self) -> builtins.list[ToolInfo]:
        """Load the environment in a worker, and return its tools: the agent's and the simulated user's."""
        with Pool(self._environment) as pool:
            return pool.run(ListTools(), "Listing the tools")

    def scaffold(self, name: str, description: str = "") -> Scaffold:
        """Write and register a stub tool, which raises until you implement it. Never overwrites.

        Args:
            name: The tool's name.
            description: What the agent is told that the tool does.

        Example:
            >>> env.tools.scaffold("close_ticket", "Close a resolved ticket.").file.name
            'close_ticket.py'
        """
        return scaffold_tool(self._environment, name, description)


class Verifiers:
    """Lists and scaffolds an environment's verifiers. Available as `env.verifiers`.

    Example:
        >>> [found.id for found in env.verifiers.list()]
        ['VER-001', 'VER-002']
    """

    def __init__(self, environment: Path) -> None:
        self._environment = environment

    def list(self) -> builtins.list[VerifierInfo]:
        """Load the environment in a worker, and return its registered verifiers."""
        with Pool(self._environment) as pool:
            return pool.run(ListVerifiers(), "Listing the verifiers")

    def scaffold(self, id: str, task: str | None = None, name: str = "") -> Scaffold:
        """Write and register a stub verifier, which fails until you implement it. Never overwrites.

        Args:
            id: The id that tasks refer to it by.
            task: The one task that it grades. If omitted, any task may use it.
            name: A display name.

        Example:
            >>> env.verifiers.scaffold("VER-003").file.name
            'ver_003.py'
        """
        return scaffold_verifier(self._environment, id, task, name)
