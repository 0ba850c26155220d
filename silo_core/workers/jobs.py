"""What a host asks of a worker, and what comes back.

A job is defined beside the service that sends it. Its `perform` runs in the worker, and imports what it needs
there: the host never pays for pydantic.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct

from silo_core.errors import Problem

if TYPE_CHECKING:
    from silo_core.authoring.agents import AgentInput
    from silo_core.in_worker.main import WorkerContext

T = TypeVar("T")


class Job(Struct, Generic[T]):
    def perform(self, context: "WorkerContext") -> T:
        raise NotImplementedError


class Stream(Struct, Generic[T]):
    """A job with many results. Each one restarts the clock."""

    def perform(self, context: "WorkerContext") -> Iterator[T]:
        raise NotImplementedError


class AgentJob(Struct, frozen=True):
    """An agent of Silo's own, which may talk to the host."""

    def act(self, context: "WorkerContext", ctx: "AgentInput") -> object:
        raise NotImplementedError


class Question(Struct):
    """The worker waits for the host's answer, and its clock stands still meanwhile."""

    value: object


class WorkerInit(Struct):
    """The first message to a worker. The fork server's own surroundings may be out of date."""

    environment: Path
    variables: dict[str, str]


class Load(Job[None]):
    def perform(self, context: "WorkerContext") -> None:
        _ = context.environment


class Deadline(Struct):
    """The worker's word on how long its next stretch may take, and what it would mean to overrun."""

    seconds: float | None
    timeout_reason: str


class Item(Struct):
    value: object


class Done(Struct):
    value: object
    problem: Problem | None
    reusable: bool
    processor_seconds: float
