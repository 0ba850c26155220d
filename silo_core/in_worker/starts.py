"""Handlers of the jobs about the world that a task starts in."""

from msgspec import to_builtins
from msgspec.structs import replace

from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.starting import start_task
from silo_core.errors import SiloError
from silo_core.in_worker.context import WorkerContext, handles
from silo_core.jsondata.patch import apply, diff
from silo_core.jsondata.values import ABSENT, Json, encode
from silo_core.redaction import MASK, redact_json
from silo_core.store.events import Config, RunStart
from silo_core.store.masking import masked, unmasked
from silo_core.store.recording import Recording
from silo_core.workers.jobs import FitStart, StartTask
from silo_core.world.tracking import Tracker

_REPLAY = "If State has changed since the run, replay it first."


def track_base_world(environment: LoadedEnvironment) -> Tracker:
    """Make and track a world that no task has changed."""
    return Tracker(environment.create_state(), environment.codec, environment.start_cache)


@handles(StartTask)
def record_start(job: StartTask, context: WorkerContext) -> Recording:
    environment = context.environment
    task = environment.tasks.get(job.task_id)
    start = start_task(environment, task)
    recording = Recording(start.tracker.initial)
    recording.add(RunStart(*recording.stamp(), "", environment.name, task, Config(), [], "", start.changes))
    return masked(recording)


@handles(FitStart)
def fit_start(job: FitStart, context: WorkerContext) -> list[Json]:
    environment = context.environment
    wanted = unmasked(job.recording).world(job.step)
    base = track_base_world(environment).initial.value
    patch: list[Json] = [to_builtins(replace(change, before=ABSENT)) for change in diff(base, wanted)]
    task = replace(job.task, initial_changes=patch)
    if redact_json(written := encode(task)) != written or encode(MASK)[1:-2] in written:
        raise SiloError("task_start_invalid", "The task would hold an API key. Choose a step before the key appears.")
    try:
        start = start_task(environment, task)
    except SiloError as error:
        cause = error.message.removesuffix(" Fix the patch.")
        raise SiloError(error.code, f"No task can start in this world. {cause} {_REPLAY}") from None
    if missed := diff(wanted, apply(base, start.changes)):
        where = missed[0].path + (f" and {len(missed) - 1} more" if missed[1:] else "")
        remedy = f"prepare_task runs after the patch: have it skip this task. {_REPLAY}"
        message = f"The task would start in another world, which differs at {where}."
        raise SiloError("task_start_invalid", f"{message} {remedy if environment.prepare_task else _REPLAY}")
    return patch
