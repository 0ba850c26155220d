"""Export runs as conversations with their rewards, for training."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal

from msgspec import to_builtins

from silo_core.authoring.agents import ToolSpec
from silo_core.authoring.answer_schema import AnswerSchema, find_answer_schema
from silo_core.episode.submit_answer import RECORDED, SUBMIT, refusal_output, submit_tool, submitted_output
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.chat_forms import anthropic_result, anthropic_tool, openai_tool, parse_arguments
from silo_core.jsondata.values import Json, as_result_text, as_text, compact, same
from silo_core.project.layout import Project
from silo_core.project.tasks import Task, read_task
from silo_core.scoring.grade import reward_doubt
from silo_core.store.events import MessageEvent, ModelStep, ToolReturn, UserLeft
from silo_core.store.recording import Recording, Step
from silo_core.store.run import Run, original_of
from silo_core.transcripts.user_side import USER_SIDE, UserCall, UserSide
from silo_core.workers.jobs import ListTools, ToolInfo
from silo_core.workers.pool import Pool

ExportFormat = Literal["openai", "anthropic", "trl"]


@dataclass
class _Turn:
    role: str
    text: str = ""
    calls: list[Step] = field(default_factory=list)
    from_model: bool = False
    """A model requests all the calls of a turn at once. Other agents see each result first: one call per turn."""
    is_delivered: bool = False
    """Whether it passed between the agent and a task's user."""
    user_action: Step | UserLeft | None = None
    """Set on a turn that only marks the place of something that the user did."""

    @property
    def takes_a_call(self) -> bool:
        return self.role == "assistant" and not self.is_delivered and (self.from_model or not self.calls)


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
        schema = _answer_schema(project, run)
        turns, as_tool = _turns(run, schema), anthropic_tool if form == "anthropic" else openai_tool
        if run.problems and on_damaged:
            on_damaged(run.problems[0])
            continue
        if run.problems:
            raise SiloError.of(run.problems[0])
        if run.result is None:
            raise SiloError("run_ungraded", f"{run.id} has no grade.")
        if run.grade and (doubt := reward_doubt(run.grade)):
            message = f"The reward of {run.id}, {run.reward:g}, is not fit to train on. {doubt}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        messages, user_side = _messages(turns, {"openai": _as_openai, "anthropic": _as_anthropic, "trl": _as_trl}[form])
        system = "\n\n".join(turn.text for turn in turns if turn.role == "system") if form == "anthropic" else ""
        tools: list[ToolInfo | ToolSpec] = [*tools_of(run), *([submit_tool(schema)] if schema else [])]
        yield {
            **({"system": system} if system else {}),
            "messages": messages,
            "tools": [as_tool(one.name, one.description, one.input_schema) for one in tools],
            "taskId": run.info.task_id,
            "runId": run.id,
            "reward": run.reward,
            "passed": run.passed,
            "verdict": run.verdict,
            **({"crashedAfterWriting": list(steps)} if (steps := run.crashed_after_writing) else {}),
            "terminationReason": run.termination_reason,
            "answered": bool(as_text(run.recording.output)),
            **({USER_SIDE: to_builtins(user_side)} if run.recording.has_user or user_side.calls else {}),
        }


def _list_tools(project: Project, environment: str, task: Task | None = None) -> list[ToolInfo]:
    with suppress(SiloError), Pool(project.environment(environment)) as pool:
        return [tool for tool in pool.run(ListTools(task), "create_state") if tool.actor == "agent"]
    return []  # The environment is missing or broken, so export the runs without tool schemas.


def _answer_schema(project: Project, run: Run) -> AnswerSchema | None:
    """Return today's schema for a run's answer. If its task is gone, go by the task as it was."""
    with suppress(SiloError):
        environment, task = project.environment(run.info.environment), run.info.task
        with suppress(SiloError):
            task = read_task(environment, task.id)
        return find_answer_schema(environment, task)
    return None


def _submission(recording: Recording, schema: AnswerSchema | None) -> Step | None:
    """Return the answer as a call of `submit_answer`. Return None if it is text that was no such call's argument."""
    output = recording.output
    if schema is None or output is None or (isinstance(output, str) and not same(schema.read(output), output)):
        return None
    result: Json = RECORDED
    try:
        submitted_output(schema, {"answer": output})
    except SiloError as error:
        result = refusal_output(error)
    return Step(len(recording.steps) + 1, SUBMIT, {"answer": output}, result, result != RECORDED, 0, [], [], None)


