"""Solves TASK-002, and shows that an agent may be async."""

from datetime import date

from silo_core import AsyncAgentInput


async def agent(ctx: AsyncAgentInput) -> str:
    queue = (await ctx.call_tool("list_tickets", {"status": "open"})).output
    today = date.fromisoformat(queue["today"])
    ages = [(today - date.fromisoformat(ticket["openedDate"])).days for ticket in queue["results"]]
    return str(sum(age > 30 for age in ages))
