"""Asking a worker what its environment offers."""

from typing import TYPE_CHECKING

from silo_core.episode.description import ToolInfo, VerifierInfo, describe_tools, describe_verifiers
from silo_core.workers.jobs import Job

if TYPE_CHECKING:
    from silo_core.in_worker.main import WorkerContext


class ListTools(Job[list[ToolInfo]]):
    def perform(self, context: "WorkerContext") -> list[ToolInfo]:
        return describe_tools(context.environment)


class ListVerifiers(Job[list[VerifierInfo]]):
    def perform(self, context: "WorkerContext") -> list[VerifierInfo]:
        return describe_verifiers(context.environment)
