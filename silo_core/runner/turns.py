"""Asking a simulated user for one reply, to extend a script."""

import threading
from pathlib import Path

from silo_core.errors import Problem
from silo_core.project.agents import UserSource
from silo_core.project.models import sdks_of
from silo_core.project.scripts import Entry, Script
from silo_core.runner.recovery import blame_user
from silo_core.settings import user_turn_seconds
from silo_core.store.replays import script_of
from silo_core.workers.jobs import AskUser, ImportUser
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost


def ask_user(
    environment: Path, task_id: str, script: Script, user: UserSource, cancel: threading.Event
) -> tuple[list[Entry], Problem | None]:
    """Have the user finish the script's open turn. Return what it did, and why it failed, if it did."""
    with Pool(environment, preload=sdks_of([user])) as pool, pool.until(cancel).lease() as worker:
        worker.run(ImportUser(user), "Importing the user", user_turn_seconds())
        try:
            recording = worker.run(AskUser(task_id, script, user), "The run")
        except WorkerLost as error:
            return [], blame_user(error) if error.timeout_reason == "user_error" else error.problem
    return list(script_of(recording).timeline[len(script.timeline) :]), recording.end.problem if recording.end else None
