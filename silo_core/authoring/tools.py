"""Tools: all that an agent can touch."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Concatenate, Generic, TypeVar, overload

from pydantic import ValidationError

from silo_core.authoring.signatures import Signature, arguments_of, read_docstring
from silo_core.jsondata.values import copy
from silo_core.world.codec import describe_error

if TYPE_CHECKING:
    from silo_core.authoring.arguments import ArgumentChecker

State = TypeVar("State")


class ToolError(Exception):
    """Raise it to refuse a call. The agent gets `{"code", "message", "details"?}`.

    Codes by convention: not_found, invalid_state, not_allowed, limit_exceeded, conflict.
    """

    def __init__(self, code: str, message: str, details: object = None) -> None:
        super().__init__(code, message, details)
        self.code = code
        self.message = message
        self.details = details

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Tool(Generic[State]):
    """Made by `@tool` or `define_tool`. Calling it calls the plain function, so that one tool can use another.

    Its schema is built on first use, since grading a run needs none.
    """

    def __init__(
        self,
        function: Callable[..., object],
        name: str,
        description: str | None,
        read_only: bool,
        *,
        camel_case: bool = False,
        input_schema: Mapping[str, Any] | None = None,
    ) -> None:
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"The tool {name} is async. Tools act on a simulated world at once: use a plain def.")
        self.name = name
        self.read_only = read_only
        self._function = function
        self._description = description
        self._camel_case = camel_case
        self._given_schema = input_schema

    def __call__(self, state: State, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(state, *args, **kwargs)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def __wrapped__(self) -> Callable[..., object]:
        return self._function

    @property
    def description(self) -> str:
        return self._docstring[0] if self._description is None else self._description

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = self._signature.schema() if self._given_schema is None else copy(self._given_schema)
        return schema

    @cached_property
    def _docstring(self) -> tuple[str, dict[str, str]]:
        return read_docstring(self._function)

    @cached_property
    def _signature(self) -> Signature:
        return Signature(self._function, self._docstring[1], self._camel_case)

    @cached_property
    def _checker(self) -> "ArgumentChecker":
        from silo_core.authoring.arguments import ArgumentChecker

        return ArgumentChecker(self.input_schema)

    def _run(self, state: State, arguments: Any) -> object:
        if faults := self._checker.faults(arguments):
            raise ToolError("invalid_input", " ".join(faults))
        arguments = self._checker.as_declared(arguments)
        if self._given_schema is not None:
            return self._function(state, arguments)
        try:
            keywords = self._signature.convert(arguments)
        except ValidationError as error:
            causes = (describe_error(detail, arguments) for detail in error.errors())
            raise ToolError("invalid_input", " ".join(f"{'.'.join(at)}: {cause}." for at, cause in causes)) from None
        return self._function(state, **keywords)


class BoundTool:
    """A tool tied to one world. Made by `bind_tools`."""

    __slots__ = ("_state", "_tool", "name", "read_only")

    def __init__(self, tool: Tool[State], state: State) -> None:
        self._tool: Tool[Any] = tool
        self._state = state
        self.name = tool.name
        self.read_only = tool.read_only

    @property
    def description(self) -> str:
        return self._tool.description

    @property
    def input_schema(self) -> dict[str, Any]:
        return self._tool.input_schema

    @property
    def __wrapped__(self) -> Tool[Any]:
        return self._tool

    def run(self, arguments: Mapping[str, Any]) -> object:
        """Check JSON arguments and call the tool. Raises ToolError if they do not fit, or if the tool refuses."""
        return self._tool._run(self._state, arguments)


def check_schema(bound: BoundTool) -> None:
    """Raises whatever keeps a tool's schema from being built or used."""
    _ = bound._tool._checker


@overload
def tool(function: Callable[Concatenate[State, ...], object], /) -> Tool[State]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, read_only: bool = False, camel_case: bool = False
) -> Callable[[Callable[Concatenate[State, ...], object]], Tool[State]]: ...
def tool(
    function: Callable[..., object] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool = False,
    camel_case: bool = False,
) -> object:
    """Make a tool of `def name(state, ...)`. The signature and docstring give its schema and description.

    `camel_case` renames the arguments, and nothing else. A `read_only` tool is flagged if it changes the world.
    """

    def decorate(function: Callable[..., object]) -> Tool[Any]:
        if not callable(function):
            raise TypeError(f"@tool takes only keyword arguments. Write @tool(name={function!r}).")
        arguments_of(function)
        return Tool(function, name or function.__name__, description, read_only, camel_case=camel_case)

    return decorate if function is None else decorate(function)


def define_tool(
    *,
    name: str,
    description: str,
    input_schema: Mapping[str, Any],
    run: Callable[[State, dict[str, Any]], object],
    read_only: bool = False,
) -> Tool[State]:
    """Make a tool from a JSON Schema that exists already. `run(state, input)` gets the checked arguments."""
    return Tool(run, name, description, read_only, input_schema=input_schema)


def bind_tools(state: State, tools: Iterable[Tool[State]]) -> list[BoundTool]:
    """Tie each tool to one world."""
    bound = []
    for entry in tools:
        if not isinstance(entry, Tool):
            name = getattr(entry, "__name__", repr(entry)).rpartition(".")[2]
            remedy = "import the tool from it" if inspect.ismodule(entry) else "put @tool above it"
            raise TypeError(f"The registry lists {name}, which is a {type(entry).__name__}, not a tool: {remedy}.")
        bound.append(BoundTool(entry, state))
    return bound
