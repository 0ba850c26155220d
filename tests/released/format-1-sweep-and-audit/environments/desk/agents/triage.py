"""Solves TASK-001: shares the unassigned tickets among the agents who are free."""

from itertools import cycle

from silo_core import AgentInput


def agent(ctx: AgentInput) -> str:
    tickets = ctx.call_tool("list_tickets", {"unassignedOnly": True}).output["results"]
    staff = ctx.call_tool("list_agents", {"availableOnly": True}).output["results"]

    assigned = 0
    for ticket, owner in zip(tickets, cycle(staff)):
        result = ctx.call_tool("assign_ticket", {"ticketId": ticket["id"], "agentId": owner["id"]})
        assigned += not result.is_error
    return f"Assigned {assigned} tickets."
