from silo_core import ToolError, tool

from ..state import State


@tool(camel_case=True)
def assign_ticket(state: State, ticket_id: str, agent_id: str) -> dict[str, dict[str, str]]:
    """Make an available agent the owner of an open ticket.

    Args:
        ticket_id: Such as TKT-001.
        agent_id: Such as AGT-001.
    """
    # Nothing is rolled back, so every refusal comes before the write.
    if ticket_id not in state.tickets:
        raise ToolError("not_found", f"No ticket {ticket_id}.")
    if agent_id not in state.agents:
        raise ToolError("not_found", f"No agent {agent_id}.")
    ticket, agent = state.tickets[ticket_id], state.agents[agent_id]
    if ticket.status != "open":
        raise ToolError("invalid_state", f"Only open tickets can be assigned, and {ticket.id} is {ticket.status}.")
    if not agent.available:
        raise ToolError("not_allowed", f"{agent.name} is unavailable. Choose another agent.")

    ticket.assignee_id = agent.id
    return {"assigned": {"ticketId": ticket.id, "agentId": agent.id, "agentName": agent.name}}
