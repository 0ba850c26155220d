"""Many episodes at once, each driven by a client. Everything here belongs to one event loop.

Each episode is written to a run folder as it goes, so that it outlives its worker. Unless episodes are saved, that is a
scratch folder, deleted at the end.
"""

import asyncio
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from silo_core.agents.judge import Judge
from silo_core.authoring.agents import ToolSpec
from silo_core.authoring.answer_schema import find_answer_schema
from silo_core.episode.client_calls import action_of
from silo_core.episode.message_user import MESSAGE_USER, USER_HAS_LEFT, require_free_names
from silo_core.episode.submit_answer import RECORDED, SUBMIT, refusal_output, submit_tool
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.limits import TOO_DEEP
from silo_core.jsondata.values import Json
from silo_core.project.agents import AgentFile, find_user
from silo_core.project.layout import project_of
from silo_core.project.manifest import read_manifest, require_python
from silo_core.project.models import ModelAgent, sdks_of
from silo_core.project.scripts import Reason, RefusedAnswer, Said, Script, ScriptedCall
from silo_core.project.tasks import Task, read_policy, read_tasks
from silo_core.runner.hosting import OVER
from silo_core.runner.recovery import recover_run
from silo_core.scoring.grade import NOT_JUDGED, reward_doubt
from silo_core.store.events import Config
from silo_core.store.run import Run
from silo_core.store.run_locks import is_locked, lock_new_run
from silo_core.workers.jobs import (
    Act,
    CallResult,
    Ended,
    EndEpisode,
    ImportUser,
    Job,
    ListTools,
    OpenEpisode,
    ToolInfo,
)
from silo_core.workers.pool import Pool
from silo_core.workers.sharing import SharedWorkers
from silo_core.workers.worker import Cancelled, WorkerLost

T = TypeVar("T")

SEE_LOG = "The server's log says why."
"""Stands in for a message that user code wrote, which could quote the world or a task's `params`."""


class Limits(NamedTuple):
    episodes: int
    idle_seconds: float


class StepResult(NamedTuple):
    """What a client is told of a call. Only the call that ends an episode has a reward, or a reason for none."""

    result: CallResult
    ended: Ended | None = None
    reward: float | None = None
    no_reward: Problem | None = None


class EpisodeHost:
    """Opens the episodes of one environment. Making one raises SiloError if the environment cannot be served."""

    def __init__(
        self, environment: Path, config: Config, limits: Limits, save: bool, report: Callable[[Problem], None]
    ) -> None:
        require_python(environment)
        self.environment, self.config, self.limits, self.save, self.report = environment, config, limits, save, report
        self.tasks, self.policy = read_tasks(environment), read_policy(environment)
        self.manifest = read_manifest(environment)
        self.task_ids = self.tasks.choose([])
        if not self.task_ids:
            raise SiloError("task_not_found", "There is no task to serve. Add one with: silo task add")
        tasks = [self.tasks.get(task_id) for task_id in self.task_ids]
        self.user = find_user(environment, config.user or None, config.user_model or None, tasks)
        self.pool = Pool(environment, preload=sdks_of([self.user]))
        if isinstance(self.user, AgentFile | ModelAgent):
            self.pool.run(ImportUser(self.user), "Importing the user")
        own = [tool for tool in self.pool.run(ListTools(), "create_state") if tool.actor == "agent"]
        # If tasks differ in their answers, no one schema is right before a task is chosen.
        has_one_schema = all(task.answer_schema == tasks[0].answer_schema for task in tasks)
        submit = submit_tool(find_answer_schema(environment, tasks[0], self.manifest))
        if not has_one_schema:
            submit = ToolSpec(SUBMIT, submit.description, submit.input_schema | {"properties": {"answer": {}}})
        self.tools = _offered(own, any(task.simulated_user for task in tasks), submit)
        """The tools that any task may offer."""
        self.episodes: set[ServedEpisode] = set()
        self._stopping = threading.Event()
        self.judge = Judge(environment, self._stopping.is_set)
        self.workers = SharedWorkers(self.pool.until(self._stopping), lambda wanted: self.judge.fetch(wanted.claims))
        self._scratch = ExitStack()
        self.runs = project_of(environment).runs if save else self._scratch.enter_context(_scratch_folder(environment))
        self._endings: set[asyncio.Task[None]] = set()

    async def open(self, task_id: str) -> "ServedEpisode":
        """Start an episode. Raises SiloError, with a message that a client may see."""
        if self._stopping.is_set():
            raise SiloError("interrupted", "The server is stopping.")
        if sum(not episode.is_closing for episode in self.episodes) >= self.limits.episodes:
            message = f"The server is full: it holds at most {self.limits.episodes:,} episodes at once."
            raise SiloError("too_many_episodes", f"{message} End one, or raise --max-episodes.")
        task = self.tasks.get(task_id)
        try:
            episode = ServedEpisode(self, task)
            await episode.start()
        except (SiloError, OSError) as error:
            problem = (error if isinstance(error, SiloError) else SiloError.from_os(error)).problem
            self.report(problem)
            raise SiloError(problem.code, f"{task_id} cannot be started ({problem.code}). {SEE_LOG}") from None
        except Cancelled:
            raise SiloError("interrupted", "The server is stopping.") from None
        return episode

    def abandon(self, episode: "ServedEpisode", reason: Reason = "completed") -> None:
        """End an episode in the background, with no answer. Its place is free at once."""
        if episode in self.episodes and not episode.is_closing:
            episode.is_closing = True
            self._endings.add(ending := asyncio.create_task(episode.end_unanswered(reason)))
            ending.add_done_callback(self._endings.discard)

    async def close(self) -> None:
        """Interrupt every episode, and end the workers."""
        self._stopping.set()
        for episode in list(self.episodes):
            self.abandon(episode, "interrupted")
        await asyncio.gather(*self._endings)
        self.workers.close()
        self.pool.close()
        self._scratch.close()


