"""A run whose agent is outside: its calls are handed in one at a time, as they come."""

import queue
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from silo_core.errors import SiloError
from silo_core.jsondata.values import Json
from silo_core.project.manifest import require_python
from silo_core.project.scripts import Script, ScriptedCall
from silo_core.project.tasks import read_policy, read_tasks
from silo_core.runner.launching import Launcher
from silo_core.store.events import Config
from silo_core.store.run import Run
from silo_core.workers.describing import ListTools
from silo_core.workers.jobs import AgentJob
from silo_core.workers.pool import Pool

if TYPE_CHECKING:
    from silo_core.authoring.agents import AgentInput
    from silo_core.in_worker.main import WorkerContext


class CallResult(Struct, frozen=True):
    output: Json
    is_error: bool


OVER = CallResult({"code": "episode_over", "message": "This episode has ended. No more calls can be made."}, True)


class _Relay(AgentJob, frozen=True):
    """Asks the host for each call, until it is given a script with the answer."""

    def act(self, context: "WorkerContext", ctx: "AgentInput") -> Json:
        wanted = context.ask(None)
        while isinstance(wanted, ScriptedCall):
            context.set_deadline(timeout_reason="timeout")  # The client may think for an hour. A tool may not.
            result = ctx.call_tool(wanted.tool, wanted.input)
            wanted = context.ask(CallResult(result.output, result.is_error))
        return {"output": wanted.output}


class HostedRun:
    """Its methods block, and may be called from any thread."""

    def __init__(self, environment: Path, task_id: str, config: Config) -> None:
        require_python(environment)
        self.task, self.policy = read_tasks(environment).get(task_id), read_policy(environment)
        self._pool = Pool(environment)
        self.tools = self._pool.run(ListTools(), "create_state")
        self._config = config
        self._wanted: queue.SimpleQueue[ScriptedCall | Script] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[CallResult | None] = queue.SimpleQueue()
        self._turn = threading.Lock()
        self._ending: Run | SiloError | None = None
        self._thread = threading.Thread(target=self._host, daemon=True)

    def start(self) -> None:
        self._deadline = time.monotonic() + self._config.timeout_ms / 1000
        self._thread.start()
        self._outcomes.get()
        self.raise_failure()

    def call(self, tool: str, arguments: Json) -> CallResult:
        with self._turn:
            if self._ending is not None:
                return OVER
            self._wanted.put(ScriptedCall(tool, arguments))
            return self._outcomes.get() or OVER

    def finish(self, answer: Json = None) -> bool:
        """End the run and have it graded. Says whether it was still going."""
        was_going = self._ending is None
        self._wanted.put(Script(output=answer))
        if self._thread.is_alive():
            self._thread.join()
        return was_going

    def raise_failure(self) -> None:
        """If the run could not be made or stored."""
        if isinstance(self._ending, SiloError):
            raise self._ending

    def _host(self) -> None:
        try:
            self._ending = Launcher(self._pool, on_question=self._next).launch(self.task, _Relay(), self._config)
        except SiloError as error:
            self._ending = error
        finally:
            self._pool.close()
            self._outcomes.put(None)

    def _next(self, outcome: CallResult | None) -> ScriptedCall | Script:
        self._outcomes.put(outcome)
        try:
            return self._wanted.get(timeout=max(0, self._deadline - time.monotonic()) + 0.5)
        except queue.Empty:
            return Script()  # By the worker's clock too, time is up, and it will end the run as a timeout.
