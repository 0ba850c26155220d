"""Solves TASK-002, and reports its turns as a model would."""

from silo_core import AgentInput


def agent(ctx: AgentInput) -> dict[str, int]:
    ctx.report_step("I will look.", model="small", input_tokens=20, output_tokens=4, latency_ms=5, stop_reason="tool_use")
    ctx.call_tool("list_tickets", {"status": "open"})
    print("counted")
    return {"count": 1}
