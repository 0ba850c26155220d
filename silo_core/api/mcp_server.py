"""Serves one episode to an MCP client over stdio. User code runs in a worker, so its prints cannot corrupt stdout."""

import asyncio
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, cast

import anyio
import mcp
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from silo_core.authoring.agents import ToolSpec
from silo_core.episode.client_calls import action_of
from silo_core.episode.message_user import MESSAGE_USER, USER_HAS_LEFT, require_free_names
from silo_core.episode.submit_answer import RECORDED, SUBMIT, refusal_output, submit_tool
from silo_core.errors import SiloError
from silo_core.jsondata.values import as_result_text
from silo_core.project.scripts import RefusedAnswer, Said, ScriptedCall
from silo_core.runner.hosting import OVER, HostedRun
from silo_core.store.crashes import crash_note
from silo_core.version import __version__
from silo_core.workers.jobs import CallResult, ToolInfo

_PROMPT = "task"
_INSTRUCTIONS_LIMIT = 2048
_DESCRIPTION_LIMIT = 1024  # Some providers refuse a tool with a longer description.
_READ_TASK = ToolSpec(
    "read_task_and_policy",
    "Return the whole task, and the policy that you must follow. Call it first.",
    {"type": "object", "properties": {}},
    read_only=True,
)
# OpenEnv needs version 1 of the SDK. Results are built from the protocol's field names, which both versions read.
_IS_VERSION_1 = not hasattr(mcp, "MCPError")


def serve(hosted: HostedRun) -> None:
    """Serve the run until the client disconnects, then finish it."""
    require_free_names((tool.name for tool in hosted.tools), bool(hosted.task.simulated_user))
    calls = ThreadPoolExecutor(max_workers=1)  # One thread, so that calls are made in the order of their arrival.
    server = _server(hosted, calls)
    hosted.start()

    async def listen() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    try:
        anyio.run(listen)
    finally:
        calls.shutdown()
        hosted.finish()


def _server(hosted: HostedRun, calls: Executor) -> Server[Any]:
    # Clients cut instructions short (Claude Code at 2,048 characters) or ignore them. So the policy comes last, and the
    # tools give the briefing too: in a description if it fits, and as a tool's result if it would be cut.
    closing = f"When you have finished, call {SUBMIT}."
    if hosted.task.simulated_user:
        closing = f"That is the user's first message. Talk to the user only through {MESSAGE_USER.name}. {closing}"
    policy = hosted.policy.strip() and f"Follow this policy:\n\n{hosted.policy.strip()}"
    briefing = instructions = "\n\n".join(filter(None, [hosted.task.instruction, closing, policy]))
    submit = submit_tool(hosted.answer_schema)
    description = f"{submit.description}\n\nThe task:\n\n{briefing}"
    if len(description) > _DESCRIPTION_LIMIT:
        description = submit.description
    reader = None
    added = [_tool(MESSAGE_USER)] if hosted.task.simulated_user else []
    added.append(_tool(ToolSpec(SUBMIT, description, submit.input_schema)))
    if len(briefing) > _INSTRUCTIONS_LIMIT:
        reader = _READ_TASK.name
        while any(tool.name == reader for tool in hosted.tools):
            reader = f"silo_{reader}"
        added.insert(0, _tool(_READ_TASK, with_hint=True).model_copy(update={"name": reader}))
        instructions = f"If this text is cut short, {reader} gives all of it. End with {SUBMIT}.\n\n{briefing}"
    tools = [_tool(tool, with_hint=True) for tool in hosted.tools]

    async def list_tools(ctx: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*tools, *added])

    async def call_tool(ctx: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name == reader:
            outcome = CallResult(briefing, False)
        else:
            # Queued before the first await, and shielded so that a disconnect drops no call that has arrived.
            queued = calls.submit(_call, hosted, params.name, params.arguments or {})
            outcome = await asyncio.shield(asyncio.wrap_future(queued))
        content = types.TextContent(type="text", text=as_result_text(outcome.output))
        return types.CallToolResult.model_validate({"content": [content], "isError": outcome.is_error})

    async def list_prompts(ctx: object, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[types.Prompt(name=_PROMPT, description="The task and the policy.")])

    async def get_prompt(ctx: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != _PROMPT:
            raise _invalid_params(f'The only prompt is "{_PROMPT}".')
        message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=briefing))
        return types.GetPromptResult(messages=[message])

    if _IS_VERSION_1:
        handlers = {
            types.ListToolsRequest: list_tools,
            types.CallToolRequest: call_tool,
            types.ListPromptsRequest: list_prompts,
            types.GetPromptRequest: get_prompt,
        }
        server: Any = Server("silo", version=__version__, instructions=instructions)
        server.request_handlers |= {kind: partial(_handle_in_version_1, one) for kind, one in handlers.items()}
        return cast(Server[Any], server)
    return Server(
        "silo",
        version=__version__,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


async def _handle_in_version_1(handler: Any, request: Any) -> object:
    return cast(Any, types.ServerResult)(await handler(None, request.params))


def _invalid_params(message: str) -> Exception:
    if _IS_VERSION_1:
        return cast(Exception, cast(Any, mcp).McpError(types.ErrorData(code=types.INVALID_PARAMS, message=message)))
    return mcp.MCPError(types.INVALID_PARAMS, message)


def _tool(tool: ToolSpec | ToolInfo, with_hint: bool = False) -> types.Tool:
    fields = {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
    return types.Tool.model_validate(fields | ({"annotations": {"readOnlyHint": tool.read_only}} if with_hint else {}))


def _call(hosted: HostedRun, name: str, arguments: dict[str, Any]) -> CallResult:
    try:
        action = action_of(name, arguments, hosted.task, hosted.answer_schema)
        if isinstance(action, ScriptedCall):
            return hosted.call(name, arguments)
        if isinstance(action, RefusedAnswer):
            return hosted.refuse_answer(action)
        if isinstance(action, Said):
            result = hosted.say(action.text)
            return CallResult(USER_HAS_LEFT, False) if result.output is None else result
    except SiloError as error:
        return CallResult(refusal_output(error), True)
    if not hosted.finish(action.output):
        return OVER
    note = crash_note(hosted.crashed_after_writing)
    return CallResult(RECORDED + (f" Warning: {note}." if note else ""), False)
