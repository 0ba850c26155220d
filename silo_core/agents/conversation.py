"""The agent loop shared by all providers: get a reply, make its calls or say it to the user, repeat."""

import time
from collections.abc import Iterator

from silo_core.agents.chat import Chat
from silo_core.agents.model import Model
from silo_core.authoring.agents import AgentInput, ToolResult
from silo_core.authoring.answer_schema import compiled
from silo_core.episode.driver import limits_of
from silo_core.episode.limits import LimitEnforcer
from silo_core.episode.outputs import Verbatim
from silo_core.episode.submit_answer import (
    ANSWER_TRIES,
    SUBMIT,
    refusals_note,
    refused_answer,
    submit_tool,
    submitted_output,
)
from silo_core.errors import SiloError
from silo_core.project.models import ModelAgent
from silo_core.project.scripts import RefusedAnswer, Said
from silo_core.store.events import MessageEvent, ToolReturn
from silo_core.store.recording import Recording, Step

_NO_REPLY = "(The user has left.)"  # A chat must not end on the model's own message.


class ModelDriver:
    """An agent backed by a model. It is reused for every run in the worker."""

    def __init__(self, agent: ModelAgent) -> None:
        self._name = agent.model
        self._model = Model(agent)

    def __call__(self, ctx: AgentInput, earlier: Recording | None = None) -> str | Verbatim:
        """Play the task, or go on from the `earlier` part of a forked run."""
        schema = None if ctx.answer_schema is None else compiled(ctx.answer_schema)
        chat = self._model.start_chat(ctx.policy, [*ctx.tools, submit_tool(schema)] if schema else ctx.tools)
        limits = limits_of(ctx)
        if earlier:
            _add_history(chat, ctx.task, earlier)
        else:
            chat.add_user(ctx.task)
        while not ctx.cancelled:
            began = time.perf_counter()
            reply = self._model.ask(chat, limits.seconds_left)
            ctx.report_step(
                reply.text,
                model=self._name,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                latency_ms=(time.perf_counter() - began) * 1000,
                stop_reason=reply.stop_reason,
            )
            results = []
            for request in reply.requests:  # Run in order, because a world handles one call at a time.
                if schema is None or request.tool != SUBMIT:
                    results.append((request, ctx.call_tool(request.tool, request.arguments)))
                    continue
                try:
                    return Verbatim(submitted_output(schema, request.arguments))
                except SiloError as error:
                    results.append((request, _refuse_answer(limits, refused_answer(request.arguments, error))))
            if results:
                chat.add_results(results)
            elif not reply.is_paused:
                if (answer := ctx.say(reply.text)) is None:
                    return reply.text
                chat.add_user(answer)
        return ""


def _refuse_answer(limits: LimitEnforcer, refused: RefusedAnswer) -> ToolResult:
    """Record a refused answer, and return what the model is told. End the run if it was the last try."""
    result, recording = limits.refuse_answer(refused), limits.episode.recording
    if len(recording.refused_answers) >= ANSWER_TRIES:
        raise SiloError("invalid_output", refusals_note(recording))
    return result


def _add_history(chat: Chat, instruction: str, recording: Recording) -> None:
    """Add what the agent has said, heard and called. The user's calls stay hidden, as they were."""
    moves = list(_moves(recording))
    if not (moves and isinstance(moves[0], Said) and moves[0].role == "user"):  # An import has its own opening.
        chat.add_user(instruction)
    unsent: list[str] = []  # Some servers refuse two of the assistant's messages in a row.
    for move in moves:
        if isinstance(move, Said) and move.role == "assistant":
            unsent.append(move.text)
            continue
        if isinstance(move, Step):
            chat.add_call("\n\n".join(unsent), move.tool, move.input, ToolResult(move.output, move.is_error))
        else:
            if unsent:
                chat.add_assistant("\n\n".join(unsent))
            chat.add_user(move.text)
        unsent = []
    if unsent:
        chat.add_assistant("\n\n".join(unsent))
        chat.add_user(_NO_REPLY)


def _moves(recording: Recording) -> Iterator[Said | Step]:
    steps = iter(recording.steps)
    for event in recording.events:
        if isinstance(event, ToolReturn) and (step := next(steps)).actor == "agent":
            yield step
        elif isinstance(event, MessageEvent) and event.role in ("user", "assistant"):
            yield Said(event.role, event.text)
