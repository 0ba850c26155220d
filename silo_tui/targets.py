"""Where a row can lead. A pane names one, and the workbench goes there."""

from dataclasses import dataclass
from typing import Literal

from silo_core.jsondata.values import Json
from silo_core.live.unsaved_attempt import UnsavedAttempt
from silo_core.store.index import RunSummary
from silo_core.views.checks import CheckKey
from silo_tui.widgets.rows import FileLine

SubjectKind = Literal["environment", "data", "tool", "task", "verifier", "case"]


@dataclass(frozen=True)
class ToStep:
    number: int
    tab: str | None = None


@dataclass(frozen=True)
class ToRun:
    run_id: str


@dataclass(frozen=True)
class TreeItem:
    """Something in the environment tree. Without a name, it is the group of them all."""

    environment: str
    kind: SubjectKind
    name: str | None = None


@dataclass(frozen=True)
class ToValue:
    title: str
    value: Json


@dataclass(frozen=True)
class ToCell:
    """The runs of one agent in a sweep: on one task, or on all."""

    eval_id: str
    agent: str
    task_id: str | None

    def holds(self, run: RunSummary) -> bool:
        is_agents = run.sweep is not None and (run.sweep.eval_id, run.agent) == (self.eval_id, self.agent)
        return is_agents and self.task_id in (None, run.task_id)


@dataclass(frozen=True)
class ToCause:
    """The step behind a check."""

    check: CheckKey


Target = ToStep | ToCause | ToRun | ToCell | ToValue | TreeItem | UnsavedAttempt | FileLine
"""Everything that `Workbench.go` can show."""
