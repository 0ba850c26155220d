"""Where a row can lead. A pane names one, and the workbench goes there."""

from dataclasses import dataclass
from typing import Literal

from silo_core.jsondata.values import Json

Kind = Literal["environment", "data", "tool", "task", "verifier", "case"]


@dataclass(frozen=True)
class ToStep:
    number: int
    tab: str | None = None


@dataclass(frozen=True)
class ToRun:
    run_id: str


@dataclass(frozen=True)
class Subject:
    """Something in the environment tree. Without a name, it is the group of them all."""

    environment: str
    kind: Kind
    name: str | None = None


@dataclass(frozen=True)
class ToValue:
    title: str
    value: Json
