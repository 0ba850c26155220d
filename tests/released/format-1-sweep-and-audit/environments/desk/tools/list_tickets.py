from silo_core import tool

from ..state import State, Status, is_unassigned


@tool(camel_case=True, read_only=True)
def list_tickets(state: State, status: Status | None = None, unassigned_only: bool = False) -> dict[str, object]:
    """Show the tickets in the queue, with today's date.

    Args:
        status: Only tickets with this status.
        unassigned_only: Only open tickets that have no owner.
    """
    tickets = [
        ticket
        for ticket in state.tickets.values()
        if status in (None, ticket.status) and (is_unassigned(ticket) or not unassigned_only)
    ]
    return {"today": state.now, "results": tickets}
