"""The agent loop shared by all providers: get a reply, make its calls or say it to the user, repeat."""

import time

from silo_core.agents.model import Model
from silo_core.authoring.agents import AgentInput
from silo_core.project.models import ModelAgent


class ModelDriver:
    """An agent backed by a model. It is reused for every run in the worker."""

    def __init__(self, agent: ModelAgent) -> None:
        self._name = agent.model
        self._model = Model(agent)

    def __call__(self, ctx: AgentInput) -> str:
        chat = self._model.start_chat(ctx.policy, ctx.tools)
        chat.add_user(ctx.task)
        while not ctx.cancelled:
            began = time.perf_counter()
            reply = self._model.ask(chat)
            ctx.report_step(
                reply.text,
                model=self._name,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                latency_ms=(time.perf_counter() - began) * 1000,
                stop_reason=reply.stop_reason,
            )
            if reply.requests:  # Run in order, because a world handles one call at a time.
                chat.add_results([(one, ctx.call_tool(one.tool, one.arguments)) for one in reply.requests])
            elif not reply.is_paused:
                if (answer := ctx.say(reply.text)) is None:
                    return reply.text
                chat.add_user(answer)
        return ""
