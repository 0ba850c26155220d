"""A project's stored runs, from Python."""

from silo_core.project.layout import Project
from silo_core.record.run import Run
from silo_core.runs.index import RunSummary, find_run, list_runs


class Runs:
    def __init__(self, project: Project) -> None:
        self._project = project

    def get(self, run: str) -> Run:
        """By id, by a part of the id that only one run has, or `latest`."""
        return find_run(self._project, run)

    def list(self, *, environment: str | None = None, task: str | None = None) -> list[RunSummary]:
        """Newest first."""
        self._project.require()
        runs = list_runs(self._project)
        return [run for run in runs if environment in (None, run.environment) and task in (None, run.task_id)]
