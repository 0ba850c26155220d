"""An attempt that is not stored as a run: a manual attempt, a case, or an attempt made by the audit."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from silo_core.authoring.answer_schema import AnswerSchema, find_answer_schema
from silo_core.jsondata.values import Json
from silo_core.project.cases import Expectation
from silo_core.project.scripts import Entry, Said, Script, ScriptedCall, UserLeaves
from silo_core.project.tasks import Task, read_task
from silo_core.runner.cases import CaseResult, add_case
from silo_core.runner.launching import store_script
from silo_core.scoring.grade import Verdict
from silo_core.store.events import Config
from silo_core.store.formats import Parent
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.text import count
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
    original: Script = field(default_factory=Script)
    """The whole of the attempt that it was forked from."""
    previous: Recording | None = None
    """The recording from the last time the script ran, to detect calls that now behave differently."""
    expected_verdict: Verdict | None = None
    """The verdict that the audit expects."""
    note: str = ""
    """The message of the audit's finding."""
    players: Config = field(default_factory=Config)
    """Its `user` and `user_model` say who replies to a manual attempt."""
    tools: list[ToolInfo] | None = None
    """The tools that the task allows its agent, once a manual attempt has started."""

    @property
    def playing(self) -> bool:
        """Whether this is a manual attempt."""
        return self.label == BY_HAND

    @property
    def has_own_moves(self) -> bool:
        """Whether discarding it would lose a call or a message."""
        return list(self.script.timeline) != list(self.original.timeline[: len(self.script.timeline)])

    @property
    def awaits_user(self) -> bool:
        """Whether the agent's last message has no reply yet."""
        return self.task.simulated_user is not None and self.script.open_turn is not None

    @property
    def user_has_left(self) -> bool:
        return UserLeaves() in self.script.timeline

    @property
    def heard(self) -> str:
        """The user's latest message."""
        said = (one.text for one in reversed(self.script.messages) if one.role == "user" and self.task.simulated_user)
        return next(said, self.task.instruction)

    @property
    def silence(self) -> str:
        """Why the agent cannot speak now, or "" if it can."""
        if (user := self.task.simulated_user) is None:
            return f"{self.task.id} has no user."
        if self.user_has_left:
            return "The user has left."
        if sum(message.role == "assistant" for message in self.script.messages) >= user.max_turns:
            return f"The task allows {count(user.max_turns, 'turn')}."
        return ""

    @property
    def history(self) -> Script:
        """What an agent that takes over goes on from. With no user, that leaves out remarks after the last call."""
        timeline = list(self.script.timeline)
        while not self.task.simulated_user and timeline and _is_agents_message(timeline[-1]):
            timeline.pop()
        return Script(timeline)

    @property
    def next_call(self) -> ScriptedCall | None:
        """The call to suggest: the original's next call or, past its end, the last call if it failed."""
        made = len(self.script.calls)
        refused = made and self.previous and len(self.previous.steps) >= made and self.previous.steps[made - 1].is_error
        calls = self.original.calls[made:] or (self.script.calls[-1:] if refused else [])
        return next((call for call in calls if call.actor == "agent"), None)

    @property
    def world(self) -> Json:
        """The world after the last call that has been run."""
        known = self.previous if self.previous and self.previous.initial else None
        return known.world(min(len(self.script.calls), len(known.steps))) if known else {}

    @property
    def answer_schema(self) -> AnswerSchema | None:
        """Today's schema for the task's answer. Raises SiloError if it is invalid."""
        return find_answer_schema(self.environment, read_task(self.environment, self.task.id))

    def add(self, *entries: Entry) -> None:
        self.script = replace(self.script, timeline=[*self.script.timeline, *entries])

    def store(self, answer: Json) -> Run:
        """Run the script with this answer and store it as a run. Blocks until done."""
        with Pool(self.environment) as pool:
            script = replace(self.script, output=answer)
            return store_script(pool, self.task.id, script, self.label, self.parent, self.players)

    def undo(self) -> bool:
        """Take back the agent's last call, or its last message and the user's turn. Return False if there is none."""
        moves = [
            index
            for index, entry in enumerate(self.script.timeline)
            if (isinstance(entry, ScriptedCall) and entry.actor == "agent")
            or (self.task.simulated_user and _is_agents_message(entry))
        ]
        if not moves:
            return False
        self.script = Script(self.script.timeline[: moves[-1]])
        calls = self.script.calls
        if self.parent and self.parent.step > len(calls):
            self.parent = replace(self.parent, step=len(calls))
        return True


def _is_agents_message(entry: Entry) -> bool:
    return isinstance(entry, Said) and entry.role == "assistant"


def keep_as_case(
    environment: Path, name: str, task_id: str, script: Script, expect: Expectation, note: str
) -> CaseResult:
    """Write the script as a case, and block until done. Uses its own pool, since the write reloads the environment."""
    with Pool(environment) as pool:
        return add_case(pool, name, task_id, script, expect, note)
