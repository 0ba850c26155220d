"""Export runs as conversations with their rewards, for training."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.chat_forms import anthropic_result, anthropic_tool, openai_tool, parse_arguments
from silo_core.jsondata.values import Json, as_result_text, as_text, compact
from silo_core.project.layout import Project
from silo_core.project.tasks import Task
from silo_core.store.events import MessageEvent, ModelStep, ToolReturn
from silo_core.store.recording import Step
from silo_core.store.run import Run
from silo_core.workers.jobs import ListTools, ToolInfo
from silo_core.workers.pool import Pool

ExportFormat = Literal["openai", "anthropic"]


@dataclass
class _Turn:
    role: str
    text: str = ""
    calls: list[Step] = field(default_factory=list)
    from_model: bool = False
    """A model requests all the calls of a turn at once. Other agents see each result first: one call per turn."""


def export_runs(
    project: Project, runs: Iterable[Run], form: ExportFormat, on_damaged: Callable[[Problem], object] | None = None
) -> Iterator[dict[str, Any]]:
    """Yield each run as a conversation.

    A damaged run raises SiloError. If `on_damaged` is given, it gets the problem instead, and the run is skipped.
    """

    base_tools = cache(partial(_list_tools, project))

    def tools_of(run: Run) -> list[ToolInfo]:
        """Return today's schemas of the tools that the run's agent was offered."""
        tools, start = base_tools(run.info.environment), run.recording.start
        if start is None or not (start.initial_changes or start.task.allowed_tools is not None):
            return tools
        if not {tool.name for tool in tools}.issuperset(start.tools):  # bind_tools may depend on the world.
            tools = _list_tools(project, run.info.environment, start.task) or tools
        return [tool for tool in tools if tool.name in start.tools]

    for run in runs:
        turns, as_tool = _turns(run), openai_tool if form == "openai" else anthropic_tool
        if run.problems and on_damaged:
            on_damaged(run.problems[0])
            continue
        if run.problems:
            raise SiloError.of(run.problems[0])
        if run.result is None:
            raise SiloError("run_ungraded", f"{run.id} has no grade.")
        conversation = {"messages": list(_as_openai(turns))} if form == "openai" else _as_anthropic(turns)
        yield conversation | {
            "tools": [as_tool(one.name, one.description, one.input_schema) for one in tools_of(run)],
            "taskId": run.info.task_id,
            "runId": run.id,
            "reward": run.reward,
            "passed": run.passed,
            "verdict": run.verdict,
            "terminationReason": run.termination_reason,
            "answered": bool(as_text(run.recording.output)),
        }


def _list_tools(project: Project, environment: str, task: Task | None = None) -> list[ToolInfo]:
    with suppress(SiloError), Pool(project.environment(environment)) as pool:
        return [tool for tool in pool.run(ListTools(task), "create_state") if tool.actor == "agent"]
    return []  # The environment is missing or broken, so export the runs without tool schemas.


def _turns(run: Run) -> list[_Turn]:
    """Group a run's messages and calls into turns, adding the prompt and the final answer if they are missing."""
    recording, turns, steps = run.recording, list[_Turn](), iter(run.recording.steps)
    for event in recording.events:
        if isinstance(event, MessageEvent):
            if (
                recording.has_user
                and turns
                and turns[-1].from_model
                and event.role == "assistant"
                and not turns[-1].calls
            ):
                turns.pop()  # The model's reply, of which this is the delivery.
            turns.append(_Turn(event.role, event.text))
        elif isinstance(event, ModelStep) and event.actor == "agent":
            turns.append(_Turn(event.role, event.text, from_model=True))
        elif isinstance(event, ToolReturn) and (step := next(steps)).actor == "agent":
            if not (turns and turns[-1].role == "assistant" and (turns[-1].from_model or not turns[-1].calls)):
                turns.append(_Turn("assistant"))
            turns[-1].calls.append(step)
    replies = [turn for turn in turns if turn.role == "assistant" and turn.text]
    if (answer := as_text(recording.output)) and not (replies and replies[-1].text == answer and not replies[-1].calls):
        turns.append(_Turn("assistant", answer))
    # An imported conversation has its own prompt.
    if recording.opening or not any(turn.role == "user" for turn in turns):
        policy = recording.start.policy if recording.start else ""
        turns[:0] = [_Turn("system", policy), _Turn("user", run.info.task.instruction)]
    return [turn for turn in turns if turn.text or turn.calls]


def _arguments(step: Step) -> Json:
    """Return a call's arguments. Text, which no tool accepts, is quoted if it would be read back as valid arguments."""
    is_ambiguous = isinstance(step.input, str) and isinstance(parse_arguments(step.input), dict)
    return compact(step.input) if is_ambiguous else step.input


def _as_openai(turns: list[_Turn]) -> Iterator[dict[str, Any]]:
    for turn in turns:
        calls = [
            {
                "id": f"call_{step.number}",
                "type": "function",
                "function": {"name": step.tool, "arguments": as_text(_arguments(step))},
            }
            for step in turn.calls
        ]
        yield {"role": turn.role, "content": turn.text or None} | ({"tool_calls": calls} if calls else {})
        for step in turn.calls:
            yield {"role": "tool", "tool_call_id": f"call_{step.number}", "content": as_result_text(step.output)}


def _as_anthropic(turns: list[_Turn]) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    for turn in (turn for turn in turns if turn.role != "system"):
        blocks: list[dict[str, Any]] = [{"type": "text", "text": turn.text}] if turn.text else []
        blocks += [
            {"type": "tool_use", "id": f"call_{one.number}", "name": one.tool, "input": _arguments(one)}
            for one in turn.calls
        ]
        messages.append({"role": "assistant" if turn.role == "assistant" else "user", "content": blocks})
        results = [anthropic_result(f"call_{c.number}", as_result_text(c.output), c.is_error) for c in turn.calls]
        if results:
            messages.append({"role": "user", "content": results})
    system = "\n\n".join(turn.text for turn in turns if turn.role == "system")
    return ({"system": system} if system else {}) | {"messages": messages}
