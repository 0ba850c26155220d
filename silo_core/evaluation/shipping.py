"""Pack an environment and its agents for a cluster worker, and run rollouts from the package there."""

import os
import shutil
import tempfile
import threading
from itertools import count
from pathlib import Path
from typing import NamedTuple

from silo_core.errors import Problem, SiloError
from silo_core.project.agents import AgentFile, AgentSource, UserSource
from silo_core.project.layout import entries, files_below, project_of
from silo_core.project.tasks import Task
from silo_core.runner.launching import Launcher
from silo_core.store.events import Config
from silo_core.store.formats import RunInfo
from silo_core.store.recording import Recording
from silo_core.version import __version__
from silo_core.workers.pool import Pool

_AGENT_FILE_SUFFIXES = (".py", ".md", ".txt")


class Shipment(NamedTuple):
    """The files that a worker needs for a sweep. Paths are relative to the folder that holds `.silo`."""

    id: str
    version: str
    environment: str
    files: dict[str, bytes]
    agents: dict[str, AgentSource]
    user: UserSource


def pack(shipment_id: str, environment: Path, agents: dict[str, AgentSource], user: UserSource) -> Shipment:
    """Collect the environment's files, and the source files and packages next to each agent's and user's file."""
    root = project_of(environment).root
    files = {str(file.relative_to(root)): file.read_bytes() for file in files_below(environment)}
    numbers = count()

    def packed(source: AgentFile) -> AgentFile:
        file = Path(os.path.abspath(source.file))
        destination = file.parent.relative_to(root) if file.is_relative_to(root) else Path(f"agent-{next(numbers)}")
        packages = [folder for folder in entries(file.parent) if (folder / "__init__.py").is_file()]
        for sibling in [*entries(file.parent), *(inner for folder in packages for inner in files_below(folder))]:
            if sibling.suffix in _AGENT_FILE_SUFFIXES and sibling.is_file():
                files[str(destination / sibling.relative_to(file.parent))] = sibling.read_bytes()
        return AgentFile(str(destination / file.name), source.function)

    agents = {name: packed(agent) if isinstance(agent, AgentFile) else agent for name, agent in agents.items()}
    user = packed(user) if isinstance(user, AgentFile) else user
    return Shipment(shipment_id, __version__, str(environment.relative_to(root)), files, agents, user)


_unpacked: dict[str, tuple[Path, Pool]] = {}
_unpack_lock = threading.Lock()


def roll_out(shipment: Shipment, task: Task, config: Config, trial: int) -> tuple[RunInfo, Recording] | Problem:
    """Run one rollout on a cluster worker, and return it or its error. Stores nothing, so it is safe to retry."""
    try:
        if shipment.version != __version__:
            raise SiloError("version_mismatch", f"A worker has Silo {__version__}. Install {shipment.version} there.")
        root, pool = _unpack(shipment)
        agent, user = shipment.agents[config.agent_path], shipment.user
        if isinstance(agent, AgentFile):
            agent = AgentFile(str(root / agent.file), agent.function)
        if isinstance(user, AgentFile):
            user = AgentFile(str(root / user.file), user.function)
        run = Launcher(pool, user=user, judge=False).launch(task, agent, config, trial)
    except SiloError as error:
        return error.problem
    recording = run.recording
    shutil.rmtree(run.path, ignore_errors=True)
    return run.info, recording


def discard(shipment_id: str) -> None:
    """Stop a shipment's worker processes and delete its unpacked files."""
    with _unpack_lock:
        if found := _unpacked.pop(shipment_id, None):
            root, pool = found
            pool.close()
            shutil.rmtree(root, ignore_errors=True)


def _unpack(shipment: Shipment) -> tuple[Path, Pool]:
    with _unpack_lock:
        if shipment.id not in _unpacked:
            root = Path(tempfile.mkdtemp(prefix="silo-")).resolve()
            for name, content in shipment.files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
            _unpacked[shipment.id] = root, Pool(root / shipment.environment)
        return _unpacked[shipment.id]
