"""Runs whose agent is another program, such as an MCP client."""

import queue
import threading
import time
from pathlib import Path

from silo_core.authoring.answer_schema import find_answer_schema
from silo_core.errors import SiloError
from silo_core.jsondata.values import Json
from silo_core.project.agents import find_user
from silo_core.project.manifest import require_python
from silo_core.project.scripts import RefusedAnswer, Said, Script, ScriptedCall
from silo_core.project.tasks import read_policy, read_task
from silo_core.runner.launching import Launcher
from silo_core.store.events import Config
from silo_core.store.run import Run
from silo_core.workers.jobs import CallResult, ListTools, RemoteAgent
from silo_core.workers.pool import Pool

OVER = CallResult({"code": "episode_over", "message": "This episode has ended. No more calls can be made."}, True)


class HostedRun:
    """A stored run that is driven one call at a time. Its methods block, and may be called from any thread."""

    def __init__(self, environment: Path, task_id: str, config: Config) -> None:
        require_python(environment)
        self.task, self.policy = read_task(environment, task_id), read_policy(environment)
        self.answer_schema = find_answer_schema(environment, self.task)
        self._user = find_user(environment, config.user or None, config.user_model or None, [self.task])
        self._pool = Pool(environment)
        self.tools = [tool for tool in self._pool.run(ListTools(self.task), "create_state") if tool.actor == "agent"]
        self._config = config
        self._requests: queue.SimpleQueue[ScriptedCall | Said | RefusedAnswer | Script] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[CallResult | None] = queue.SimpleQueue()
        self._user_began: float | None = None
        self._turn = threading.Lock()
        self._result: Run | SiloError | None = None
        self._thread = threading.Thread(target=self._host, daemon=True)

    def start(self) -> None:
        self._deadline = time.monotonic() + self._config.timeout_ms / 1000
        self._thread.start()
        self._outcomes.get()
        self.raise_failure()

    def call(self, tool: str, arguments: Json) -> CallResult:
        return self._send(ScriptedCall(tool, arguments))

    def say(self, text: str) -> CallResult:
        """Speak to the user. The output is the reply, or None if the user has left."""
        return self._send(Said("assistant", text))

    def refuse_answer(self, refused: RefusedAnswer) -> CallResult:
        return self._send(refused)

    def _send(self, request: ScriptedCall | Said | RefusedAnswer) -> CallResult:
        with self._turn:
            if self._result is not None:
                return OVER
            self._requests.put(request)
            return self._outcomes.get() or OVER

    def finish(self, answer: Json = None) -> bool:
        """End the run and have it graded. Returns whether it was still going."""
        was_going = self._result is None
        self._requests.put(Script(output=answer))
        if self._thread.is_alive():
            self._thread.join()
        return was_going

    @property
    def crashed_after_writing(self) -> tuple[int, ...]:
        """The steps at which a tool crashed after changing the world. Empty until the run has ended."""
        return self._result.crashed_after_writing if isinstance(self._result, Run) else ()

    def raise_failure(self) -> None:
        """Raise the error that kept the run from being made or stored, if any."""
        if isinstance(self._result, SiloError):
            raise self._result

    def _host(self) -> None:
        try:
            launcher = Launcher(self._pool, on_question=self._next, user=self._user)
            self._result = launcher.launch(self.task, RemoteAgent(), self._config)
        except SiloError as error:
            self._result = error
        finally:
            self._pool.close()
            self._outcomes.put(None)

    def _next(self, outcome: CallResult | None) -> ScriptedCall | Said | RefusedAnswer | Script:
        if self._user_began:  # The user's time is outside the timeout.
            self._deadline += time.monotonic() - self._user_began
        self._outcomes.put(outcome)
        try:
            request = self._requests.get(timeout=max(0, self._deadline - time.monotonic()) + 0.5)
        except queue.Empty:
            return Script()  # By the worker's clock too, time is up, and it will end the run as a timeout.
        self._user_began = time.monotonic() if isinstance(request, Said) else None
        return request
