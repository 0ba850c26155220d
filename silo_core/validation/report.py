"""What validation found."""

from collections.abc import Iterable

from msgspec import Struct, structs

from silo_core.errors import Problem, project_path
from silo_core.jsondata.values import Json

_LEVELS = ("error", "warning", "info")


class Counts(Struct, frozen=True):
    """Data files, readable tasks, and the tools and verifiers that are registered."""

    data: int = 0
    tasks: int = 0
    tools: int = 0
    verifiers: int = 0

    def __str__(self) -> str:
        return " ".join(f"{name}={number}" for name, number in structs.asdict(self).items())


class Report(Struct, frozen=True):
    """`ok` means that no finding is an error."""

    environment: str
    ok: bool
    counts: Counts
    findings: list[Problem]

    @classmethod
    def of(cls, environment: str, counts: Counts, findings: Iterable[Problem]) -> "Report":
        ordered = in_order(findings)
        return cls(environment, all(finding.level != "error" for finding in ordered), counts, ordered)

    def including(self, findings: Iterable[Problem]) -> "Report":
        """Return this report with the findings of another stage."""
        return Report.of(self.environment, self.counts, [*self.findings, *findings])

    def as_json(self) -> Json:
        findings = [
            {
                "level": finding.level,
                "code": finding.code,
                "message": finding.message,
                "file": finding.file and project_path(finding.file),
                "line": finding.line,
            }
            for finding in self.findings
        ]
        counts = structs.asdict(self.counts)
        return {"environment": self.environment, "ok": self.ok, "counts": counts, "findings": findings}


def in_order(findings: Iterable[Problem]) -> list[Problem]:
    """Sort findings by level and then by place, and drop duplicates."""
    unique: dict[tuple[int, str, int, str, str], Problem] = {}
    for found in findings:
        key = (_LEVELS.index(found.level), found.file or "", found.line or 0, found.code, found.message)
        unique.setdefault(key, found)
    return [unique[key] for key in sorted(unique)]
