"""The field of an exported conversation that holds what its `messages` leave out."""

from typing import Annotated

from msgspec import Meta, Struct, field

from silo_core.jsondata.values import Json

USER_SIDE = "userSide"

_Position = Annotated[int, Meta(ge=0)]


class UserCall(Struct, frozen=True, forbid_unknown_fields=True):
    after: _Position
    """How many entries of `messages` come before it."""
    tool: str
    input: Json = field(default_factory=dict)


class UserSide(Struct, rename="camel", forbid_unknown_fields=True):
    """What the agent did not see, and so must not be trained on, but what an import needs to give the same grade."""

    calls: list[UserCall] = []
    left_after: _Position | None = None
    """How many entries of `messages` come before the user left."""
    unheard: list[_Position] = []
    """The indexes in `messages` of the assistant's replies that the user never got, such as a closing answer."""
