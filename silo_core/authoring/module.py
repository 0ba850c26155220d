"""The three exports, as a type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from silo_core.authoring.tools import BoundTool
from silo_core.authoring.verifiers import Verifier

State = TypeVar("State")


@dataclass(frozen=True)
class EnvironmentModule(Generic[State]):
    """Build one in `index.py`, and mypy proves that the three exports agree on State. Nothing reads it at run time."""

    create_state: Callable[[], State]
    bind_tools: Callable[[State], Sequence[BoundTool]]
    verifiers: Sequence[Verifier[State]]
