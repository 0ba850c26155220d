"""The places that a row can lead to. A pane names one, and `Workbench.go` shows it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from silo_core.jsondata.values import Json
from silo_core.live.unsaved_attempt import UnsavedAttempt
from silo_core.store.index import RunSummary
from silo_core.views.checks import CheckKey
from silo_tui.widgets.rows import FileLine, Rows

TreeItemKind = Literal["environment", "data", "tool", "task", "verifier", "case"]


@dataclass(frozen=True)
class ToStep:
    number: int
    tab: str | None = None
    entry: int | None = None
    """The index in the trace of a message after the call, or `END`, to put the cursor there and not on the call."""


END = -1


@dataclass(frozen=True)
class ToRun:
    run_id: str


@dataclass(frozen=True)
class TreeItem:
    """A node of the environment tree. Without a name, it is the group of all items of its kind."""

    environment: str
    kind: TreeItemKind
    name: str | None = None


@dataclass(frozen=True)
class ToValue:
    title: str
    value: Json


@dataclass(frozen=True)
class ToPage:
    """Text to read in a dialog."""

    title: str
    fill: Callable[[Rows], None]


@dataclass(frozen=True)
class ToCell:
    """The runs of one agent in a sweep: on one task, or on all."""

    eval_id: str
    agent: str
    task_id: str | None
    tab = "sweep"

    def contains(self, run: RunSummary) -> bool:
        same_agent = run.sweep is not None and (run.sweep.eval_id, run.agent) == (self.eval_id, self.agent)
        return same_agent and self.task_id in (None, run.task_id) and not run.replaced_by


@dataclass(frozen=True)
class ToFailures:
    """The runs that have a cause, among those of the query or of the two compared sets."""

    cause: str
    compared: bool = False

    @property
    def tab(self) -> str:
        return "versus" if self.compared else "causes"


@dataclass(frozen=True)
class ToMovedTask:
    """The runs of a task in the two compared sets."""

    environment: str
    task_id: str
    tab = "versus"


Subset = ToCell | ToFailures | ToMovedTask
"""What the Runs pane can be narrowed to from a tab, which is its `tab`."""


@dataclass(frozen=True)
class ToStepBehind:
    """The step that made a check pass or fail."""

    check: CheckKey


@dataclass(frozen=True)
class ToDifferences:
    """The list of what a failed check found different."""

    check: CheckKey


Target = (
    ToStep | ToStepBehind | ToDifferences | ToRun | Subset | ToValue | ToPage | TreeItem | UnsavedAttempt | FileLine
)
"""Everything that `Workbench.go` can show."""
