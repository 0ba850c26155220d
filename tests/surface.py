"""Lists the public surface of the installed Silo, one fact a line. `test_released.py` checks that none is lost.

To record a release, run this from the repository's root with that release's Python:

    python tests/surface.py > tests/released/surfaces/VERSION.txt
"""

import contextlib
import inspect
import json
import shutil
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import get_args, get_type_hints
from unittest.mock import Mock

import click
from click.testing import CliRunner

import silo_core
from silo_core.cli.root import silo as silo_command
from silo_core.pytest_plugin import pytest_addoption
from silo_tui.main import silo_tui as tui_command

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parent.parent))  # Last, so that it supplies `tests` but not `silo_core`.

from tests.public_api import (
    INTERNAL_MEMBERS,
    QUICK_MYPY_INI,
    is_called_by_users,
    is_method,
    parameters,
    public_members,
    public_objects,
)

PROJECT = Path(__file__).parent / "released/format-1-sweep-and-audit"

# Run in this order, with --json. Before the second list, the project is edited so that it has faults to report.
COMMANDS = [
    "env list",
    "data list",
    "data add queues --data []",
    "data update queues --data [1]",
    "data show queues",
    "data remove queues",
    "task add --id T --title t --instruction i --verifier V --difficulty easy --params [1]",
    "task update T --title u",
    "task show T",
    "task list",
    "task remove T",
    "tool list",
    "verifier list",
    "run --task TASK-001 --agent round_robin",
    "run --task TASK-002 --agent narrates",
    "eval --agent triage --agent idle --task TASK-001 --runs 2 --workers 1",
    "runs import chat.json --task TASK-002",
    "case add latest --expect pass --name new --note n",
    "case list",
    "runs list",
    "runs show _hv6i",
    "runs show _51s8",
    "runs state _hv6i",
    "runs compare _azwi _hv6i",
    "runs export _azwi",
    "runs export _azwi --format anthropic",
    "runs prune --keep 1 --dry-run",
    "audit --task TASK-001 --accept wrong_value_passes --tool t --argument a --reason r",
    "audit --task TASK-001 --accept check_never_fails --reason r",
    "audit --task TASK-001",
]
COMMANDS_AFTER_EDITS = [
    "runs replay _azwi --save",
    "runs regrade",
    "test",
    "env validate",
    "audit --task TASK-002",
    "tool add close_ticket",
    "verifier add VER-003 --task TASK-001",
    "init other",
]


def python_facts():
    """Yield the exported names, with their public members and parameters."""
    yield from (f"export {name}" for name in silo_core.__all__)
    for name in ("calls", "messages"):
        (item,) = get_args(get_type_hints(silo_core.VerifierContext)[name])
        yield from (f"attribute VerifierContext.{name}[].{key}" for key in public_members(name, item))
    for name, thing in public_objects().items():
        if is_called_by_users(name):
            yield from parameter_facts(name, thing)
        if inspect.isclass(thing):
            yield from (f"base {name} {base.__name__}" for base in thing.__mro__ if base.__module__ == "builtins")
            for key, member in public_members(name, thing).items():
                yield f"{'method' if is_method(member) else 'attribute'} {name}.{key}"
                if is_method(member):
                    yield from parameter_facts(f"{name}.{key}", member)


def parameter_facts(name, function):
    yield f"callable {name}"
    for position, one in enumerate(parameters(function)):
        if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD):
            yield f"parameter {name} {one.name} at {position}"
        if one.kind in (one.KEYWORD_ONLY, one.POSITIONAL_OR_KEYWORD):
            yield f"parameter {name} {one.name} by keyword"
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"parameter {name} {one.name} {one.kind.description}"
        elif one.default is one.empty:
            yield f"required {name} {one.name}"
        else:
            yield f"default {name} {one.name} = {'a function' if callable(one.default) else repr(one.default)}"


def command_facts():
    """Yield the entry points, commands, arguments and flags, the pytest plugin's included."""
    yield from (f"entry point {point.group} {point.name}" for point in distribution("silo-tui").entry_points)
    yield from _command_facts("silo", silo_command)
    yield from _command_facts("silo-tui", tui_command)
    pytest_addoption(parser := Mock())
    yield from (f"pytest {call.args[0]}" for call in parser.mock_calls if call[0].endswith(("addoption", "addini")))


def _command_facts(name, command):
    yield f"callable {name}"
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for one in command.params:
        info = one.to_info_dict()
        for flag in [f"#{arguments.index(one)}"] if one in arguments else [*one.opts, *one.secondary_opts]:
            yield f"flag {name} {flag} {'alone' if info.get('is_flag') else 'with a value'}"
            if one.multiple or one.nargs == -1:
                yield f"flag {name} {flag} repeats"
            yield from (f"flag {name} {flag} accepts {choice}" for choice in info["type"].get("choices", ()))
            if one.required:
                yield f"required {name} {flag}"
            elif isinstance(one.default, str | int | float) and one.default is not False:
                yield f"default {name} {flag} = {one.default!r}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _command_facts(f"{name}:{child}", command.get_command(context, child))


