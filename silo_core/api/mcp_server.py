"""Serves one episode to an MCP client over stdio. User code runs in a worker, so its prints cannot corrupt stdout."""

import asyncio
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from silo_core.episode.submit_answer import RECORDED, SUBMIT, refusal_output, submit_tool, submitted_output
from silo_core.errors import SiloError
from silo_core.jsondata.values import as_result_text
from silo_core.runner.hosting import OVER, HostedRun
from silo_core.store.crashes import crash_note
from silo_core.version import __version__
from silo_core.workers.jobs import CallResult

_PROMPT = "task"
_INSTRUCTIONS_LIMIT = 2048
_DESCRIPTION_LIMIT = 1024  # Some providers refuse a tool with a longer description.
_MESSAGE_USER = types.Tool(
    name="message_user",
    description="Say something to the user, and get the reply. The user sees nothing else that you write or do.",
    input_schema={
        "type": "object",
        "properties": {"text": {"type": "string"}},
        "required": ["text"],
        "additionalProperties": False,
    },
)
_READ_TASK = types.Tool(
    name="read_task_and_policy",
    description="Return the whole task, and the policy that you must follow. Call it first.",
    input_schema={"type": "object", "properties": {}},
    annotations=types.ToolAnnotations(read_only_hint=True),
)


def serve(hosted: HostedRun) -> None:
    """Serve the run until the client disconnects, then finish it."""
    added = (SUBMIT, _MESSAGE_USER.name) if hosted.task.simulated_user else (SUBMIT,)
    for tool in hosted.tools:
        if tool.name in added:
            raise SiloError(
                "tool_duplicate", f"Over MCP, Silo adds {tool.name}. Give the environment's tool another name."
            )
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
        closing = f"That is the user's first message. Talk to the user only through {_MESSAGE_USER.name}. {closing}"
    policy = hosted.policy.strip() and f"Follow this policy:\n\n{hosted.policy.strip()}"
    briefing = instructions = "\n\n".join(filter(None, [hosted.task.instruction, closing, policy]))
    submit = submit_tool(hosted.answer_schema)
    description = f"{submit.description}\n\nThe task:\n\n{briefing}"
    if len(description) > _DESCRIPTION_LIMIT:
        description = submit.description
    reader = None
    added = [_MESSAGE_USER] if hosted.task.simulated_user else []
    added.append(types.Tool(name=SUBMIT, description=description, input_schema=submit.input_schema))
    if len(briefing) > _INSTRUCTIONS_LIMIT:
        reader = _READ_TASK.name
        while any(tool.name == reader for tool in hosted.tools):
            reader = f"silo_{reader}"
        added.insert(0, _READ_TASK.model_copy(update={"name": reader}))
        instructions = f"If this text is cut short, {reader} gives all of it. End with {SUBMIT}.\n\n{briefing}"
    tools = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.input_schema,
            annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
        )
        for tool in hosted.tools
    ]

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
        return types.CallToolResult(content=[content], is_error=outcome.is_error)

    async def list_prompts(ctx: object, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[types.Prompt(name=_PROMPT, description="The task and the policy.")])

    async def get_prompt(ctx: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != _PROMPT:
            raise MCPError(types.INVALID_PARAMS, f'The only prompt is "{_PROMPT}".')
        message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=briefing))
        return types.GetPromptResult(messages=[message])

    return Server(
        "silo",
        version=__version__,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def _call(hosted: HostedRun, name: str, arguments: dict[str, Any]) -> CallResult:
    if name == _MESSAGE_USER.name and hosted.task.simulated_user:
        return _message_user(hosted, arguments)
    if name != SUBMIT:
        return hosted.call(name, arguments)
    try:
        output = submitted_output(hosted.answer_schema, arguments)
    except SiloError as error:
        return CallResult(refusal_output(error), True)
    if not hosted.finish(output):
        return OVER
    note = crash_note(hosted.crashed_after_writing)
    return CallResult(RECORDED + (f" Warning: {note}." if note else ""), False)


def _message_user(hosted: HostedRun, arguments: dict[str, Any]) -> CallResult:
    if arguments.keys() != {"text"} or not isinstance(arguments["text"], str):
        return CallResult({"code": "invalid_input", "message": "The only argument is text, a required string."}, True)
    result = hosted.say(arguments["text"])
    return CallResult(f"[The user has left. Finish with {SUBMIT}.]", False) if result.output is None else result
