"""Asking a worker what its environment offers."""

from typing import TYPE_CHECKING

from silo_core.episode.description import ToolInfo, VerifierInfo, describe_tools, describe_verifiers
from silo_core.workers.jobs import Job

if TYPE_CHECKING:
    from silo_core.in_worker.main import Site


class ListTools(Job[list[ToolInfo]]):
    def perform(self, site: "Site") -> list[ToolInfo]:
        return describe_tools(site.environment)


class ListVerifiers(Job[list[VerifierInfo]]):
    def perform(self, site: "Site") -> list[VerifierInfo]:
        return describe_verifiers(site.environment)
