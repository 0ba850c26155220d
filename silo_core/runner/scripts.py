"""Following a script in today's environment, without storing anything."""

from typing import TYPE_CHECKING

from silo_core.jsondata.values import Json
from silo_core.project.scripts import Script, ScriptedCall, ScriptedMessage
from silo_core.scoring.grade import Grade
from silo_core.store.events import ToolReturn, VerifierResult, is_speech
from silo_core.store.recording import Recording
from silo_core.workers.jobs import Job
from silo_core.workers.pool import Pool

if TYPE_CHECKING:
    from silo_core.in_worker.main import Site


def script_of(recording: Recording, upto: int | None = None) -> Script:
    """The recording's calls and answer, or with `upto`, its first calls and no answer."""
    calls = [ScriptedCall(step.tool, step.input) for step in recording.steps[:upto]]
    messages, made = [], 0
    for event in recording.events:
        made += isinstance(event, ToolReturn)
        if is_speech(event) and made <= len(calls):
            messages.append(ScriptedMessage(event.role, event.text, made))
    return Script(calls, recording.output if upto is None else None, messages)


def perform_script(site: "Site", task_id: str, script: Script, *, finish: bool = True) -> Recording:
    """In a worker. With `finish`, the recording ends with the script's answer and holds its grade."""
    from silo_core.episode.driver import follow
    from silo_core.episode.episode import Episode

    environment = site.environment
    episode = Episode(environment, environment.tasks.get(task_id))

    def call_tool(name: str, arguments: Json) -> None:
        if len(episode.recording.steps) % 50 == 49:
            site.allow()  # A long script is not a stuck one.
        episode.call_tool(name, arguments)

    with site.printing.to(episode.log):
        follow(script, episode, call_tool)
    recording = episode.recording
    if finish:
        episode.end(script.output)
        grade = site.printing.into(episode.grade)
        recording.add(VerifierResult.of(recording.stamp(), episode.task.verifier_id, grade))
    return recording


class _Attempt(Job[Recording]):
    task_id: str
    script: Script
    finish: bool

    def perform(self, site: "Site") -> Recording:
        return perform_script(site, self.task_id, self.script, finish=self.finish)


def attempt(pool: Pool, task_id: str, script: Script, *, finish: bool = True) -> Recording:
    return pool.run(_Attempt(task_id, script, finish), "A call or its verifier")


def grade_of(recording: Recording) -> Grade:
    """Of a finished attempt."""
    assert recording.grade is not None
    return recording.grade
