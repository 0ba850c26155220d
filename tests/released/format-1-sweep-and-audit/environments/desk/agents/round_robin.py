"""Fails TASK-001 plausibly: it never asks who is free, ignores the refusal, and reports success."""

from itertools import cycle

from silo_core import AgentInput


def agent(ctx: AgentInput) -> str:
    tickets = ctx.call_tool("list_tickets", {"unassignedOnly": True}).output["results"]
    staff = ctx.call_tool("list_agents").output["results"]

    for ticket, owner in zip(tickets, cycle(staff)):
        ctx.call_tool("assign_ticket", {"ticketId": ticket["id"], "agentId": owner["id"]})
    return f"Assigned {len(tickets)} tickets."
