"""Run a whole audit and return its report."""

from collections.abc import Callable, Sequence
from pathlib import Path

from silo_core.audit.auditor import Auditor
from silo_core.audit.evidence import store_evidence
from silo_core.audit.findings import LEVELS, TOOL_KINDS, AuditReport, Progress, TaskAudit, grouped, never_failing
from silo_core.audit.settings import read_settings, unmatched_notes
from silo_core.errors import SiloError
from silo_core.project.manifest import require_python
from silo_core.project.orphans import find_orphans
from silo_core.project.tasks import read_tasks


def audit_environment(
    environment: Path,
    task_ids: Sequence[str] = (),
    *,
    strict: bool = False,
    from_runs: bool = False,
    walk: bool = False,
    workers: int | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> AuditReport:
    """Audit the given tasks, or all of them, and store each finding's attempt as a run."""
    require_python(environment)
    tasks = read_tasks(environment).choose(task_ids)
    with Auditor(environment, from_runs=from_runs, walk=walk, workers=workers, on_progress=on_progress) as auditor:
        audits = list(auditor.audit(tasks))
    _drop_checks_that_fail_elsewhere(audits)
    try:
        for audit in audits:
            store_evidence(environment, audit)
    except OSError as error:
        raise SiloError.from_os(error) from None
    if audits:
        audits[0].skipped += map(str, find_orphans(environment))
    if audits and not task_ids:
        general = (one for one in read_settings(environment).accepted if one.is_general)
        sought = (one for one in general if walk or one.kind not in TOOL_KINDS)  # Only a walk may reach those.
        audits[0].skipped += unmatched_notes(sought, audits)
    return AuditReport(environment.name, audits, strict)


def _drop_checks_that_fail_elsewhere(audits: list[TaskAudit]) -> None:
    """A check of a shared verifier is shown to work if it fails in any of its tasks."""
    attempts = ((audit, attempt) for audit in audits for attempt in audit.attempts)
    failed = {(audit.verifier_id, one.label) for audit, at in attempts for one in at.grade.checks if not one.passed}
    for audit in audits:
        others = [finding for finding in audit.findings if finding.kind != "check_never_fails"]
        labels = [str(key.argument) for one in audit.findings if one.kind == "check_never_fails" for key in one.keys]
        kept = [never_failing(audit.task_id, label) for label in labels if (audit.verifier_id, label) not in failed]
        audit.findings = sorted([*others, *grouped(kept)], key=lambda finding: list(LEVELS).index(finding.kind))
