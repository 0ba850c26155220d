"""Handlers of the jobs on episodes that stay open between jobs."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from silo_core.episode.episode import Episode
from silo_core.episode.limits import LimitEnforcer, RunStopped
from silo_core.in_worker.context import WorkerContext, handles
from silo_core.in_worker.idle_worlds import IdleWorlds
from silo_core.in_worker.running import final_grade, user_for
from silo_core.project.scripts import Reason, RefusedAnswer, Said
from silo_core.store.masking import unmasked
from silo_core.store.run import Run
from silo_core.store.writer import RunWriter
from silo_core.workers.jobs import Act, CallResult, DropEpisodes, Ended, EndEpisode, OpenEpisode, ToolInfo


class _Open(NamedTuple):
    episode: Episode
    limits: LimitEnforcer
    writer: RunWriter
    files: ExitStack


_open: dict[str, _Open] = {}
_worlds = IdleWorlds()


@handles(OpenEpisode)
def open_episode(job: OpenEpisode, context: WorkerContext) -> list[ToolInfo]:
    def set_deadline(seconds: float, reason: Reason) -> None:
        if reason == "user_error":  # For all else, each job has the host's usual timeout.
            context.set_deadline(seconds, reason)

    episode = Episode(context.environment, job.task, user_for(job.user, context))
    folder, files = Path(job.folder), ExitStack()
    if job.again:
        run = Run(folder)
        episode.continue_from(unmasked(run.recording).events)
        writer = files.enter_context(episode.appending(files.enter_context(RunWriter(folder, run.info))))
    else:
        writer = files.enter_context(episode.writing(folder, job.config))
    calls_left = job.config.max_tool_calls - sum(step.actor == "agent" for step in episode.recording.steps)
    limits = LimitEnforcer(episode, replace(job.config, max_tool_calls=calls_left), set_deadline)
    _open[job.folder] = _Open(episode, limits, writer, files)
    _worlds.use(episode)
    return [ToolInfo(one.name, one.description, one.input_schema, one.read_only, None, None) for one in episode.tools]


@handles(Act)
def act(job: Act, context: WorkerContext) -> CallResult | Reason:
    episode, limits, _, _ = _open[job.folder]
    _worlds.use(episode)
    try:
        with context.printing.to(episode.log):
            if isinstance(job.action, Said):
                return CallResult(limits.say(job.action.text), False)
            if isinstance(job.action, RefusedAnswer):
                result = limits.refuse_answer(job.action)
            else:
                result = limits.call(job.action.tool, job.action.input)
    except RunStopped:
        return limits.stopped or "completed"
    return CallResult(result.output, result.is_error)


@handles(EndEpisode)
def end_episode(job: EndEpisode, context: WorkerContext) -> Ended:
    episode, _, writer, files = _open.pop(job.folder)
    _worlds.use(episode)
    _worlds.forget(episode)
    with files:
        if not episode.recording.end:  # A user that fails ends it.
            episode.end(job.output, job.reason)
        grade = final_grade(episode, context, judge=True)
        writer.finish(episode.recording, grade)
    return Ended.of(episode.recording, grade)


@handles(DropEpisodes)
def drop_episodes(job: DropEpisodes, context: WorkerContext) -> None:
    for folder in job.folders:
        if dropped := _open.pop(folder, None):
            _worlds.forget(dropped.episode)
            dropped.files.close()
