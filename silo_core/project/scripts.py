"""Scripts: a fixed timeline and a fixed answer. Cases, replays, forks and audit attempts all use them."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, Literal, TypeAlias

from msgspec import Struct, field
from msgspec.structs import force_setattr, replace

from silo_core.jsondata.values import Json

Actor = Literal["agent", "user"]
Reason = Literal[
    "completed",
    "max_tool_calls",
    "max_turns",
    "timeout",
    "agent_error",
    "provider_error",
    "user_error",
    "crashed",
    "interrupted",
]
"""Why a run ended."""


def intern_actor(struct: Any) -> None:
    """Keep `"actor": "agent"` out of the JSON. msgspec omits a default only by identity, which pickling loses."""
    force_setattr(struct, "actor", sys.intern(struct.actor))


class ScriptedCall(Struct, frozen=True, omit_defaults=True):
    tool: str
    input: Json = field(default_factory=lambda: {})  # noqa: PIE807  (With `dict`, an empty input would not be written.)
    actor: Actor = "agent"

    def __post_init__(self) -> None:
        intern_actor(self)


class Said(Struct, frozen=True):
    role: str
    text: str
    is_delivered: bool = True
    """False for an agent's narration, which a task's user does not get."""


class UserLeaves(Struct, frozen=True):
    """The point at which the user left the conversation."""


class RefusedAnswer(Struct, frozen=True):
    """A call of `submit_answer` that was refused, and why. It is not a step, and no verifier sees it."""

    input: Json
    message: str


Entry: TypeAlias = ScriptedCall | Said | UserLeaves | RefusedAnswer


class ScriptedMessage(Struct, frozen=True):
    """A message as a case file holds it: apart from the calls, and placed after the first `after` of them."""

    role: str
    text: str
    after: int = 0


class Script(Struct, frozen=True):
    timeline: Sequence[Entry] = []
    output: Json = None
    termination_reason: Reason = "completed"
    """How the attempt ends once its timeline is played."""
    results: list[str | None] = []
    """For an imported conversation, the recorded result of each call."""

    @property
    def calls(self) -> list[ScriptedCall]:
        """Both actors' calls. Step N is `calls[N - 1]`."""
        return [entry for entry in self.timeline if isinstance(entry, ScriptedCall)]

    @property
    def messages(self) -> list[ScriptedMessage]:
        messages, made = [], 0
        for entry in self.timeline:
            made += isinstance(entry, ScriptedCall)
            if isinstance(entry, Said):
                messages.append(ScriptedMessage(entry.role, entry.text, made))
        return messages

    @property
    def open_turn(self) -> list[ScriptedCall] | None:
        """If it ends before the user has replied to the agent, the calls that the user has made since. Else None."""
        for made, entry in enumerate(reversed(self.timeline)):
            if not (isinstance(entry, ScriptedCall) and entry.actor == "user"):
                is_open = isinstance(entry, Said) and entry.role == "assistant" and entry.is_delivered
                return self.calls[len(self.calls) - made :] if is_open else None
        return None

    def with_steps(self, replacements: Mapping[int, Sequence[Entry]]) -> "Script":
        """Return a script in which each given step is replaced by any number of calls. Messages keep their places."""
        timeline, numbers = list[Entry](), count(1)
        for entry in self.timeline:
            timeline += replacements.get(next(numbers), [entry]) if isinstance(entry, ScriptedCall) else [entry]
        return replace(self, timeline=timeline)

    def with_added(self, calls: Sequence[Entry], after: int) -> "Script":
        """Return a script with these calls added right after step `after`. If there is no step, they go last."""
        if not (own := self.calls):
            return replace(self, timeline=[*self.timeline, *calls])
        return self.with_steps({after: [own[after - 1], *calls]})

    def up_to(self, step: int) -> "Script":
        """Return all that comes before step `step + 1`, with no answer."""
        positions = [index for index, entry in enumerate(self.timeline) if isinstance(entry, ScriptedCall)]
        return Script(list(self.timeline[: positions[step] if step < len(positions) else None]))


def timeline_of(calls: Sequence[ScriptedCall], messages: Iterable[ScriptedMessage]) -> list[Entry]:
    """Merge calls and messages into one timeline."""
    placed: list[tuple[float, Entry]] = [(number - 0.5, call) for number, call in enumerate(calls, 1)]
    placed += [(message.after, Said(message.role, message.text)) for message in messages]
    return [entry for _, entry in sorted(placed, key=lambda pair: pair[0])]
