"""Handlers of the validation jobs that check an environment's exports, tools and verifiers."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from silo_core.authoring.invariants import Invariant
from silo_core.authoring.model import CamelModel
from silo_core.authoring.tools import BoundTool, json_names, unmatched_entries
from silo_core.authoring.verifiers import Verifier
from silo_core.episode.importer import import_within
from silo_core.episode.loading import LoadedEnvironment, register_tool
from silo_core.episode.tracebacks import source_of
from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.in_worker.context import WorkerContext, handles
from silo_core.jsondata.schemas import properties_of
from silo_core.jsondata.tool_rules import MOST_TOOLS, name_refusals, schema_refusals
from silo_core.project.tasks import Task, TaskFiles
from silo_core.text import count
from silo_core.workers.jobs import (
    InspectExports,
    InspectTools,
    InspectVerifiers,
    Registered,
    SourceLine,
)

_TASKS_REPORTED = 5
_NAMES_REPORTED = 20


def _modules(environment: LoadedEnvironment) -> dict[str, ModuleType]:
    """Return the environment's imported modules, by file."""
    return {
        file: module
        for name, module in list(sys.modules.items())
        if name.startswith(f"{environment.package}.") and (file := getattr(module, "__file__", None))
    }


def _registry(
    environment: LoadedEnvironment, names: list[str], members: Sequence[object], problems: list[Problem]
) -> Registered:
    modules = _modules(environment)
    ids = {id(member) for member in members}
    variables = {
        (file, name) for file, module in modules.items() for name, value in vars(module).items() if id(value) in ids
    }
    return Registered(list(dict.fromkeys(names)), variables, set(map(source_of, members)), set(modules), problems)


@handles(InspectExports)
def inspect_exports(job: InspectExports, context: WorkerContext) -> list[Problem]:
    environment = context.environment
    file = environment.entrypoint
    module = import_within(environment.package, file.relative_to(environment.path))
    problems = []
    if (exported := getattr(module, "prepare_task", None)) is not None and not callable(exported):
        message = (
            f"prepare_task is of type {type(exported).__name__}, not a function, so it is ignored. "
            "To give each task its own start, make it: def prepare_task(state, task)"
        )
        problems.append(Problem("prepare_task_ignored", message, *_mention(file, "prepare_task"), level="info"))
    if message := _ignored_invariants(getattr(module, "invariants", None)):
        problems.append(Problem("invariants_ignored", message, *_mention(file, "invariants"), level="info"))
    defined = {id(one): one for module in _modules(environment).values() for one in vars(module).values()}
    for one in defined.values():
        if isinstance(one, Invariant) and one not in environment.invariants:
            message = f"The invariant {one.name} is never checked. List it in the invariants that index.py exports."
            problems.append(Problem("invariant_unregistered", message, *source_of(one), level="warning"))
        if isinstance(one, type) and issubclass(one, CamelModel):
            names = {name: field.serialization_alias or name for name, field in one.model_fields.items()}
            for message in _clashes("fields", names, one.__name__):
                problems.append(Problem("name_clash", message, *_class_line(one)))
    return problems


def _clashes(what: str, names: Mapping[str, str], owner: str) -> Iterator[str]:
    """Yield a message for each Python name in `names` that has the JSON name of an earlier one."""
    firsts: dict[str, str] = {}
    for name, json_name in names.items():
        if (first := firsts.setdefault(json_name, name)) != name:
            yield f'The {what} {first} and {name} of {owner} have the same JSON name, "{json_name}". Rename one.'


def _class_line(kind: type) -> SourceLine:
    try:
        return inspect.getsourcefile(kind), inspect.getsourcelines(kind)[1]
    except (OSError, TypeError):
        return None, None


def _ignored_invariants(exported: object) -> str:
    """Say what is ignored of the `invariants` export, if anything is."""
    remedy = "To have invariants checked, export a list of functions that are marked @invariant."
    if not isinstance(exported, list | tuple | None):
        return f"invariants is of type {type(exported).__name__}, not a list, so it is ignored. {remedy}"
    others = [getattr(one, "__name__", type(one).__name__) for one in exported or () if not isinstance(one, Invariant)]
    return f"Of the invariants, these are ignored: {', '.join(dict.fromkeys(others))}. {remedy}" if others else ""


def _mention(file: Path, name: str) -> SourceLine:
    """Return the first line of code in `file` that holds `name`."""
    lines = enumerate(file.read_bytes().splitlines(), 1)
    return str(file), next((number for number, text in lines if re.match(rb"[^#\"']*\b%b\b" % name.encode(), text)), 1)


@handles(InspectTools)
def inspect_tools(job: InspectTools, context: WorkerContext) -> Registered:

    environment = context.environment
    # Binding seldom looks at the world, so broken data need not hide what is wrong with the tools.
    bound = environment.bind_tools(environment.create_state() if job.has_world else None)
    admitted: dict[str, BoundTool] = {}
    problems = []
    for tool in bound:
        with suppress(Exception):  # An invalid schema is reported on its own.
            for message in _clashes("parameters", json_names(tool), tool.name):
                problems.append(Problem("name_clash", message, *source_of(tool)))
        try:
            register_tool(tool, admitted)
        except SiloError as error:
            problems.append(error.problem)
        else:
            for message in schema_refusals(tool.name, tool.input_schema):
                problems.append(Problem("tool_schema_refused", message, *source_of(tool), level="warning"))
        problems += _wording_problems(tool)
    agents, users = ([tool for tool in admitted.values() if tool.actor == actor] for actor in ("agent", "user"))
    if len(offered := max(agents, users, key=len)) > MOST_TOOLS:
        message = f"OpenAI refuses more than {MOST_TOOLS} tools, and there are {len(offered)}. Merge or remove some."
        problems.append(Problem("too_many_tools", message, *source_of(offered[MOST_TOOLS]), level="warning"))
    if users and not any(task.simulated_user for task in environment.tasks.tasks.values()):
        message = (
            f"No task has a user, so nobody can call {count(len(users), 'tool')} of the user's, such as "
            f'{users[0].name}. Give a task a "simulatedUser".'
        )
        problems.append(Problem("user_tools_unused", message, *source_of(users[0]), level="info"))
    members: list[object] = [*(tool.__wrapped__ for tool in bound), *environment.registered_tools]
    registered = _registry(environment, list(admitted), members, problems)
    if not any(problem.level == "error" for problem in problems):
        schemas = {name: tool.input_schema for name, tool in admitted.items()}
        registered.arguments.update({name: list(properties_of(schema, schema)) for name, schema in schemas.items()})
    return registered


def _wording_problems(tool: BoundTool) -> Iterator[Problem]:
    """Yield the warnings about a tool's name and docstring."""
    file, line = source_of(tool)
    for message in name_refusals(tool.name):
        yield Problem("tool_name_refused", message, file, line, level="warning")
    if not tool.description.strip():
        message = f"The tool {tool.name} has no description, so an agent cannot tell what it does. Add a docstring."
        yield Problem("tool_description_missing", message, file, line, level="warning")
    for name, entry in unmatched_entries(tool).items():
        message = f'The docstring of {tool.name} describes "{name}", which is not one of its parameters.'
        with suppress(Exception):  # An invalid schema is reported on its own.
            message += did_you_mean(name, tool.input_schema["properties"])
        message += " Rename the entry, or remove it."
        yield Problem("tool_argument_unknown", message, file, _line_of(entry, tool) or line, level="warning")


def _line_of(text: str, tool: BoundTool) -> int | None:
    """Return the number of the first line of a tool's source that holds `text`, if there is one."""
    try:
        lines, first = inspect.getsourcelines(inspect.unwrap(tool))  # type: ignore[arg-type]
    except (OSError, TypeError):
        return None
    return next((number for number, line in enumerate(lines, first) if text in line), None)


@handles(InspectVerifiers)
def inspect_verifiers(job: InspectVerifiers, context: WorkerContext) -> Registered:
    environment = context.environment
    problems = _without_verifier(environment)
    named = {task.verifier_id for task in environment.tasks.tasks.values()}
    ids: dict[str, None] = {}
    for verifier in environment.verifiers:
        if verifier.id in ids:
            message = f'Two verifiers have the id "{verifier.id}". Give one of them another.'
            problems.append(Problem("verifier_duplicate", message, *source_of(verifier)))
        ids[verifier.id] = None
        problems += _without_task(verifier, environment.tasks, verifier.id in named)
    return _registry(environment, list(ids), environment.verifiers, problems)


def _without_verifier(environment: LoadedEnvironment) -> list[Problem]:
    """Report the first few tasks for each verifier id that does not resolve, and count the rest."""
    by_verifier: dict[str, list[Task]] = {}
    for task in environment.tasks.tasks.values():
        if not environment.has_verifier_for(task):
            by_verifier.setdefault(task.verifier_id, []).append(task)
    groups, problems = list(by_verifier.values()), []
    if len(groups) > _NAMES_REPORTED:
        groups[_NAMES_REPORTED:] = [[task for tasks in groups[_NAMES_REPORTED:] for task in tasks]]
    for tasks in groups:
        for task in tasks[:_TASKS_REPORTED]:
            try:
                environment.verifier_for(task)
            except SiloError as error:
                problems.append(error.problem)
        if (more := len(tasks) - _TASKS_REPORTED) > 0 and problems[-1].code != "verifier_duplicate":
            message = f"{problems[-1].message} (The same goes for {count(more, 'more task')}.)"
            problems[-1] = replace(problems[-1], message=message)
    return problems


def _without_task(verifier: Verifier[Any], files: TaskFiles, is_named: bool) -> Iterator[Problem]:
    tasks, place = files.tasks, source_of(verifier)
    if verifier.task in tasks and verifier.task is not None:
        if (named := tasks[verifier.task].verifier_id) != verifier.id:
            message = f"{verifier.id} is declared for {verifier.task}, which names {named}. Change one of them."
            yield Problem("task_verifier_unresolved", message, *place)
    elif files.problems or is_named:
        return  # Its task may be in a file that cannot be read, or has been reported from the task's side.
    elif verifier.task is None:
        message = f"No task names the verifier {verifier.id}. Put it in a task's verifierId, or remove it."
        yield Problem("verifier_unused", message, *place, level="warning")
    else:
        message = f'{verifier.id} is declared for the task "{verifier.task}", which does not exist.'
        hint = did_you_mean(verifier.task, tasks) or " Add it with: silo task add"
        yield Problem("task_verifier_unresolved", message + hint, *place)
