"""Deleting runs."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from silo_core.errors import SiloError
from silo_core.project.layout import Project, entries
from silo_core.store.index import list_runs
from silo_core.store.run_locks import is_locked


def prunable(project: Project, keep: int) -> list[str]:
    """Return the ids of all but the newest `keep` runs. Running, unreadable and TypeScript runs are never included.

    A run and its saved replays count as one, of the run's age.
    """
    if keep < 0:
        raise SiloError("invalid_limit", "The number of runs to keep must be 0 or more.")
    runs = [run for run in list_runs(project) if run.status != "running" and run.fingerprints]
    kept = set(sorted({run.original_id for run in runs}, reverse=True)[:keep])
    return [run.run_id for run in runs if run.original_id not in kept]


def delete_runs(project: Project, run_ids: Iterable[str]) -> None:
    """Delete runs, and then the cached initial worlds that no run links to. Raise SiloError for a running one."""
    try:
        for run_id in run_ids:
            if is_locked(folder := project.runs / run_id):
                raise SiloError("run_in_progress", f"The run {run_id} is in progress. Stop it first.")
            delete_folder(folder)
    except OSError as error:
        raise SiloError.from_os(error) from None
    for world in entries(project.cache / "worlds", ".json"):
        with suppress(OSError):
            if os.stat(world).st_nlink == 1:
                world.unlink()


def delete_folder(folder: Path) -> None:
    """Delete a run's folder. It is hidden first, so that no reader sees part of a run, even after a kill."""
    hidden = folder.with_name(f".deleted-{folder.name}.{os.urandom(4).hex()}")
    with suppress(FileNotFoundError):
        folder.rename(hidden)
        hidden.unlink() if hidden.is_symlink() else shutil.rmtree(hidden)
