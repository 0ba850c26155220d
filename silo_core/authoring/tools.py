"""Defining tools, through which an agent reads and changes the world."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from copy import copy as shallow_copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Concatenate, Generic, TypeVar, get_args, overload

from pydantic import ValidationError

from silo_core.authoring.docstrings import Docstring
from silo_core.authoring.signatures import Signature, arguments_of, read_docstring
from silo_core.jsondata.values import copy
from silo_core.project.scripts import Actor
from silo_core.world.codec import describe_error

if TYPE_CHECKING:
    from silo_core.authoring.arguments import ArgumentChecker

State = TypeVar("State")


class ToolError(Exception):
    """Raised by a tool to refuse a call. The agent gets `{"code", "message", "details"?}` as an error result.

    Changes are not rolled back, so raise it before writing to the world.

    Args:
        code: By convention "not_found", "invalid_state", "not_allowed", "limit_exceeded" or "conflict".
        message: What the agent is told.
        details: Optional JSON for the agent.

    Example:
        >>> print(ToolError("not_found", "No ticket TKT-9."))
        not_found: No ticket TKT-9.
    """

    def __init__(self, code: str, message: str, details: object = None) -> None:
        super().__init__(code, message, details)
        self.code = code
        self.message = message
        self.details = details

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Tool(Generic[State]):
    """A tool's definition, made by `@tool` or `define_tool`.

    Calling it calls the original function without validation, so that one tool can use another. If that is async,
    await the call.

    Attributes:
        name: The name that the agent calls it by.
        read_only: Whether it is declared not to change the world.
        actor: Who may call it: "agent" or "user".

    Example:
        >>> @tool
        ... def double(state, number: int):
        ...     '''Double a number.'''
        ...     return 2 * number
        >>> double.name, double.description, double({}, 4)
        ('double', 'Double a number.', 8)
    """

    def __init__(
        self,
        function: Callable[..., object],
        name: str,
        description: str | None,
        read_only: bool,
        *,
        camel_case: bool | None = None,
        input_schema: Mapping[str, Any] | None = None,
        coerce: bool = True,
        actor: Actor = "agent",
    ) -> None:
        if actor not in get_args(Actor):
            raise ValueError(f'The actor of {name} must be "agent" or "user", not {actor!r}.')
        self.name = name
        self.read_only = read_only
        self.actor = actor
        self._function = function
        self._description = description
        self._camel_case = camel_case
        self._given_schema = input_schema
        self._coerce = coerce

    def __call__(self, state: State, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(state, *args, **kwargs)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def __wrapped__(self) -> Callable[..., object]:
        return self._function

    @property
    def description(self) -> str:
        """What the agent is told that the tool does."""
        return self._docstring.description if self._description is None else self._description

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of the arguments. It is built on first use, because grading does not need it."""
        if self._given_schema is None:
            return self._signature.schema()
        schema: dict[str, Any] = copy(self._given_schema)
        # Providers and MCP clients require the type, which JSON Schema lets an author leave out.
        return {"type": "object"} | schema if isinstance(schema, dict) and "type" not in schema else schema

    @cached_property
    def _in_camel_case(self) -> "Tool[State]":
        """This tool with camelCase arguments, unless it chose its own spelling."""
        if self._camel_case is not None or self._given_schema is not None:
            return self
        variant = shallow_copy(self)
        variant._camel_case = True
        for cached in ("input_schema", "_signature", "_checker"):
            vars(variant).pop(cached, None)
        return variant

    @cached_property
    def _docstring(self) -> Docstring:
        return read_docstring(self._function)

    @cached_property
    def _signature(self) -> Signature:
        return Signature(self._function, self._docstring.notes, bool(self._camel_case))

    @cached_property
    def _checker(self) -> "ArgumentChecker":
        from silo_core.authoring.arguments import ArgumentChecker

        return ArgumentChecker(self.input_schema)

    def _run(self, state: State, arguments: Any) -> object:
        if faults := self._checker.faults(arguments):
            raise ToolError("invalid_input", " ".join(faults))
        try:
            arguments = self._checker.as_declared(arguments) if self._coerce else copy(arguments)
        except ValueError as error:
            raise ToolError("invalid_input", str(error)) from None
        if self._given_schema is not None:
            return self._function(state, arguments)
        try:
            keywords = self._signature.convert(arguments)
        except ValidationError as error:
            causes = (describe_error(detail, arguments) for detail in error.errors())
            raise ToolError("invalid_input", " ".join(f"{'.'.join(at)}: {cause}." for at, cause in causes)) from None
        return self._function(state, **keywords)


class BoundTool:
    """A tool bound to one world, made by `bind_tools`.

    Attributes:
        name: The name that the agent calls it by.
        read_only: Whether it is declared not to change the world.
        actor: Who may call it: "agent" or "user".

    Example:
        >>> @tool
        ... def look_up(state, key: str):
        ...     return state[key]
        >>> (bound,) = bind_tools({"open": 3}, [look_up])
        >>> bound.run({"key": "open"})
        3
    """

    __slots__ = ("_listed", "_state", "_tool", "actor", "name", "read_only")

    def __init__(self, tool: Tool[State], state: State, *, camel_case: bool = False) -> None:
        self._listed: Tool[Any] = tool
        self._tool: Tool[Any] = tool._in_camel_case if camel_case else tool
        self._state = state
        self.name = tool.name
        self.read_only = tool.read_only
        self.actor = tool.actor

    @property
    def description(self) -> str:
        """What the agent is told that the tool does."""
        return self._tool.description

    @property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of the arguments."""
        return self._tool.input_schema

    @property
    def __wrapped__(self) -> Tool[Any]:
        return self._listed

    def run(self, arguments: Mapping[str, Any]) -> object:
        """Validate the arguments and call the tool. Raises ToolError if they are invalid, or if the tool refuses.

        If the tool is async, await the result.

        Args:
            arguments: The arguments as JSON values, named as in the schema.
        """
        return self._tool._run(self._state, arguments)


def check_schema(bound: BoundTool) -> None:
    """Build the tool's schema and its validator now, so that any error in them is raised."""
    _ = bound._tool._checker