def project_facts(root):
    """Use a project in the empty folder `root`, and yield the fields of what Silo returns, prints and stores."""
    home = root / ".silo"
    shutil.copytree(PROJECT, home)
    (home / "mypy.ini").write_text(QUICK_MYPY_INI)
    silo = silo_core.Silo.open(root)
    (root / "chat.json").write_text(json.dumps(next(silo.runs.export("_3jam"))["messages"]))
    old_files = set(home.rglob("*"))
    desk = home / "environments/desk"
    (desk / "audit.json").unlink()

    with contextlib.chdir(root):
        for command in COMMANDS:
            yield from _output_facts(command)
        _edit(desk / "tools/assign_ticket.py", "ticket.assignee_id = agent.id", "ticket.subject = agent.id")
        _edit(desk / "verifiers/ver_002.py", "context.agent_output, expected", "str(expected), expected")
        _edit(desk / "verifiers/ver_001.py", "len(waiting) > 0", "len(waiting) > 9")
        (home / "runs/run_20261225143144_hj3j/trace.jsonl").write_text("damaged\n")
        yield from _attribute_facts(silo)
        (desk / "data/broken.json").write_text("{")
        for command in COMMANDS_AFTER_EDITS:
            yield from _output_facts(command)

    new_files = {*home.rglob("*.json*")} - old_files | {desk / "audit.json"}
    for file in new_files - {desk / "data/broken.json", *(home / "cache").rglob("*")}:
        if file.suffix == ".jsonl":
            for event in map(json.loads, file.read_text().splitlines()):
                yield from _json_facts(f"file {file.name} {event['type']} ", event)
        else:
            kind = file.parent.name if file.parent.name in ("cases", "evals") else file.name
            yield from _json_facts(f"file {kind} ", json.loads(file.read_text()))


def _edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def _output_facts(command):
    done = CliRunner().invoke(silo_command, f"{command} --json", standalone_mode=False, catch_exceptions=False)
    return _json_facts(f"json `{command}` ", json.loads(done.stdout))


def _json_facts(path, value):
    yield path.rstrip()
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _json_facts(f"{path}.{key}", part)
    elif isinstance(value, list):
        for part in value:
            yield from _json_facts(f"{path}[]", part)


def _attribute_facts(silo):
    """Yield the attributes of instances, which their classes do not show, and those of returned values."""
    env, run = silo.environments.open("desk"), silo.runs.get("_azwi")
    episode, regraded, tested, swept = env.episode("TASK-001"), silo.runs.regrade(), env.test(), silo.evals.get("_kmb1")
    audited = env.audit("TASK-001")
    values = {
        "Silo": silo,
        "Environment": env,
        "Episode": episode,
        "Run": run,
        "Tool": silo_core.tool(lambda state: None),
        "VerifierContext": silo_core.VerifierContext(task=episode.task),
        "Verifier": silo_core.verifier(id="V")(lambda final, initial: []),
        "SiloError": silo_core.SiloError("code", "message"),
        "ToolError": silo_core.ToolError("code", "message"),
        "run.result": run.result,
        "episode.tools[]": episode.tools[0],
        "env.data.list()[]": env.data.list()[0],
        "env.tools.list()[]": env.tools.list()[0],
        "env.verifiers.list()[]": env.verifiers.list()[0],
        "env.cases.list()[]": env.cases.list()[0],
        "env.test()": tested,
        "env.test().cases[]": tested.cases[0],
        "env.eval()": swept,
        "env.eval().agents[]": swept.agents[0],
        "env.audit()": audited,
        "env.audit().findings[]": audited.findings[0],
        "env.validate()": env.validate(),
        "env.verifiers.scaffold()": env.verifiers.scaffold("VER-004"),
        "silo.runs.list()[]": silo.runs.list()[0],
        "silo.runs.regrade()": regraded,
        "silo.runs.regrade().flipped[]": regraded.flipped[0],
        "silo.runs.replay()": silo.runs.replay(run),
        "silo.runs.compare()": silo.runs.compare(run, run),
    }
    for name, value in values.items():
        for key in set(dir(value)) - INTERNAL_MEMBERS.get(name, set()) - set(dir(Exception)):
            if key[0] != "_" and not inspect.ismethod(getattr(value, key)):
                yield f"attribute {name}.{key}"


def surface(root):
    return {*python_facts(), *command_facts(), *project_facts(root)}


def breaks(released, today):
    """Return the changes that would break a caller: lost facts, and new required parameters of old callables."""
    lost = {f"lost: {fact}" for fact in released - today if not fact.startswith("required ")}
    required = (fact for fact in today - released if fact.startswith("required "))
    return sorted(lost | {f"newly {fact}" for fact in required if f"callable {fact.split()[1]}" in released})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print("\n".join(sorted(surface(Path(folder)))))