def _turns(run: Run, schema: AnswerSchema | None) -> list[_Turn]:
    """Group a run's messages and calls into turns, adding the prompt and the final answer if they are missing."""
    recording, turns, steps = run.recording, list[_Turn](), iter(run.recording.steps)
    for event in recording.events:
        if isinstance(event, MessageEvent):
            is_delivered = recording.has_user and event.role != "system"
            while is_delivered and event.role == "assistant" and turns and turns[-1].from_model and not turns[-1].calls:
                turns.pop()  # The model's reply, of which this is the delivery.
            turns.append(_Turn(event.role, event.text, is_delivered=is_delivered))
        elif isinstance(event, ModelStep) and event.actor == "agent":
            turns.append(_Turn(event.role, event.text, from_model=True))
        elif isinstance(event, UserLeft):
            turns.append(_Turn("user", user_action=event))
        elif isinstance(event, ToolReturn):
            if (step := next(steps)).actor == "user":
                turns.append(_Turn("user", user_action=step))
                continue
            if not (turns and turns[-1].takes_a_call):
                turns.append(_Turn("assistant"))
            turns[-1].calls.append(step)
    replies = [turn for turn in turns if turn.role == "assistant" and turn.text]
    answer = as_text(recording.output)
    is_replied = replies and replies[-1].text == answer and not replies[-1].calls
    if not (is_replied and answer == recording.output) and (submission := _submission(recording, schema)):
        if not (turns and turns[-1].takes_a_call):
            turns.append(_Turn("assistant"))
        turns[-1].calls.append(submission)
    elif answer and not is_replied:
        turns.append(_Turn("assistant", answer))
    # An imported conversation has its own prompt.
    if recording.opening or not any(turn.role == "user" and not turn.user_action for turn in turns):
        original = original_of(run)  # A saved replay has a later prompt, which the agent never saw.
        start = original.recording.start
        prompt = [_Turn("user", original.info.task.instruction, is_delivered=recording.has_user)]
        if recording.has_user and turns and turns[0].role == "system":
            turns[1:1] = prompt
        else:
            turns[:0] = [_Turn("system", start.policy if start else ""), *prompt]
    return [turn for turn in turns if turn.text or turn.calls or turn.is_delivered or turn.user_action]


def _messages(turns: list[_Turn], write: Callable[[_Turn], Iterator[Json]]) -> tuple[list[Json], UserSide]:
    """Write the turns that the agent saw, and set the rest apart with their places."""
    messages, side = list[Json](), UserSide()
    for turn in turns:
        if isinstance(action := turn.user_action, Step):
            side.calls.append(UserCall(len(messages), action.tool, action.input))
        elif action:
            side.left_after = len(messages)
        else:
            if turn.role == "assistant" and not (turn.is_delivered or turn.calls):
                side.unheard.append(len(messages))
            messages += write(turn)
    return messages, side


def _arguments(step: Step) -> Json:
    """Return a call's arguments. Text, which no tool accepts, is quoted if it would be read back as valid arguments."""
    is_ambiguous = isinstance(step.input, str) and isinstance(parse_arguments(step.input), dict)
    return compact(step.input) if is_ambiguous else step.input


def _as_openai(turn: _Turn) -> Iterator[Json]:
    calls = [
        {
            "id": f"call_{step.number}",
            "type": "function",
            "function": {"name": step.tool, "arguments": as_text(_arguments(step))},
        }
        for step in turn.calls
    ]
    if calls:
        yield {"role": turn.role, "content": turn.text or None, "tool_calls": calls}
    else:
        yield {"role": turn.role, "content": turn.text}
    for step in turn.calls:
        yield {"role": "tool", "tool_call_id": f"call_{step.number}", "content": as_result_text(step.output)}


def _as_trl(turn: _Turn) -> Iterator[Json]:
    """Write a turn as chat templates want it: arguments as objects, no null content, and results with a name."""
    message, *results = _as_openai(turn)
    for call, step in zip(message.get("tool_calls", []), turn.calls, strict=True):
        call["function"]["arguments"] = _arguments(step)
    yield message | {"content": turn.text}
    yield from (result | {"name": step.tool} for result, step in zip(results, turn.calls, strict=True))


def _as_anthropic(turn: _Turn) -> Iterator[Json]:
    if turn.role == "system":
        return
    blocks: list[Json] = [{"type": "text", "text": turn.text}] if turn.text or not turn.calls else []
    blocks += [
        {"type": "tool_use", "id": f"call_{one.number}", "name": one.tool, "input": _arguments(one)}
        for one in turn.calls
    ]
    yield {"role": "assistant" if turn.role == "assistant" else "user", "content": blocks}
    if results := [anthropic_result(f"call_{c.number}", as_result_text(c.output), c.is_error) for c in turn.calls]:
        yield {"role": "user", "content": results}
