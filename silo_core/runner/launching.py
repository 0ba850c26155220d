"""Starting runs in workers, and supervising them."""

import shutil
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from silo_core.agents.judge import Judge
from silo_core.errors import SiloError
from silo_core.jsondata.values import ABSENT
from silo_core.project.agents import AgentFile, AgentSource, UserSource, find_agent, find_user
from silo_core.project.layout import project_of
from silo_core.project.manifest import require_python
from silo_core.project.models import ModelAgent, sdks_of
from silo_core.project.scripts import Script, ScriptedCall, UserLeaves
from silo_core.project.tasks import Task, read_task
from silo_core.runner.recovery import recover_run
from silo_core.settings import stall_seconds
from silo_core.store import formats
from silo_core.store.events import Config
from silo_core.store.formats import Imported, Parent
from silo_core.store.run import Run
from silo_core.store.run_locks import RunLocks, lock_new_run
from silo_core.workers.jobs import (
    ImportAgent,
    ImportUser,
    Job,
    JudgementsWanted,
    RemoteAgent,
    RemoteUser,
    Rollout,
    Series,
    UserPrompt,
    UserReply,
)
from silo_core.workers.pool import Pool
from silo_core.workers.worker import Cancelled, Worker, WorkerLost

_QUICK_SECONDS = 0.02
_BATCH = 16


def run_task(
    environment: Path,
    task_id: str,
    config: Config,
    repeats: int = 1,
    *,
    cancel: threading.Event | None = None,
    on_start: Callable[[Path], None] | None = None,
    ahead: bool = False,
    history: Script | None = None,
    parent: Parent | None = None,
    ask_person: Callable[[UserPrompt], ScriptedCall | UserReply] | None = None,
) -> Generator[Run, None, None]:
    """Run an agent `repeats` times. On Ctrl+C or `cancel`, the current run is stored as interrupted.

    With `ahead`, quick runs are made up to a few dozen before they are asked for. A fork plays its `history` before
    the agent takes over. With `ask_person`, that function gives each move of the user, in its own time.
    """
    if config.max_tool_calls < 0 or config.timeout_ms < 1 or repeats < 1:
        raise SiloError("invalid_limit", "Runs and the timeout must be at least 1, and tool calls at least 0.")
    require_python(environment)
    task, agent = read_task(environment, task_id), find_agent(environment, config.agent_path, config.model or None)
    is_recorded = isinstance(agent, Script) and agent.timeline  # A case brings the user's turns with it.
    user: UserSource | RemoteUser = RemoteUser()
    if ask_person is None:
        needs_user = not (is_recorded or (history and UserLeaves() in history.timeline))
        user = find_user(environment, config.user or None, config.user_model or None, [task] if needs_user else [])
    with Pool(environment, preload=sdks_of([agent, user])) as pool:
        launcher = Launcher(pool, cancel, ask_person or (lambda _: None), user)
        made, is_quick = 0, False
        while made < repeats:
            if ahead and is_quick and not (history or ask_person):
                made += yield from launcher.launch_series(task, agent, config, range(made, repeats))
                is_quick = False
            else:
                began = time.monotonic()
                run = launcher.launch(task, agent, config, made, on_start, parent, history)
                made, is_quick = made + 1, time.monotonic() - began < _QUICK_SECONDS
                yield run


def store_script(
    pool: Pool,
    task_id: str,
    script: Script,
    label: str,
    parent: Parent | None = None,
    config: Config | None = None,
    imported: Imported | None = None,
) -> Run:
    """Make a run of fixed calls, under the name `label`. `config` may name the user whose turns the script holds.

    It uses the stored judgements, and asks for none.
    """
    task, limit = read_task(pool.environment, task_id), max(Config().max_tool_calls, len(script.calls))
    config = replace(config or Config(), max_tool_calls=limit, agent_path=label)
    return Launcher(pool, judge=False).launch(task, script, config, parent=parent, imported=imported)


