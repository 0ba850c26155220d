"""Checks of a task's `simulatedUser`, which play no turn."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from silo_core.authoring.tools import BoundTool, argument_faults
from silo_core.episode.conversation import CALLS_PER_TURN, compile_when
from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.values import Json, decode
from silo_core.project.tasks import Task, TaskFiles
from silo_core.project.users import SimulatedUser, UserRule

_MATCHES_ANYTHING = re.compile(r"\^?(\.\*)?")


class _Fault(NamedTuple):
    code: str
    message: str
    key_path: tuple[object, ...]
    level: Literal["error", "warning"] = "error"


def user_problems(files: TaskFiles, task: Task, tools: Mapping[str, BoundTool] | None) -> Iterator[Problem]:
    """Yield what is wrong with a task's user. `tools` holds both actors', or is None if they cannot be bound."""
    for fault in _faults(files, task, tools):
        file, line = files.locate(task.id, *map(str, fault.key_path))
        yield Problem(fault.code, f"In {task.id}, {fault.message}", str(file), line, level=fault.level)


def _faults(files: TaskFiles, task: Task, tools: Mapping[str, BoundTool] | None) -> Iterator[_Fault]:
    for index, name in enumerate(task.allowed_tools or ()):
        if tools and name in tools and tools[name].actor == "user":
            message = f"allowedTools has \"{name}\", which is the user's. It limits only the agent's tools. Remove it."
            yield _Fault("task_tool_of_user", message, ("allowedTools", index), "warning")
    if (user := task.simulated_user) is None:
        return
    written = decode(files.entries[task.id].text)["simulatedUser"]
    yield from _unknown_keys("simulatedUser", written, SimulatedUser.__struct_encode_fields__, ("simulatedUser",))
    rules = user.script or []
    for index, rule in enumerate(rules):
        name, at = f"rule {index + 1} of the user's script", ("simulatedUser", "script", index)
        raw = written["script"][index]
        yield from _unknown_keys(name, raw, UserRule.__struct_encode_fields__, at)
        yield from _pattern_faults(name, rule.when, (*at, "when"))
        if cause := _why_unreachable(rules, index, user.max_turns):
            yield _Fault("user_rule_unreachable", f"{name} can never be used, because {cause}", at, "warning")
        if len(rule.calls) > CALLS_PER_TURN:
            message = f"{name} makes more than {CALLS_PER_TURN} calls, which is the most in a turn. Split it."
            yield _Fault("user_call_invalid", message, (*at, "calls"))
        for number, call in enumerate(rule.calls):
            keys = ("tool", "input", "actor") if call.actor == "user" else ("tool", "input")
            yield from _unknown_keys(f"a call in {name}", raw["calls"][number], keys, (*at, "calls", number))
            if tools is not None and (cause := _why_refused(call.tool, call.input, tools)):
                place = *at, "calls", number, "tool"
                yield _Fault("user_call_invalid", f'{name} calls "{call.tool}", {cause}', place)


def _unknown_keys(name: str, written: Json, known: Collection[str], at: tuple[object, ...]) -> Iterator[_Fault]:
    for key in (key for key in written if key not in known):
        message = f'{name} has the unknown key "{key}", which is ignored.{did_you_mean(key, known)}'
        yield _Fault("user_unknown_key", message, (*at, key), "warning")


def _pattern_faults(name: str, when: str, at: tuple[object, ...]) -> Iterator[_Fault]:
    try:
        compile_when(when)
    except SiloError as error:
        yield _Fault("user_pattern_invalid", f"{name} is at fault. {error.message}", at)
    if "\b" in when:
        message = rf"the pattern in {name} holds a backspace, which is what \b means in JSON. Write \\b."
        yield _Fault("user_pattern_invalid", message, at, "warning")


def _why_unreachable(rules: list[UserRule], index: int, max_turns: int) -> str | None:
    ahead = [
        (number, rule)
        for number, rule in enumerate(rules[:index], 1)
        if rule.when == rules[index].when or _MATCHES_ANYTHING.fullmatch(rule.when)
    ]
    for number, rule in ahead:
        if rule.leave or rule.repeat:
            then = "leaves" if rule.leave else "repeats"
            return f'rule {number} always matches first, and {then}. Reorder them, or give it a narrower "when".'
    return f"maxTurns is {max_turns}, and earlier rules take them all. Raise it." if len(ahead) >= max_turns else None


def _why_refused(name: str, arguments: Json, tools: Mapping[str, BoundTool]) -> str | None:
    if name not in tools:
        hint = did_you_mean(name, [tool.name for tool in tools.values() if tool.actor == "user"])
        return "which is no tool of the user's." + (hint or ' Declare it with @tool(actor="user").')
    if tools[name].actor != "user":
        return 'which is the agent\'s. The user can call only tools declared with actor="user".'
    faults = argument_faults(tools[name], arguments)
    return f"with invalid arguments. {' '.join(faults)}" if faults else None
