"""The messages, other than jobs, that pass between a host and a worker.

Anything else that a worker sends is one result of a job that has many. It resets the host's timeout.
"""

from pathlib import Path

from msgspec import Struct

from silo_core.errors import Problem


class WorkerInit(Struct):
    """The first message to a worker. It carries the host's environment variables, since the fork server's are older."""

    environment: Path
    variables: dict[str, str]


class Deadline(Struct):
    """Sent by a worker to reset the host's timeout. `timeout_reason` ends the run if it expires."""

    seconds: float | None
    timeout_reason: str


class WorkerQuestion(Struct):
    """Sent by a worker that then waits for the host's answer. The timeout is paused meanwhile."""

    value: object


class Answer(Struct):
    """The host's answer to a WorkerQuestion."""

    value: object


class Done(Struct):
    """The last message of a job, with its result or the problem that ended it."""

    value: object
    problem: Problem | None
    reusable: bool
    processor_seconds: float
