"""A sweep's plan, stored in `.silo/evals/<id>.json`. Progress is not stored here: each run names its sweep."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from silo_core.errors import SiloError, did_you_mean
from silo_core.jsondata.files import read_as, write_atomically
from silo_core.jsondata.values import ABSENT, identity, pretty
from silo_core.project.bookkeeping import AUDIT_FILE
from silo_core.project.fingerprints import content_hash, fingerprints_of
from silo_core.project.layout import MANIFEST, Project, entries
from silo_core.project.manifest import read_manifest
from silo_core.project.models import ModelOptions, is_model
from silo_core.project.renames import read_renames
from silo_core.project.tasks import read_policy, read_tasks
from silo_core.redaction import redact_json
from silo_core.store.events import Config, SweepTrial


class Slot(NamedTuple):
    """One rollout of a sweep: an agent, a task and a repeat number."""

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
    """A hash of the environment's code, data and policy, and of the tasks."""
    user: str | UnsetType = UNSET
    user_model: ModelOptions | UnsetType = UNSET
    label: str | UnsetType = UNSET
    files_fingerprint: str | UnsetType = UNSET
    """A hash of the environment's other files too. The plans of earlier releases have none."""

    @property
    def slots(self) -> list[Slot]:
        """Every rollout, ordered by repeat, so that a sweep that is cut short has covered the tasks evenly."""
        return [Slot(agent, task, trial) for trial in range(self.runs) for task in self.tasks for agent in self.agents]

    def config(self, slot: Slot) -> Config:
        model = self.model if is_model(slot.agent) else ABSENT
        trial = SweepTrial(self.eval_id, slot.trial)
        return Config(self.max_tool_calls, self.timeout_ms, slot.agent, model, trial, self.user, self.user_model)


def fingerprint_of(environment: Path, task_ids: Sequence[str]) -> str:
    """Return a hash of the environment's code and data, its policy and the given tasks."""
    tasks = read_tasks(environment)
    parts = [fingerprints_of(environment), read_policy(environment), [tasks.get(task_id) for task_id in task_ids]]
    return sha256(identity(parts)).hexdigest()[:16]


def files_fingerprint_of(environment: Path) -> str:
    """Return a hash of the files that tools and verifiers may read, and of the manifest's part in a rollout."""
    manifest = read_manifest(environment)
    settings = identity([manifest.entrypoint, None if manifest.answer_schema is ABSENT else manifest.answer_schema])
    return sha256(settings + content_hash(environment, without=[AUDIT_FILE, MANIFEST])).hexdigest()[:16]


def is_outdated(plan: Plan, environment: Path) -> bool:
    """Return True if the environment has changed since the plan was made."""
    if plan.files_fingerprint and plan.files_fingerprint != files_fingerprint_of(environment):
        return True
    return plan.fingerprint != fingerprint_of(environment, plan.tasks)


def plan_ids(project: Project) -> list[str]:
    """Return the ids of the project's sweeps, newest first."""
    return [file.stem for file in reversed(entries(project.evals, ".json"))]


def read_plans(project: Project) -> list[Plan]:
    """Return the plans that can be read, newest first."""
    plans = []
    for eval_id in plan_ids(project):
        with suppress(SiloError):
            plans.append(_read(project, eval_id))
    return plans


def find_sweeps(project: Project, name: str) -> list[str]:
    """Return the ids that `name` stands for: the newest with that label, "latest", or all that contain it."""
    known = plan_ids(project)
    if name == "latest" or name in known:
        return [name] if name in known else known[:1]
    labelled = [plan.eval_id for plan in read_plans(project) if plan.label == name]
    return labelled[:1] or [eval_id for eval_id in known if name and name in eval_id]


def read_plan(project: Project, name: str) -> Plan:
    """Read a plan. `name` is "latest", a label, an id, or a part of an id that matches only one sweep."""
    known, matches = plan_ids(project), find_sweeps(project, name)
    if len(matches) != 1:
        raise SiloError("eval_not_found", f'"{name}" does not match exactly one sweep.{did_you_mean(name, known)}')
    return _read(project, matches[0])


def _read(project: Project, eval_id: str) -> Plan:
    plan = read_as(_file(project, eval_id), Plan, "eval_corrupt", "Restore the file, or start a new sweep.")
    renames = read_renames(project.environments / plan.environment)
    return replace(plan, tasks=list(dict.fromkeys(map(renames.task, plan.tasks))))


def write_plan(project: Project, plan: Plan) -> None:
    project.evals.mkdir(exist_ok=True)
    write_atomically(_file(project, plan.eval_id), redact_json(pretty(plan)))


@contextmanager
def lock_plan(project: Project, plan: Plan) -> Iterator[None]:
    """Lock a sweep, so that two processes cannot both run its remaining rollouts. Raise if it is already locked."""
    with _file(project, plan.eval_id).open("rb") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SiloError("eval_in_progress", f"{plan.eval_id} is being run by another process.") from None
        yield


def _file(project: Project, eval_id: str) -> Path:
    return project.evals / f"{eval_id}.json"
