"""An attempt that is not stored: a game played by hand, a case, or one of the audit's."""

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
from silo_core.workers.pool import Pool

BY_HAND = "by hand"


@dataclass
class UnsavedAttempt:
    """Only its script is kept. It is followed from the start after each change, which is how it survives a reload."""

    environment: Path
    task: Task
    label: str = BY_HAND
    script: Script = field(default_factory=Script)
    parent: Parent | None = None
    original: list[ScriptedCall] = field(default_factory=list)
    """All the calls of the attempt that it was forked from."""
    previous: Recording | None = None
    """What its calls did last time, to notice when they no longer do."""
    expected_verdict: Verdict | None = None
    """The verdict that the audit holds to be right, and below, what it said."""
    note: str = ""

    @property
    def playing(self) -> bool:
        return self.label == BY_HAND

    @property
    def has_own_calls(self) -> bool:
        return self.script.calls != self.original[: len(self.script.calls)]

    @property
    def next_call(self) -> ScriptedCall | None:
        """The call that the original made next. At its end, the last call if that was refused: the one to mend."""
        made = len(self.script.calls)
        if made < len(self.original):
            return self.original[made]
        refused = made and self.previous and len(self.previous.steps) >= made and self.previous.steps[made - 1].is_error
        return self.script.calls[-1] if refused else None

    @property
    def world(self) -> Json:
        """The latest that is known of its world."""
        known = self.previous if self.previous and self.previous.initial else None
        return known.world(min(len(self.script.calls), len(known.steps))) if known else {}

    def add(self, call: ScriptedCall) -> None:
        self.script = replace(self.script, calls=[*self.script.calls, call])

    def store(self, answer: str) -> Run:
        """Blocks until the run is made."""
        with Pool(self.environment) as pool:
            return store_script(pool, self.task.id, replace(self.script, output=answer), self.label, self.parent)

    def undo(self) -> None:
        calls = self.script.calls[:-1]
        self.script = Script(calls, None, [message for message in self.script.messages if message.after <= len(calls)])
        if self.parent and self.parent.step > len(calls):
            self.parent = replace(self.parent, step=len(calls))


def keep_as_case(
    environment: Path, name: str, task_id: str, script: Script, expect: Expectation, note: str
) -> CaseResult:
    """Blocks until the case is written. It has workers of its own, since writing it reloads the environment."""
    with Pool(environment) as pool:
        return add_case(pool, name, task_id, script, expect, note)
