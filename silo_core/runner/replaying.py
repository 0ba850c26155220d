"""Replaying stored calls on today's tools and data."""

from dataclasses import dataclass

from silo_core.errors import SiloError
from silo_core.jsondata.values import same
from silo_core.project.layout import project_of
from silo_core.runner.bulk_replay import save_replay
from silo_core.runner.launching import store_script
from silo_core.runner.scripts import run_script, task_of
from silo_core.store.formats import Parent
from silo_core.store.index import is_listed
from silo_core.store.recording import Recording
from silo_core.store.replays import first_divergence, script_of
from silo_core.store.run import Run, original_of
from silo_core.workers.pool import Pool


@dataclass(frozen=True)
class Replay:
    recorded: Recording
    current: Recording
    first_divergence: int | None
    """The first call whose output or changes differ."""
    saved: Run | None = None

    @property
    def diverged(self) -> bool:
        return self.first_divergence is not None

    @property
    def initial_world_differs(self) -> bool:
        try:
            return not same(self.recorded.world(0), self.current.world(0))
        except SiloError:
            return False  # It was not recorded, or is damaged. The calls can be replayed all the same.


def replay(pool: Pool, task_id: str, recorded: Recording, run: Run | None) -> Replay:
    """Repeat the recorded calls. If they came from `run`, and that is a saved replay, repeat its original's."""
    source = original_of(run).recording if run and run.info.replay_of else recorded
    current = run_script(pool, task_of(pool.environment, task_id, recorded).id, script_of(source))
    return Replay(recorded, current, first_divergence(recorded, current))


def store_replay(pool: Pool, task_id: str, recorded: Recording, run: Run | None) -> Run:
    """Make a new run of the recorded calls. Its parent is `run`, if they came from one.

    It keeps the run's agent and takes its place, unless that is an audit's, damaged, unfinished or kept elsewhere.
    """
    is_own = run and is_listed(run.id) and run.path.parent.resolve() == project_of(pool.environment).runs.resolve()
    if run and is_own and not (run.status == "running" or run.unreplayable_reason):
        return save_replay(pool, run)
    parent = Parent(run.id, len(recorded.steps)) if run else None
    return store_script(pool, task_id, script_of(recorded, with_refusals=True), "replay", parent)
