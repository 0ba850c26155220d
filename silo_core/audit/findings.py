"""What an audit reports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from silo_core.errors import Level
from silo_core.project.scripts import Script
from silo_core.scoring.grade import Grade, Verdict
from silo_core.store.recording import Recording

FindingKind = Literal[
    "idle_passes",
    "reference_fails",
    "verifier_crashes",
    "nondeterministic",
    "wrong_answer_passes",
    "partial_passes",
    "wrong_value_passes",
    "collateral_passes",
    "too_strict",
    "check_never_fails",
    "no_reference",
]

LEVELS: dict[FindingKind, Level] = {
    "idle_passes": "error",
    "reference_fails": "error",
    "verifier_crashes": "error",
    "nondeterministic": "error",
    "wrong_answer_passes": "error",
    "partial_passes": "warning",
    "wrong_value_passes": "warning",
    "collateral_passes": "warning",
    "too_strict": "warning",
    "no_reference": "warning",
    "check_never_fails": "info",
}

_LINES_PER_KIND = 3


class Progress(NamedTuple):
    task_id: str
    attempts: int


@dataclass(frozen=True)
class FindingKey:
    """What an acceptance goes by. It holds no value and no step, so that it outlives edits."""

    kind: FindingKind
    tool: str | None = None
    argument: str | None = None

    def __str__(self) -> str:
        return ".".join(filter(None, [self.tool, self.argument]))


@dataclass(frozen=True)
class Attempt:
    """A script that was followed, and what it ought to get. One that came out as its reference did ought nothing."""

    title: str
    script: Script
    expected_verdict: Verdict | None
    grade: Grade
    recording: Recording

    @property
    def is_misgraded(self) -> bool:
        return self.grade.verdict == "error" or self.expected_verdict not in (None, self.grade.verdict)


@dataclass(frozen=True)
class Finding:
    task_id: str
    keys: list[FindingKey]
    """More than one where like findings are grouped."""
    message: str
    attempt: Attempt | None = None
    run_id: str | None = None
    reason: str | None = None
    """Why the author accepts it."""

    @property
    def kind(self) -> FindingKind:
        return self.keys[0].kind

    @property
    def level(self) -> Level:
        return LEVELS[self.kind]


@dataclass
class TaskAudit:
    task_id: str
    idle_reward: float | None = None
    findings: list[Finding] = field(default_factory=list)
    accepted: list[Finding] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AuditReport:
    environment: str
    tasks: list[TaskAudit]
    strict: bool = False

    @property
    def findings(self) -> list[Finding]:
        """Those that have not been accepted."""
        return [finding for task in self.tasks for finding in task.findings]

    @property
    def ok(self) -> bool:
        failing = ("error", "warning") if self.strict else ("error",)
        return not any(finding.level in failing for finding in self.findings)


def grouped(findings: list[Finding]) -> Iterator[Finding]:
    """Most serious first. Many of one kind become one: an example, and where else it holds."""
    order = list(LEVELS)
    for _, like in groupby(sorted(findings, key=lambda one: order.index(one.kind)), key=lambda one: one.kind):
        first, *others = like
        if len(others) < _LINES_PER_KIND:
            yield from (first, *others)
            continue
        keys = [key for other in others for key in other.keys]
        named = ", ".join(map(str, keys[:5])) + (f" and {len(keys) - 5} more" if len(keys) > 5 else "")
        message = f"{first.message.removesuffix('.')}; likewise for {named}."
        yield Finding(first.task_id, [*first.keys, *keys], message, first.attempt)
