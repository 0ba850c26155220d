"""What an environment's code offers, in values that a host can hold without loading it."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from silo_core.episode.tracebacks import source_of

if TYPE_CHECKING:
    from silo_core.episode.loading import LoadedEnvironment


class ToolInfo(Struct, frozen=True, rename="camel"):
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool
    file: str | None
    line: int | None


class VerifierInfo(Struct, frozen=True, rename="camel"):
    id: str
    task_id: str | None
    name: str
    file: str | None
    line: int | None


def describe_tools(environment: "LoadedEnvironment") -> list[ToolInfo]:
    tools = environment.usable_tools(environment.create_state()).values()
    return [
        ToolInfo(tool.name, tool.description, tool.input_schema, tool.read_only, *source_of(tool)) for tool in tools
    ]


def describe_verifiers(environment: "LoadedEnvironment") -> list[VerifierInfo]:
    return [VerifierInfo(found.id, found.task, found.name, *source_of(found)) for found in environment.verifiers]
