"""Which classes, functions and members are public. It uses only released names, to run on any release."""

import inspect

import silo_core

# Public in spelling only: Silo's own packages call these, and the docs do not offer them.
INTERNAL_MEMBERS = {
    "Episode": {
        "appending",
        "call_as",
        "continue_from",
        "conversation",
        "emit",
        "end",
        "locate_task",
        "log",
        "output_of",
        "recording",
        "refuse_answer",
        "report_step_as",
        "resume_turn",
        "tools_of",
        "verify",
        "writing",
    },
    "Run": {
        *("examine", "gap", "grade", "info", "problems", "recording", "refresh", "state_diff", "status"),
        *("trace_length", "unreplayable_reason"),
    },
    "SiloError": {"from_os", "of"},
    "Table": {"detach"},
}
# Silo makes the instances of these, so their constructors are not public.
MADE_BY_SILO = {
    "AgentInput",
    "AsyncAgentInput",
    "BoundTool",
    "Environment",
    "Episode",
    "Run",
    "Silo",
    "Tool",
    "UserInput",
    "Verifier",
}
# Checking Silo and pydantic too would take mypy ten seconds.
QUICK_MYPY_INI = "[mypy]\nfollow_imports = skip\n"


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("silo_core.")


def public_objects():
    """Return the exported classes and functions, and the classes of `silo.runs`, `env.tasks` and the like, by name."""
    found = {name: getattr(silo_core, name) for name in silo_core.__all__ if name != "__version__"}
    silo = silo_core.Silo.open()
    for name, owner in {"silo": silo, "env": silo_core.Environment(silo.path / "any")}.items():
        found |= {f"{name}.{key}": type(part) for key, part in vars(owner).items() if key[0] != "_" and is_ours(part)}
    return found


def is_called_by_users(name):
    return name in silo_core.__all__ and name not in MADE_BY_SILO


def public_members(name, cls):
    """Return the public class attributes that Silo defines, inherited ones included, by name."""
    names = {key for base in cls.__mro__ if is_ours(base) for key in vars(base) if key[0] != "_"}
    return {key: inspect.getattr_static(cls, key) for key in sorted(names - INTERNAL_MEMBERS.get(name, set()))}


def parameters(function):
    """Return the parameters of a function, method or constructor that Silo defines, without `self`."""
    if inspect.isclass(function) and issubclass(function, Exception) and not is_ours(function.__init__):
        return []
    function = getattr(function, "__func__", function)
    return [one for one in inspect.signature(function).parameters.values() if one.name not in ("self", "cls")]


def is_method(member):
    return inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
