"""A task's `simulatedUser`."""

from typing import Annotated

from msgspec import Meta, Struct

from silo_core.project.scripts import ScriptedCall


class UserRule(Struct, frozen=True, omit_defaults=True):
    """One possible turn of a scripted user. `when` is a regular expression, searched for in what the agent said."""

    when: str = ""
    say: str = ""
    calls: list[ScriptedCall] = []
    leave: bool = False
    repeat: bool = False


class SimulatedUser(Struct, frozen=True, rename="camel", omit_defaults=True):
    """Who the agent talks to. A model or a function plays `goal` and `persona`; or else `script` replies."""

    goal: str = ""
    persona: str = ""
    max_turns: Annotated[int, Meta(ge=0)] = 30
    script: list[UserRule] | None = None
