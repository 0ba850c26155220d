"""The manifest's `renamed`: the former names of tasks, tools and arguments.

Its readers apply it, so that all other code sees today's names: `Run`, `read_case`, `import_transcripts` and the
audit's `read_settings`.
"""

import os
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from json import dumps
from pathlib import Path

from msgspec import Struct, ValidationError, convert

from silo_core.errors import SiloError
from silo_core.jsondata.values import Json, identity
from silo_core.project.layout import MANIFEST, Project
from silo_core.project.manifest import read_manifest
from silo_core.project.tasks import Task, TaskFiles, read_tasks


class Renamed(Struct, frozen=True):
    """The entries as they are written. Each maps an old name to the next one, and `arguments` does so for each tool."""

    tasks: dict[str, str] = {}
    tools: dict[str, str] = {}
    arguments: dict[str, dict[str, str]] = {}


def follow(entries: Mapping[str, str], name: str, in_use: Container[str] = ()) -> str | None:
    """Follow a chain of renames to its end, or to a name that is in use. Return None if it loops."""
    for _ in range(len(entries) + 1):
        if name not in entries or name in in_use:
            return name
        name = entries[name]
    return None


@dataclass(frozen=True)
class Renames:
    """Gives today's name for a stored one. A name whose entries loop stays as it is. False if there are no entries."""

    environment: Path
    entries: Renamed = field(default_factory=Renamed)

    def __bool__(self) -> bool:
        return bool(self.entries.tasks or self.entries.tools or self.entries.arguments)

    def task(self, task_id: str) -> str:
        """Return today's id. One that a task still has is kept, so a new task never loses its runs to an old entry."""
        if task_id not in self.entries.tasks:
            return task_id
        return follow(self.entries.tasks, task_id, read_tasks(self.environment).entries) or task_id

    def tool(self, name: str) -> str:
        return follow(self.entries.tools, name) or name

    def arguments_of(self, tool: str) -> dict[str, str]:
        """Return the entries for a tool's arguments, which may be listed under any name that the tool has had."""
        tool, listed = self.tool(tool), self.entries.arguments.items()
        return {old: new for name, names in listed if self.tool(name) == tool for old, new in names.items()}

    def argument(self, tool: str, path: str) -> str:
        """Return today's name for an argument, or for a path within one such as `lines.quantity`."""
        name, dot, rest = path.partition(".")
        return (follow(self.arguments_of(tool), name) or name) + dot + rest

    def input(self, tool: str, arguments: Json) -> Json:
        """Rename a call's arguments, unless two would get the same name."""
        if not (isinstance(arguments, dict) and (names := self.arguments_of(tool))):
            return arguments
        renamed = {follow(names, name) or name: value for name, value in arguments.items()}
        return renamed if len(renamed) == len(arguments) else arguments

    @property
    def stamp(self) -> str:
        """A text that changes when any name would be read differently, or "" if there are no entries."""
        if not self:
            return ""
        in_use = sorted(self.entries.tasks.keys() & read_tasks(self.environment).entries) if self.entries.tasks else []
        return sha256(identity([self.entries, in_use])).hexdigest()[:16]


def read_renames(environment: Path) -> Renames:
    """Return an environment's renames. A manifest that is missing or invalid, or has another shape, gives none."""
    try:
        stat = os.stat(f"{environment}/{MANIFEST}")
    except (OSError, ValueError):
        return Renames(environment)
    return _read_renames(environment, (stat.st_ctime_ns, stat.st_size, stat.st_ino))


@lru_cache(maxsize=32)
def _read_renames(environment: Path, _file_stamp: object) -> Renames:
    try:
        return Renames(environment, convert(read_manifest(environment).renamed, Renamed))
    except (SiloError, ValidationError):
        return Renames(environment)


def renames_stamp(project: Project) -> str:
    """Return a text that changes with the renames of any environment."""
    stamps = ((name, read_renames(project.environments / name).stamp) for name in project.environment_names())
    return "".join(name + stamp for name, stamp in stamps if stamp)


def suggestion(entries: Json) -> str:
    """Return the sentence that offers these entries."""
    return f'If it was renamed, add to {MANIFEST}: "renamed": {dumps(entries, ensure_ascii=False)}'


def stored_task(tasks: TaskFiles, task_id: str, instruction: str | None = None) -> Task:
    """Return today's task for a stored run or case. If it is gone, raise SiloError, and offer the `renamed` entry."""
    if task_id in tasks.entries or tasks.problems:
        return tasks.get(task_id)
    entry = task_entry(tasks, task_id, instruction)
    raise SiloError("task_not_found", f'There is no task "{task_id}" now. {suggestion(entry)}')


def task_entry(tasks: TaskFiles, old_id: str, instruction: str | None) -> Json:
    """Return the `renamed` entry for a task that is gone.

    The new id is guessed from the stored `instruction` alone, since a similar id is usually an unrelated task's.
    """
    alike = _ids_by_instruction(tasks).get(instruction, []) if instruction else []
    return {"tasks": {old_id: alike[0] if len(alike) == 1 else "NEW"}}


@lru_cache(maxsize=1)
def _ids_by_instruction(tasks: TaskFiles) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for task in tasks.tasks.values():
        ids.setdefault(task.instruction, []).append(task.id)
    return ids
