"""The handler of the job that replays stored runs, and may store each replay as a run."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from silo_core.episode.episode import Episode
from silo_core.episode.grading import first_grade
from silo_core.errors import SiloError
from silo_core.in_worker.context import WorkerContext, handles
from silo_core.in_worker.running import play
from silo_core.project.fingerprints import with_task
from silo_core.project.renames import stored_task
from silo_core.scoring.grade import Grade
from silo_core.store.failed_calls import describe_bad_call, newly_bad_calls
from silo_core.store.formats import Parent, ReplayOf
from silo_core.store.masking import masked, unmasked_script
from silo_core.store.recording import Recording
from silo_core.store.replays import first_divergence, script_of
from silo_core.store.run import Run, open_whole, original_of
from silo_core.store.run_locks import folder_lock, lock_new_run
from silo_core.store.writer import write_run
from silo_core.workers.jobs import Replayed, ReplayRuns


@handles(ReplayRuns)
def replay_runs(job: ReplayRuns, context: WorkerContext) -> Iterator[Replayed | SiloError]:
    with folder_lock(job.staging, shared=True) if job.staging else nullcontext():
        for run_id in job.run_ids:
            try:
                yield _replay(job, open_whole(job.runs / run_id), context)
            except SiloError as error:
                yield SiloError.of(error.problem)
            except OSError as error:
                raise SiloError.from_os(error) from None


def _replay(job: ReplayRuns, run: Run, context: WorkerContext) -> Replayed:
    source, environment = original_of(run), context.environment
    task = stored_task(environment.tasks, run.info.task_id, run.info.task.instruction)
    episode, end = Episode(environment, task), source.recording.end
    script = script_of(source.recording, with_refusals=True)
    with context.printing.to(episode.log):
        play(script, episode, context)
    episode.end(unmasked_script(script).output, script.termination_reason, end.problem if end else None)
    grade = context.printing.into(lambda: first_grade(environment, task, episode.recording))
    now = masked(episode.recording)
    bad = newly_bad_calls(source.recording.steps, now.steps)
    return Replayed(
        run_id=run.id,
        task_id=task.id,
        first_divergence=first_divergence(run.recording, now),
        was=run.verdict,
        now=grade.verdict,
        bad_call=describe_bad_call(bad[0]) if bad else None,
        saved_run_id=_save(job, job.staging, run, episode.recording, grade, context) if job.staging else None,
    )


def _save(job: ReplayRuns, staging: Path, run: Run, recording: Recording, grade: Grade, context: WorkerContext) -> str:
    """Write the replay out of sight and then move it in, so that a half-written one never takes its parent's place."""
    assert recording.start
    environment, task, info = context.environment, recording.start.task, run.info
    # They are the agent's, although no model was asked this time.
    recording.input_tokens, recording.output_tokens = info.input_tokens or 0, info.output_tokens or 0
    recording.user_input_tokens = info.user_input_tokens or 0
    recording.user_output_tokens = info.user_output_tokens or 0
    verifier = environment.verifier_for(task)
    info = replace(
        info,
        environment=environment.name,
        task_id=task.id,
        task=task,
        verifier_id=verifier.id,
        verifier_name=verifier.name,
        config=info.config if info.environment == environment.name else replace(info.config, sweep=UNSET),
        started_at=recording.start.at,
        duration_ms=None,
        termination_reason=None,
        tool_call_count=0,
        fingerprints=with_task(environment.fingerprints, task, bool(environment.prepare_task)),
        parent=Parent(run.id, len(run.recording.steps)),
        replay_of=ReplayOf(run.original_id, job.fingerprints.get(task.id, "")),
    )
    with lock_new_run(staging) as folder:
        write_run(folder, folder.name, info, recording, grade, environment.cache)
    folder.rename(job.runs / folder.name)
    return folder.name
