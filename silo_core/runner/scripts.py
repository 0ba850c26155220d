"""Following a script in today's environment, without storing anything."""

from typing import TYPE_CHECKING

from silo_core.jsondata.values import Json
from silo_core.project.scripts import Script, ScriptedCall, ScriptedMessage
from silo_core.scoring.grade import Grade
from silo_core.store.events import ToolReturn, VerifierResult, is_message
from silo_core.store.recording import Recording
from silo_core.workers.jobs import Job
from silo_core.workers.pool import Pool

if TYPE_CHECKING:
    from silo_core.in_worker.main import WorkerContext


def script_of(recording: Recording, upto: int | None = None) -> Script:
    """The recording's calls and answer, or with `upto`, its first calls and no answer."""
    calls = [ScriptedCall(step.tool, step.input) for step in recording.steps[:upto]]
    messages, made = [], 0
    for event in recording.events:
        made += isinstance(event, ToolReturn)
        if is_message(event) and made <= len(calls):
            messages.append(ScriptedMessage(event.role, event.text, made))
    return Script(calls, recording.output if upto is None else None, messages)


def perform_script(context: "WorkerContext", task_id: str, script: Script, *, finish: bool = True) -> Recording:
    """In a worker. With `finish`, the recording ends with the script's answer and holds its grade."""
    from silo_core.episode.driver import follow
    from silo_core.episode.episode import Episode

    environment = context.environment
    episode = Episode(environment, environment.tasks.get(task_id))

    def call_tool(name: str, arguments: Json) -> None:
        if len(episode.recording.steps) % 50 == 49:
            context.set_deadline()  # A long script is not a stuck one.
        episode.call_tool(name, arguments)

    with context.printing.to(episode.log):
        follow(script, episode, call_tool)
    recording = episode.recording
    if finish:
        episode.end(script.output)
        grade = context.printing.into(episode.grade)
        recording.add(VerifierResult.of(recording.stamp(), episode.task.verifier_id, grade))
    return recording


class _Attempt(Job[Recording]):
    task_id: str
    script: Script
    finish: bool

    def perform(self, context: "WorkerContext") -> Recording:
        return perform_script(context, self.task_id, self.script, finish=self.finish)


def run_script(pool: Pool, task_id: str, script: Script, *, finish: bool = True) -> Recording:
    return pool.run(_Attempt(task_id, script, finish), "A call or its verifier")


def grade_of(recording: Recording) -> Grade:
    """Of a finished attempt."""
    assert recording.grade is not None
    return recording.grade
