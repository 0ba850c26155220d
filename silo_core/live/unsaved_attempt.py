"""An attempt that is not stored as a run: a manual attempt, a case, or an attempt made by the audit."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from silo_core.jsondata.values import Json
from silo_core.project.cases import Expectation
from silo_core.project.scripts import Script, ScriptedCall
from silo_core.project.tasks import Task
from silo_core.runner.cases import CaseResult, add_case
from silo_core.runner.launching import store_script
from silo_core.scoring.grade import Verdict
from silo_core.store.formats import Parent
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.workers.jobs import ToolInfo
from silo_core.workers.pool import Pool

BY_HAND = "by hand"


@dataclass
class UnsavedAttempt:
    """A script of calls. It is run again from the start after each change, so it survives a reload."""

    environment: Path
    task: Task
    label: str = BY_HAND
    script: Script = field(default_factory=Script)
    parent: Parent | None = None
    original: list[ScriptedCall] = field(default_factory=list)
    """All the calls of the attempt that it was forked from."""
    previous: Recording | None = None
    """The recording from the last time the script ran, to detect calls that now behave differently."""
    expected_verdict: Verdict | None = None
    """The verdict that the audit expects."""
    note: str = ""
    """The message of the audit's finding."""
    tools: list[ToolInfo] | None = None
    """The tools that the task allows, once a manual attempt has started."""

    @property
    def playing(self) -> bool:
        """Whether this is a manual attempt."""
        return self.label == BY_HAND

    @property
    def has_own_calls(self) -> bool:
        return self.script.calls != self.original[: len(self.script.calls)]

    @property
    def next_call(self) -> ScriptedCall | None:
        """The call to suggest: the original's next call or, past its end, the last call if it failed."""
        made = len(self.script.calls)
        if made < len(self.original):
            return self.original[made]
        refused = made and self.previous and len(self.previous.steps) >= made and self.previous.steps[made - 1].is_error
        return self.script.calls[-1] if refused else None

    @property
    def world(self) -> Json:
        """The world after the last call that has been run."""
        known = self.previous if self.previous and self.previous.initial else None
        return known.world(min(len(self.script.calls), len(known.steps))) if known else {}

    def add(self, call: ScriptedCall) -> None:
        self.script = replace(self.script, timeline=[*self.script.timeline, call])

    def store(self, answer: str) -> Run:
        """Run the script with this answer and store it as a run. Blocks until done."""
        with Pool(self.environment) as pool:
            return store_script(pool, self.task.id, replace(self.script, output=answer), self.label, self.parent)

    def undo(self) -> None:
        self.script = self.script.up_to(max(0, len(self.script.calls) - 1))
        calls = self.script.calls
        if self.parent and self.parent.step > len(calls):
            self.parent = replace(self.parent, step=len(calls))


def keep_as_case(
    environment: Path, name: str, task_id: str, script: Script, expect: Expectation, note: str
) -> CaseResult:
    """Write the script as a case, and block until done. Uses its own pool, since the write reloads the environment."""
    with Pool(environment) as pool:
        return add_case(pool, name, task_id, script, expect, note)
