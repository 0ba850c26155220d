"""Validating an environment: all at once, or one stage at a time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from silo_core.errors import Problem, SiloError
from silo_core.project.datasets import dataset_files
from silo_core.project.orphans import find_orphans
from silo_core.project.tasks import read_tasks
from silo_core.settings import stall_seconds
from silo_core.validation.answer_schemas import check_answer_schemas
from silo_core.validation.definitions import check_definitions
from silo_core.validation.determinism import check_determinism
from silo_core.validation.files import check_case_folders, check_data, check_judge, check_manifest, check_tasks
from silo_core.validation.grouping import grouped_by_message
from silo_core.validation.renames import check_renames
from silo_core.validation.report import Counts, Report
from silo_core.validation.sources import read_sources, table_keys
from silo_core.validation.starts import OnProgress, check_starts
from silo_core.validation.typecheck import typecheck
from silo_core.workers.jobs import (
    InspectExports,
    InspectInvariants,
    InspectTables,
    InspectTools,
    InspectVerifiers,
    InspectWorld,
    Load,
    LocateState,
    Registered,
    SourceLine,
)
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost

__all__ = ["check_determinism", "check_environment", "check_starts", "validate_environment"]

# With more tasks than this, mypy runs before any worker does, so that their memory does not add up.
_MANY_TASKS = 200


def validate_environment(path: Path, on_progress: OnProgress | None = None) -> Report:
    """Run every stage. Raises SiloError for a TypeScript environment."""
    check_manifest(path)  # Refuses TypeScript before any process starts.
    cancel = threading.Event()
    with ThreadPoolExecutor() as threads, Pool(path) as pool:
        try:
            types = threads.submit(typecheck, path, cancel)
            if len(read_tasks(path).tasks) > _MANY_TASKS:
                types.result()
            determinism = threads.submit(check_determinism, path, cancel)
            report = check_environment(pool).including(determinism.result())
            return report.including([*check_starts(pool, report.findings, on_progress), *types.result()])
        finally:
            cancel.set()


def check_environment(pool: Pool) -> Report:
    """Run the quick stage: files, loading, registries and the base world. Raises SiloError for TypeScript."""
    path = pool.environment
    stall_seconds()  # A bad setting is no fault of the environment, so it must not become a finding.
    findings = check_manifest(path) + check_judge(path)
    sources, tasks = read_sources(path), read_tasks(path)
    findings += check_data(path, table_keys(sources)) + grouped_by_message(check_tasks(path, tasks))
    findings += check_answer_schemas(path, tasks) + check_case_folders(path)
    tools, verifiers = _check_code(pool, findings)
    findings += check_definitions(path, sources, tools, verifiers)
    arguments = (tools.arguments or None) if tools else None
    findings += check_renames(path, tasks, arguments) + find_orphans(path, arguments)
    counts = Counts(
        data=len(dataset_files(path / "data")),
        tasks=len(tasks.tasks),
        tools=len(tools.names) if tools else 0,
        verifiers=len(verifiers.names) if verifiers else 0,
    )
    return Report.of(path.name, counts, findings)


def _check_code(pool: Pool, findings: list[Problem]) -> tuple[Registered | None, Registered | None]:
    """Run the checks that need user code. Each is a job of its own, so one that loops or crashes hides no other."""
    try:
        pool.run(Load(), "Loading the environment")
        verifiers = pool.run(InspectVerifiers(), "Listing the verifiers")
        state_place = pool.run(LocateState(), "Loading the environment")
        findings += pool.run(InspectExports(), "Loading the environment")
    except SiloError as error:
        findings.append(error.problem)
        return None, None
    findings += verifiers.problems

    has_world = False
    try:
        findings += pool.run(InspectWorld(), "create_state")
        has_world = True
    except SiloError as error:
        findings.append(_placed(error.problem, state_place))
        if not isinstance(error, WorkerLost):
            with suppress(WorkerLost):
                findings += pool.run(InspectTables(), "create_state")

    try:
        findings += pool.run(InspectInvariants(), "An invariant") if has_world else []
    except SiloError as error:
        findings.append(error.problem)

    tools = None
    try:
        tools = pool.run(InspectTools(has_world), "bind_tools")
        findings += tools.problems
    except SiloError as error:
        if has_world:  # Otherwise the missing world is the likely cause.
            findings.append(error.problem)
    return tools, verifiers


def _placed(problem: Problem, place: SourceLine) -> Problem:
    return problem if problem.file else replace(problem, file=place[0], line=place[1])