def argument_faults(bound: BoundTool, arguments: Any) -> list[str]:
    """Return the ways in which arguments do not fit the tool's schema, without calling it."""
    return list(bound._tool._checker.faults(arguments))


def json_names(bound: BoundTool) -> dict[str, str]:
    """Return the name that each of the tool's parameters has in its schema."""
    return bound._tool._signature.json_names() if bound._tool._given_schema is None else {}


def unmatched_entries(bound: BoundTool) -> dict[str, str]:
    """Return the name and first line of each argument entry in the tool's docstring that names no parameter."""
    return bound._tool._docstring.unmatched if bound._tool._given_schema is None else {}


@overload
def tool(function: Callable[Concatenate[State, ...], object], /) -> Tool[State]: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool = False,
    camel_case: bool | None = None,
    actor: Actor = "agent",
) -> Callable[[Callable[Concatenate[State, ...], object]], Tool[State]]: ...
def tool(
    function: Callable[..., object] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool = False,
    camel_case: bool | None = None,
    actor: Actor = "agent",
) -> object:
    """Turn `def name(state, ...)` into a tool. Its signature gives the schema, and its docstring the descriptions.

    The docstring's argument entries, in Google, NumPy or reST style, go into the schema. All the rest is the tool's
    description, so the agent also reads any `Returns` section or example.

    Arguments are checked as JSON, and an undeclared one is refused. Arguments and outputs are copied. An integer is
    never rounded: 2**53+1 arrives as an int even where a float is declared. Dates, times and durations are ISO 8601
    text, and bare digits are refused, except within a model that defines `__init__`, which follows pydantic's rules.

    It may be `async def`. An episode awaits one call at a time. All async tools share an event loop, so they may keep
    a client between calls. The loop runs only during calls, so await any task that you start.

    Args:
        function: The function, when `@tool` is used without parentheses.
        name: The name that the agent calls it by. By default, the function's name.
        description: What the agent is told that it does. By default, from the docstring.
        read_only: Declare that it does not change the world. A call that does is flagged.
        camel_case: Give the arguments camelCase names in the schema. The tool's name and output are unaffected.
            By default, as `bind_tools` is told.
        actor: "user" makes it a tool of the simulated user, which the agent neither sees nor can call.

    Example:
        >>> @tool(camel_case=True)
        ... def close_ticket(state, ticket_id: str):
        ...     '''Close a ticket.'''
        ...     state[ticket_id] = "closed"
        >>> close_ticket.input_schema["properties"]
        {'ticketId': {'type': 'string'}}
    """

    def decorate(function: Callable[..., object]) -> Tool[Any]:
        if not callable(function):
            raise TypeError(f"@tool takes only keyword arguments. Write @tool(name={function!r}).")
        arguments_of(function)
        return Tool(function, name or function.__name__, description, read_only, camel_case=camel_case, actor=actor)

    return decorate if function is None else decorate(function)


def define_tool(
    *,
    name: str,
    description: str,
    input_schema: Mapping[str, Any],
    run: Callable[[State, dict[str, Any]], object],
    read_only: bool = False,
    coerce: bool = True,
    actor: Actor = "agent",
) -> Tool[State]:
    """Make a tool from an existing JSON Schema.

    Args:
        name: The name that the agent calls it by.
        description: What the agent is told that it does.
        input_schema: The JSON Schema of its arguments, which must describe an object.
        run: Called as `run(state, arguments)` with the validated arguments. Returns the tool's output.
            It may be async.
        read_only: Declare that it does not change the world. A call that does is flagged.
        coerce: Convert each number to the int or float that the schema declares. If False, numbers reach `run` as
            they were sent, so `50` stays an int under `"type": "number"`.
        actor: "user" makes it a tool of the simulated user, which the agent neither sees nor can call.

    Example:
        >>> look_up = define_tool(
        ...     name="look_up",
        ...     description="Read one counter.",
        ...     input_schema={"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]},
        ...     run=lambda state, arguments: state[arguments["key"]],
        ... )
        >>> look_up({"open": 3}, {"key": "open"})
        3
    """
    return Tool(run, name, description, read_only, input_schema=input_schema, coerce=coerce, actor=actor)


def bind_tools(state: State, tools: Iterable[Tool[State]], *, camel_case: bool = False) -> list[BoundTool]:
    """Bind tools to one world. An environment's own `bind_tools` export returns the result.

    Args:
        state: The world, which each tool gets as its first argument.
        tools: Tools made by `@tool` or `define_tool`.
        camel_case: Give the arguments of each `@tool` camelCase names, unless it sets its own `camel_case`.

    Example:
        >>> @tool
        ... def increment(state):
        ...     state["count"] += 1
        >>> state = {"count": 0}
        >>> bind_tools(state, [increment])[0].run({})
        >>> state
        {'count': 1}
    """
    bound = []
    for entry in tools:
        if not isinstance(entry, Tool):
            name = getattr(entry, "__name__", repr(entry)).rpartition(".")[2]
            remedy = "import the tool from it" if inspect.ismodule(entry) else "put @tool above it"
            raise TypeError(f"The registry lists {name}, which is a {type(entry).__name__}, not a tool: {remedy}.")
        bound.append(BoundTool(entry, state, camel_case=camel_case))
    return bound
