"""Handlers of the jobs that play an audit's attempts, most of which differ little from an earlier one."""

from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.outside_state import ModuleState
from silo_core.episode.resuming import CannotResume, Resumer
from silo_core.in_worker.context import WorkerContext, handles
from silo_core.in_worker.running import play, run_script
from silo_core.jsondata.values import encode
from silo_core.settings import uses_shortcuts
from silo_core.store.events import Event, ToolCall, ToolReturn, VerifierResult, timestamp
from silo_core.store.masking import masked, unmasked_script
from silo_core.store.recording import Recording
from silo_core.workers.jobs import IsAsLoaded, PackedRecording, ResumeScript, RunScript


class _Memory:
    """What one worker keeps between attempts."""

    def __init__(self, environment: LoadedEnvironment) -> None:
        self.modules = ModuleState(environment.package)
        self.resumer: Resumer | None = None
        self.is_sure = uses_shortcuts()
        self.is_as_loaded = True
        self.began = timestamp()


_memory_of = cache(_Memory)


@handles(ResumeScript)
def resume_script(job: ResumeScript, context: WorkerContext) -> PackedRecording:
    memory, recording = _memory_of(context.environment), None
    if memory.is_sure and job.script.calls and not job.is_fresh:
        memory.is_sure = False  # Until the script has been played to its end.
        with suppress(CannotResume):
            recording = masked(_resume(job, context, memory))
            memory.is_sure = True
    if recording is None:
        recording = run_script(RunScript(job.task_id, job.script), context)
        if memory.is_sure and not job.script.calls:
            _allow_for_verifier(memory, context.environment)
    assert recording.initial
    initial = None if recording.initial.digest == job.known_world else recording.initial
    return PackedRecording(initial, [_packed(event, memory.began) for event in recording.events])


@handles(IsAsLoaded)
def is_as_loaded(job: IsAsLoaded, context: WorkerContext) -> bool:
    memory = _memory_of(context.environment)
    return memory.is_sure and memory.is_as_loaded and not memory.modules.may_have_changed()


def _resume(job: ResumeScript, context: WorkerContext, memory: _Memory) -> Recording:
    environment = context.environment
    if memory.modules.may_have_changed():
        raise CannotResume
    task = environment.tasks.get(job.task_id)
    memory.resumer = memory.resumer.for_task(task) if memory.resumer else Resumer(environment, task, memory.modules)
    episode = memory.resumer.episode(context.set_deadline)
    with context.printing.to(episode.log):
        play(job.script, episode, context)
    episode.end(unmasked_script(job.script).output, job.script.termination_reason)
    grade = episode.final_grade(context.printing.into)
    _allow_for_verifier(memory, environment)
    recording = episode.recording
    recording.add(VerifierResult.of(recording.stamp(), episode.task.verifier_id, grade))
    return recording


def _allow_for_verifier(memory: _Memory, environment: LoadedEnvironment) -> None:
    """Take the modules as they are now. A verifier's cache has no bearing on what tools return."""
    if memory.modules.may_have_changed():
        memory.modules, memory.is_as_loaded = ModuleState(environment.package), False
        if memory.resumer:
            memory.resumer.modules = memory.modules


def _packed(event: Event, at: str) -> Event | bytes:
    if isinstance(event, ToolReturn):
        return encode(replace(event, at=at, duration_ms=0.0))
    return encode(replace(event, at=at)) if isinstance(event, ToolCall) else event