class Launcher:
    def __init__(
        self,
        pool: Pool,
        cancel: threading.Event | None = None,
        on_question: Callable[[Any], object] = lambda _: None,
        user: UserSource | RemoteUser = None,
        judge: bool = True,
    ) -> None:
        self.mostly_waited = False
        """Whether the last run left the processor idle for most of a noticeable time."""
        self._on_question = on_question
        self._user = user
        self._pool = pool
        self._cancellable = pool.until(cancel) if cancel else pool
        self._judge = Judge(pool.environment, self._cancellable.is_cancelled) if judge else None

    def check(self, agent: AgentSource, timeout_ms: int) -> None:
        """Raise if the environment does not load, or the agent or the user cannot be used."""
        with self._cancellable.lease() as worker:
            self._import_actors(worker, agent, Config(timeout_ms=timeout_ms))

    def launch(
        self,
        task: Task,
        agent: AgentSource | RemoteAgent,
        config: Config,
        trial: int = 0,
        on_start: Callable[[Path], None] | None = None,
        parent: Parent | None = None,
        history: Script | None = None,
        imported: Imported | None = None,
    ) -> Run:
        """Make one run. If a worker dies before the run has begun, one other worker is tried."""

        def in_a_worker() -> Run:
            with self._cancellable.lease() as worker:
                self._import_actors(worker, agent, config)
                with lock_new_run(project_of(self._pool.environment).runs) as folder:
                    if on_start:
                        on_start(folder)
                    job = Rollout(
                        folder, task, agent, config, trial, parent, self._user, history or Script(), bool(self._judge)
                    )
                    self._supervise(worker, replace(job, imported=imported))
            return Run(folder)

        try:
            try:
                return in_a_worker()
            except WorkerLost as error:
                if error.stalled:
                    raise
            return in_a_worker()
        except OSError as error:
            raise SiloError.from_os(error) from None

    def launch_series(self, task: Task, agent: AgentSource, config: Config, trials: range) -> Generator[Run, None, int]:
        """Run trials in order for as long as one worker stays reusable, and return how many were made.

        For a quick agent, waking the host between runs takes as long as a run, so the worker goes on by itself.
        """
        home = project_of(self._pool.environment).runs
        series = Series(Rollout(home, task, agent, config, 0, None, self._user, judge=bool(self._judge)), trials)
        made = 0
        try:
            with self._cancellable.lease() as worker, closing(RunLocks(home)) as locks:
                self._import_actors(worker, agent, config)
                began, worker.on_question = time.monotonic(), self._answer
                try:
                    endings = worker.stream(series, "The run")
                    while True:
                        # Send more folders before the worker runs out, so that it never waits.
                        unclaimed = len(trials) - made - len(locks.folders)
                        if unclaimed and len(locks.folders) <= _BATCH:
                            worker.send([locks.add().name for _ in range(min(unclaimed, _BATCH))])
                            continue
                        worker.batch_replies = unclaimed > 0
                        if next(endings, ABSENT) is ABSENT:
                            worker.reusable &= made == len(trials)  # Otherwise it has unread folder names.
                            return made
                        made += 1
                        yield Run(locks.release_first())
                        began = time.monotonic()
                except BaseException as error:
                    worker.kill()
                    # The worker may be some runs ahead of what has been heard from it.
                    begun = [folder for folder in locks.folders if (folder / formats.INFO).exists()]
                    if begun or not isinstance(error, WorkerLost) or error.stalled:  # Else `launch` tries the next.
                        self._recover(begun, error, began)
                finally:
                    _remove_unused(locks.folders)
        except OSError as error:
            raise SiloError.from_os(error) from None
        yield from map(Run, begun)
        return made + len(begun)

    def _import_actors(self, worker: Worker, agent: AgentSource | RemoteAgent, config: Config) -> None:
        """Import the agent and the user before the run, so that slow imports do not count against its timeout."""
        imports: dict[tuple[str, object], Job[None]] = {}
        if isinstance(agent, AgentFile | ModelAgent):
            imports["agent", agent] = ImportAgent(agent)
        if isinstance(self._user, AgentFile | ModelAgent):
            imports["user", self._user] = ImportUser(self._user)
        for key, job in imports.items():
            if key not in worker.prepared:
                worker.run(job, f"Importing the {key[0]}", max(stall_seconds(), config.timeout_ms / 1000))
                worker.reusable = True
                worker.prepared.add(key)

    def _answer(self, question: object) -> object:
        if self._judge and isinstance(question, JudgementsWanted):
            return self._judge.fetch(question.claims)
        return self._on_question(question)

    def _supervise(self, worker: Worker, job: Rollout) -> None:
        began, worker.on_question = time.monotonic(), self._answer
        try:
            worker.run(job, "The run")
            self.mostly_waited = time.monotonic() - began > max(0.05, 20 * worker.processor_seconds)
        except BaseException as error:
            worker.kill()
            self._recover([] if _remove_unused([job.folder]) else [job.folder], error, began)

    def _recover(self, begun: list[Path], error: BaseException, began: float) -> None:
        """End the runs that were begun. Raises the error again, unless a run caused it and has recorded it."""
        if isinstance(error, WorkerLost | Cancelled | KeyboardInterrupt):
            for folder in begun:
                recover_run(self._pool, folder, error, (time.monotonic() - began) * 1000, self._judge)
        if not (begun and isinstance(error, WorkerLost)):
            raise error


def _remove_unused(folders: list[Path]) -> bool:
    unused = [folder for folder in folders if not (folder / formats.INFO).exists()]
    for folder in unused:
        shutil.rmtree(folder, ignore_errors=True)
    return bool(unused)
