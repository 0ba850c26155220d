"""One task's audit in progress: it makes attempts, keeps count, and files what they show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from silo_core.audit.findings import Attempt, Finding, FindingKey, TaskAudit
from silo_core.audit.ids import outcome
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import as_text, identity
from silo_core.project.scripts import Script, ScriptedCall
from silo_core.runner.scripts import grade_of, run_script
from silo_core.runner.wording import brief_arguments
from silo_core.scoring.grade import Grade, Verdict
from silo_core.store.events import AgentOutput
from silo_core.store.recording import Recording, Step
from silo_core.workers.jobs import ToolInfo
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost
from silo_core.world.comparing import real_changes, same_world

_STALLS_BORNE = 2


class ProbingStopped(Exception):
    """Nothing more can be learnt about this task in reasonable time."""


def call_words(call: ScriptedCall | Step) -> str:
    return f"{call.tool} {brief_arguments(call.input, 60)}".strip()


@dataclass(frozen=True)
class Reference:
    """An attempt that passes, from which the others are derived."""

    attempt: Attempt
    bookkeeping: Paths

    @property
    def script(self) -> Script:
        return self.attempt.script

    @property
    def recording(self) -> Recording:
        return self.attempt.recording

    @cached_property
    def writes(self) -> list[Step]:
        return [step for step in self.recording.steps if real_changes(step.changes, self.bookkeeping)]

    def with_calls(self, calls: list[ScriptedCall]) -> Script:
        return Script(calls, self.script.output, self.script.messages)

    def ends_like(self, other: Attempt) -> bool:
        return as_text(other.script.output) == as_text(self.script.output) and (
            same_world(self.recording.world(), other.recording.world(), self.bookkeeping)
            or same_world(outcome(self.recording), outcome(other.recording), self.bookkeeping)
        )


class TaskAuditor:
    def __init__(
        self, pool: Pool, task_id: str, tools: list[ToolInfo], bookkeeping: Paths, on_attempt: Callable[[], None]
    ) -> None:
        self.pool = pool
        self.task_id = task_id
        self.tools = {tool.name: tool for tool in tools}
        self.bookkeeping = bookkeeping
        self.audit = TaskAudit(task_id)
        self.found: dict[FindingKey, Finding] = {}
        self._on_attempt = on_attempt
        self._made: dict[bytes, Attempt | None] = {}
        self._filed: set[bytes] = set()
        self._stalls = 0

    def make(self, title: str, script: Script) -> Attempt | None:
        """Follow a script and grade it. None if a tool never came back. A crash of the verifier is filed at once."""
        if (key := identity(script)) not in self._made:
            self._on_attempt()
            made = self._made[key] = self._follow(title, script)
            if made and (problem := made.grade.problem):
                self.file(made, None)
                message = f"The verifier cannot grade the attempt “{title}”: {problem}"
                self.report(FindingKey("verifier_crashes"), message.removesuffix(".") + ".", made)
            if self._stalls == _STALLS_BORNE:
                raise ProbingStopped("Probing stopped early, because a tool or the verifier keeps stalling.")
        known = self._made[key]
        return replace(known, title=title) if known else None

    def file(self, made: Attempt, expected_verdict: Verdict | None) -> Attempt:
        """Put an attempt in the grid."""
        made = replace(made, expected_verdict=expected_verdict)
        if (key := identity(made.script)) not in self._filed:
            self._filed.add(key)
            self.audit.attempts.append(made)
        return made

    def expect_failure(self, reference: Reference, made: Attempt | None, key: FindingKey, message: str) -> None:
        """Of an attempt that is wrong, unless it comes to the same as its reference."""
        if made and not reference.ends_like(made) and (made := self.file(made, "fail")).grade.passed:
            self.report(key, message, made)

    def report(self, key: FindingKey, message: str, made: Attempt | None = None) -> None:
        self.found.setdefault(key, Finding(self.task_id, [key], message, made))

    def skip(self, note: str) -> None:
        if note not in self.audit.skipped:
            self.audit.skipped.append(note)

    def _follow(self, title: str, script: Script) -> Attempt | None:
        try:
            recording = run_script(self.pool, self.task_id, script)
            return Attempt(title, script, None, grade_of(recording), recording)
        except WorkerLost as error:
            problem = error.problem
            self._stalls += error.stalled
        try:  # Without the verifier, to learn whose fault it was.
            recording = run_script(self.pool, self.task_id, script, finish=False)
        except WorkerLost:
            self.skip(f"The attempt “{title}” could not be made: {problem}")
            return None
        recording.add(AgentOutput(*recording.stamp(), script.output))
        recording.add(recording.ending("completed", 0, None))
        return Attempt(title, script, None, Grade(problem=problem), recording)
