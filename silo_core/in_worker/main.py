"""The inside of a worker."""

import faulthandler
import gc
import os
import signal
import socket
import sys
import threading
import time
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from silo_core.episode.driver import Agent, load_agent
from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.tracebacks import problem_from
from silo_core.errors import Problem, SiloError
from silo_core.in_worker.child_processes import adopt_orphans, die_with_parent
from silo_core.in_worker.printing import Printing
from silo_core.project.agents import AgentFile, AgentSource
from silo_core.project.layout import project_of
from silo_core.project.models import ModelAgent
from silo_core.project.scripts import Script
from silo_core.workers.channel import Channel
from silo_core.workers.jobs import AgentJob, Deadline, Done, Item, Job, Question, Stream, WorkerInit


class WorkerContext:
    """What a job has to work with."""

    def __init__(self, path: Path, channel: Channel) -> None:
        self.path = path
        self.printing = Printing()
        self._channel = channel
        self._agents: dict[AgentFile | ModelAgent, Agent] = {}

    @cached_property
    def environment(self) -> LoadedEnvironment:
        return LoadedEnvironment(self.path)

    def agent(self, source: AgentSource | AgentJob) -> Agent:
        if isinstance(source, AgentJob):
            return partial(source.act, self)
        if isinstance(source, Script):
            return load_agent(source)
        if source not in self._agents:
            self._agents[source] = load_agent(source) if isinstance(source, AgentFile) else _load_model(source)
        return self._agents[source]

    def start_job(self) -> None:
        self._threads, self._folder = threading.active_count(), _working_folder()

    @property
    def is_reusable(self) -> bool:
        """Whether the job in hand has left nothing behind that could affect another."""
        return threading.active_count() <= self._threads and not _has_children() and _working_folder() == self._folder

    def ask(self, question: object) -> Any:
        self._channel.send(Question(question))
        return self.receive()

    def receive(self) -> Any:
        return self._channel.receive()

    def set_deadline(self, seconds: float | None = None, timeout_reason: str = "") -> None:
        """Restart the host's clock: for `seconds`, or for the usual time."""
        self._channel.send(Deadline(seconds, timeout_reason))


def _load_model(source: ModelAgent) -> Agent:
    from silo_core.agents.conversation import ModelDriver

    return ModelDriver(source)


def serve(channel_fd: int, stack_fd: int) -> None:
    """Do jobs until the host hangs up."""
    die_with_parent()
    adopt_orphans()
    channel = Channel(socket.socket(fileno=channel_fd))
    for fd in (channel_fd, stack_fd):
        os.set_inheritable(fd, False)
    # A child that kept the socket open would hide this worker's death from the host.
    os.register_at_fork(after_in_child=channel.socket.close)
    os.set_blocking(stack_fd, False)  # The stacks of many threads may fill the pipe, and must not hold up a crash.
    faulthandler.enable(stack_fd)
    faulthandler.register(signal.SIGUSR1, stack_fd)
    sys.dont_write_bytecode = True
    gc.set_threshold(
        300_000
    )  # A world is tens of thousands of objects, and collecting as it is built doubles the cost.

    init: WorkerInit = channel.receive()
    os.environ.clear()
    os.environ.update(init.variables)
    root = project_of(init.environment).root
    if root.is_dir():
        os.chdir(root)
        sys.path.append(str(root))
    context = WorkerContext(init.environment, channel)
    context.printing.install()
    os.register_at_fork(after_in_child=context.printing.mute)
    while True:
        channel.send(_perform(channel.receive(), context, channel))


def _perform(job: Job[Any] | Stream[Any], context: WorkerContext, channel: Channel) -> Done:
    value: object = None
    problem: Problem | None = None
    context.start_job()
    began = time.process_time()
    try:
        if isinstance(job, Stream):
            for item in job.perform(context):
                channel.send(Item(item))
        else:
            value = job.perform(context)
    except SiloError as error:
        problem = error.problem
    except OSError as error:
        problem = SiloError.from_os(error).problem
    except BaseException as error:
        problem = problem_from(error, "worker_failed")
    return Done(value, problem, context.is_reusable, time.process_time() - began)


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It has been deleted.
        return None


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]))
