"""Cases and audit acceptances whose task, tool or argument no longer exists."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.files import line_in, read_json
from silo_core.jsondata.values import Json, children, lookup
from silo_core.project.bookkeeping import AUDIT_FILE
from silo_core.project.cases import case_files, read_case
from silo_core.project.renames import Renames, read_renames, stored_task, suggestion, task_entry
from silo_core.project.tasks import TaskFiles, read_tasks

Tools = Mapping[str, Collection[str]]
"""The names of each tool's arguments."""


def find_orphans(environment: Path, tools: Tools | None = None) -> list[Problem]:
    """Return a warning for each orphan. Without `tools`, only tasks are looked up. Invalid files are skipped."""
    if (tasks := read_tasks(environment)).problems:
        return []  # The task may be in a file that cannot be read, which is an error already.
    instructions: dict[str, str] = {}
    cases = list(_cases(environment, tasks, instructions))
    return [*cases, *_acceptances(environment, tasks, tools, instructions)]


def _cases(environment: Path, tasks: TaskFiles, instructions: dict[str, str]) -> Iterator[Problem]:
    """Yield the orphans, and put the instructions that they recorded for their tasks in `instructions`."""
    for file in case_files(environment):
        try:
            case = read_case(file)
            if case.task_id not in tasks.entries:
                instructions[case.task_id] = case.instruction or instructions.get(case.task_id, "")
                stored_task(tasks, case.task_id, case.instruction)
        except SiloError as error:
            if error.code == "task_not_found":
                yield Problem("case_orphaned", error.message, str(file), line_in(file, ["taskId"]), level="warning")


def _acceptances(
    environment: Path, tasks: TaskFiles, tools: Tools | None, instructions: Mapping[str, str]
) -> Iterator[Problem]:
    file, accepted, renames = environment / AUDIT_FILE, None, read_renames(environment)
    with suppress(SiloError):
        accepted = lookup(read_json(file), ["accepted"])
    for index, acceptance in children(accepted):
        if isinstance(acceptance, dict) and (missing := _missing(acceptance, renames, tasks, tools, instructions)):
            what, entry = missing
            message = f"This acceptance is for {what}, which does not exist. {suggestion(entry)}"
            yield Problem(
                "acceptance_orphaned", message, str(file), line_in(file, ["accepted", index]), None, "warning"
            )


def _missing(
    acceptance: dict[str, Json],
    renames: Renames,
    tasks: TaskFiles,
    tools: Tools | None,
    instructions: Mapping[str, str],
) -> tuple[str, Json] | None:
    """Return the missing task, tool or argument that the acceptance names, and a `renamed` entry to fix it."""
    task, tool, argument = (acceptance.get(key) for key in ("taskId", "tool", "argument"))
    if isinstance(task, str) and task != "*" and (task := renames.task(task)) not in tasks.entries:
        return f'the task "{task}"', task_entry(tasks, task, instructions.get(task))
    if tools is None or not isinstance(tool, str):
        return None
    if (tool := renames.tool(tool)) not in tools:
        return f'the tool "{tool}"', {"tools": {tool: "NEW"}}
    names_argument = isinstance(argument, str) and acceptance.get("kind") == "wrong_value_passes"
    name = renames.argument(tool, str(argument)).partition(".")[0] if names_argument else ""
    if name and name not in tools[tool] and not name.startswith("("):  # "(twice)" and the like are not arguments.
        return f'the argument "{name}" of {tool}', {"arguments": {tool: {name: "NEW"}}}
    return None