class ServedEpisode:
    """One client's episode."""

    def __init__(self, host: EpisodeHost, task: Task) -> None:
        self._host, self.task = host, task
        self._answer_schema = find_answer_schema(host.environment, task, host.manifest)
        self._lock = ExitStack()
        self._folder = self._lock.enter_context(lock_new_run(host.runs))
        self.id = self._folder.name
        self._opening = OpenEpisode(str(self._folder), task, host.config, host.user)
        self._reopening = replace(self._opening, again=True)
        self._turn = asyncio.Lock()
        self._began = self._active_at = time.monotonic()
        self._timer: asyncio.TimerHandle | None = None
        self._over: StepResult | None = None
        self.is_closing = False
        self.is_attempt = True
        """False if it is not worth saving."""
        self.tools: list[ToolSpec] = []
        self.call_count = 0

    async def start(self) -> None:
        self._host.episodes.add(self)
        async with self._turn:
            try:
                own = await self._host.workers.run(self._opening.folder, self._opening, "Starting the task")
                self.tools = _offered(own, bool(self.task.simulated_user), submit_tool(self._answer_schema))
            except BaseException:
                self._release(StepResult(OVER), keep=False)
                raise
        self._active_at = time.monotonic()
        self._expire_if_idle()

    async def call(self, name: str, arguments: dict[str, Any]) -> StepResult:
        """Call one of `tools`. Calls are made in the order of their arrival."""
        async with self._turn:
            if self._over:
                return self._over
            self.call_count += 1
            try:
                action = action_of(name, arguments, self.task, self._answer_schema)
                if isinstance(action, Script):
                    return await self._end("completed", action.output)
                return await self._act(action)
            except SiloError as error:
                return StepResult(CallResult(refusal_output(error), True))
            except RecursionError:  # They could not be sent to the worker.
                return StepResult(
                    CallResult({"code": "invalid_input", "message": f"The arguments are {TOO_DEEP}."}, True)
                )
            finally:
                self._active_at = time.monotonic()

    async def end_unanswered(self, reason: Reason) -> None:
        async with self._turn:
            if self._over:
                return
            keep = self._host.save and self.is_attempt
            if keep and reason == "interrupted":
                await self._recover(Cancelled())
            elif keep:
                await self._run(EndEpisode(self._opening.folder, None, reason), "The run")
            message = "The episode was abandoned."
            if reason == "timeout":
                message = f"The episode expired after {self._host.limits.idle_seconds:g} s without a call."
                message += " If its client needs longer, raise --idle-seconds."
                self._host.report(Problem("episode_expired", f"{self.task.id}: {message}", level="warning"))
            problem = Problem("episode_expired" if reason == "timeout" else reason, message)
            over = CallResult({"code": problem.code, "message": message}, True)
            self._release(StepResult(over, Ended(reason), no_reward=problem), keep)

    async def _act(self, action: ScriptedCall | Said | RefusedAnswer) -> StepResult:
        is_message = isinstance(action, Said)
        outcome = await self._run(Act(self._opening.folder, action), "The run", is_message and bool(self._host.user))
        if isinstance(outcome, CallResult):
            return StepResult(CallResult(USER_HAS_LEFT, False) if is_message and outcome.output is None else outcome)
        return self._conclude(outcome) if isinstance(outcome, Ended) else await self._end(outcome)

    async def _end(self, reason: Reason, output: Json = None) -> StepResult:
        return self._conclude(await self._run(EndEpisode(self._opening.folder, output, reason), "The run"))

    async def _run(self, job: Job[T], doing: str, is_slow: bool = False) -> T | Ended:
        """Return a job's result, or how the episode ended if the job failed."""
        try:
            return await self._host.workers.run(self._opening.folder, job, doing, self._reopening, is_slow=is_slow)
        except (WorkerLost, Cancelled) as error:
            return await self._recover(error)
        except SiloError as error:
            return Ended("interrupted", problem=error.problem)

    async def _recover(self, error: WorkerLost | Cancelled) -> Ended:
        def recover() -> Ended:
            elapsed_ms = (time.monotonic() - self._began) * 1000
            recover_run(self._host.pool, self._folder, error, elapsed_ms, self._host.judge)
            recording = Run(self._folder).recording
            return Ended.of(recording, recording.grade)

        try:
            return await asyncio.to_thread(recover)
        except SiloError as failure:
            return Ended("interrupted", problem=failure.problem)
        except OSError as failure:
            return Ended("interrupted", problem=SiloError.from_os(failure).problem)

    def _conclude(self, ended: Ended) -> StepResult:
        """Close the episode, and return the reply to its last call."""
        self._release(StepResult(OVER, Ended(ended.reason)), keep=self._host.save)
        result = CallResult(RECORDED, False)
        if ended.reason != "completed":
            result = CallResult({"code": "episode_over", "message": f"The episode has ended: {ended.reason}."}, True)
        if ended.grade is None or ended.reason in ("user_error", "interrupted"):  # Neither is the agent's doing.
            fault = ended.problem or Problem(ended.reason, "The server was stopped.")
        elif doubt := reward_doubt(ended.grade):
            fault = ended.grade.problem or Problem(NOT_JUDGED, doubt.removeprefix(f"{NOT_JUDGED}: "))
        else:
            if ended.problem:
                self._host.report(replace(ended.problem, message=f"{self.task.id} ended. {ended.problem.message}"))
            return StepResult(result, ended, ended.grade.reward)
        self._host.report(replace(fault, message=f"{self.task.id} got no reward. {fault.message}"))
        message = f"This episode has no reward ({fault.code}). Leave it out of training. {SEE_LOG}"
        return StepResult(result, ended, no_reward=Problem(fault.code, message))

    def _expire_if_idle(self) -> None:
        left = self._host.limits.idle_seconds - (0 if self._turn.locked() else time.monotonic() - self._active_at)
        if left > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._expire_if_idle)
        else:
            self._host.abandon(self, "timeout")

    def _release(self, over: StepResult, keep: bool) -> None:
        self._over = over
        if self._timer:
            self._timer.cancel()
        self._host.episodes.discard(self)
        self._host.workers.drop(self._opening.folder)
        if not keep:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._lock.close()


def _offered(own: Sequence[ToolInfo], has_user: bool, submit: ToolSpec) -> list[ToolSpec]:
    require_free_names((tool.name for tool in own), has_user)
    tools = [ToolSpec(tool.name, tool.description, tool.input_schema, tool.read_only) for tool in own]
    return [*tools, MESSAGE_USER, submit] if has_user else [*tools, submit]


@contextmanager
def _scratch_folder(environment: Path) -> Iterator[Path]:
    """Prefer the project's cache, where a run's initial world can be a link. Delete what killed servers left there."""
    parent = project_of(environment).cache / "serving"
    with ExitStack() as stack:
        try:
            for left in parent.glob("*"):
                if not is_locked(left):
                    shutil.rmtree(left, ignore_errors=True)
            folder = stack.enter_context(lock_new_run(parent))
        except OSError:
            folder = Path(tempfile.mkdtemp(prefix="silo-serving-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder
