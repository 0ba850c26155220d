"""Reading a stored run under today's names. Its files are never rewritten."""

from msgspec.structs import replace

from silo_core.project.renames import Renames
from silo_core.store.events import Event, RunStart, ToolCall, ToolReturn
from silo_core.store.failed_calls import error_code, is_unknown_argument
from silo_core.store.formats import RunInfo


def renamed_info(info: RunInfo, renames: Renames) -> RunInfo:
    if (task_id := renames.task(info.task_id)) == info.task_id:
        return info
    config = info.config
    if config.sweep and not config.sweep.planned_task:
        config = replace(config, sweep=replace(config.sweep, planned_task=info.task_id))
    return replace(info, task_id=task_id, task=replace(info.task, id=task_id), config=config)


def renamed_events(events: list[Event], renames: Renames) -> list[Event]:
    """Return the events under today's names.

    A name that was already refused in the run is kept, so that a replay does not correct an agent's mistake.
    """
    offered = next((event.tools for event in events if isinstance(event, RunStart)), [])
    results = {event.call_id: event for event in events if isinstance(event, ToolReturn)}

    def tool_name(name: str) -> str:
        # If both names were on offer, they were two tools.
        return name if (new := renames.tool(name)) in offered else new

    def renamed(event: Event) -> Event:
        if isinstance(event, RunStart):
            task = replace(event.task, id=renames.task(event.task.id))
            return replace(event, task=task, tools=list(map(tool_name, event.tools)))
        if not isinstance(event, ToolCall | ToolReturn):
            return event
        error = result.output if (result := results.get(event.call_id)) and result.is_error else None
        if error_code(error) == "tool_not_found":
            return event
        if isinstance(event, ToolReturn) or is_unknown_argument(error):
            return replace(event, tool=tool_name(event.tool))
        tool = tool_name(event.tool)
        is_other_tool = tool != renames.tool(event.tool)
        return replace(event, tool=tool, input=event.input if is_other_tool else renames.input(tool, event.input))

    return list(map(renamed, events))
