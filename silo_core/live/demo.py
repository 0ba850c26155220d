"""A scratch project with real runs in it."""

import tempfile
from pathlib import Path

from silo_core.project.agents import find_agent
from silo_core.project.layout import Project
from silo_core.project.tasks import read_tasks
from silo_core.project.templates import create_environment
from silo_core.runner.launching import Launcher
from silo_core.store.events import Config
from silo_core.workers.pool import Pool

# Oldest first. The workbench opens on the last, which fails in a way worth stepping through.
_RUNS = {
    "erp": [
        ("TASK-020", "020-cheapest-but-late.json"),
        ("TASK-020", "020-goes-end-to-end.json"),
        ("TASK-013", "013-raises-the-limit.json"),
        ("TASK-019", "clerk"),
        ("TASK-018", "018-sorts-them-all.json"),
        ("TASK-018", "clerk"),
    ],
    "crm": [
        ("TASK-013", "ticks-off-her-tasks.json"),
        ("TASK-011", "misses-the-valid-approval.json"),
        ("TASK-010", "assistant"),
        ("TASK-012", "cleans-the-pipeline.json"),
        ("TASK-012", "assistant"),
    ],
    "support": [
        ("refund-too-late-01", "refund-too-late-gives-in.json"),
        ("locked-out-01", "assistant"),
        ("second-thoughts-01", "assistant"),
        ("change-plan-01", "assistant"),
        ("change-plan-01", "hasty"),
    ],
    "helpdesk": [
        ("TASK-002", "idle"),
        ("TASK-002", "count_ageing"),
        ("TASK-001", "idle"),
        ("TASK-001", "triage"),
        ("TASK-001", "round_robin"),
    ],
}


def build_demo(folder: Path | None = None) -> Project:
    """Create the templates in an empty folder, or a new temporary one, and run their example agents."""
    project = Project((folder or Path(tempfile.mkdtemp(prefix="silo-demo-"))).resolve() / ".silo")
    for template, runs in _RUNS.items():
        environment = create_environment(project, template, template)
        tasks = read_tasks(environment)
        with Pool(environment) as pool:
            for task, agent in runs:
                Launcher(pool).launch(tasks.get(task), find_agent(environment, agent), Config(agent_path=agent))
    return project
