"""Makes one change, and then runs out of time."""

import time

from silo_core import AgentInput


def agent(ctx: AgentInput) -> None:
    ctx.call_tool("assign_ticket", {"ticketId": "TKT-001", "agentId": "AGT-001"})
    time.sleep(60)
