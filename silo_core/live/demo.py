"""A scratch project with real runs in it."""

import tempfile
from pathlib import Path

from silo_core.api.silo import Silo
from silo_core.project.layout import Project

# Oldest first. The workbench opens on the last, which fails in a way worth stepping through.
_RUNS = {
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
        environment = Silo(project).environments.create(template, template)
        for task, agent in runs:
            environment.run(task, agent)
    return project
