"""`.silo/evals/<id>.json`: what a sweep set out to do. What it has done is in its runs, which name it."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from silo_core.errors import SiloError, did_you_mean
from silo_core.jsondata.files import read_as, write_atomically
from silo_core.jsondata.values import ABSENT, identity, pretty
from silo_core.project.fingerprints import fingerprints_of
from silo_core.project.layout import Project, entries
from silo_core.project.models import ModelOptions, is_model
from silo_core.project.tasks import read_policy, read_tasks
from silo_core.store.events import Config, SweepTrial


class Slot(NamedTuple):
    """One rollout that the sweep needs."""

    agent: str
    task_id: str
    trial: int


class Plan(Struct, frozen=True, rename="camel"):
    eval_id: str
    environment: str
    agents: list[str]
    tasks: list[str]
    runs: int
    max_tool_calls: int
    timeout_ms: int
    model: ModelOptions = ModelOptions()
    fingerprint: str = ""
    """Of all that the figures depend on, except the agents."""

    @property
    def slots(self) -> list[Slot]:
        """A whole round before the next, so that a sweep which is cut short has covered every task."""
        return [Slot(agent, task, trial) for trial in range(self.runs) for task in self.tasks for agent in self.agents]

    def config(self, slot: Slot) -> Config:
        model = self.model if is_model(slot.agent) else ABSENT
        return Config(self.max_tool_calls, self.timeout_ms, slot.agent, model, SweepTrial(self.eval_id, slot.trial))


def fingerprint_of(environment: Path, task_ids: Sequence[str]) -> str:
    tasks = read_tasks(environment)
    parts = [fingerprints_of(environment), read_policy(environment), [tasks.get(task_id) for task_id in task_ids]]
    return sha256(identity(parts)).hexdigest()[:16]


def plan_ids(project: Project) -> list[str]:
    """Newest first."""
    return [file.stem for file in reversed(entries(project.evals, ".json"))]


def read_plan(project: Project, name: str) -> Plan:
    known = plan_ids(project)
    matches = known[:1] if name == "latest" else [eval_id for eval_id in known if name and name in eval_id]
    if len(matches) != 1:
        raise SiloError("eval_not_found", f'There is no one sweep "{name}".{did_you_mean(name, known)}')
    return read_as(_file(project, matches[0]), Plan, "eval_corrupt", "Restore the file, or start a new sweep.")


def write_plan(project: Project, plan: Plan) -> None:
    project.evals.mkdir(exist_ok=True)
    write_atomically(_file(project, plan.eval_id), pretty(plan))


@contextmanager
def lock_plan(project: Project, plan: Plan) -> Iterator[None]:
    """Two processes working on one sweep would each do what is left of it."""
    with _file(project, plan.eval_id).open("rb") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SiloError("eval_in_progress", f"{plan.eval_id} is being run by another process.") from None
        yield


def _file(project: Project, eval_id: str) -> Path:
    return project.evals / f"{eval_id}.json"
