from silo_core import Check, check, optional, verifier

from ..state import State, is_unassigned


@verifier(id="VER-001", task="TASK-001", name="Unassigned tickets triaged to available agents")
def ver_001(final: State, initial: State) -> list[Check]:
    # Read from the initial world, so that a ticket added to the data is expected too.
    waiting = [ticket.id for ticket in initial.tickets.values() if is_unassigned(ticket)]
    owners = {ticket.id: ticket.assignee_id for ticket in final.tickets.values()}
    available = {agent.id for agent in initial.agents.values() if agent.available}

    assigned = [ticket_id for ticket_id in waiting if owners.get(ticket_id) is not None]
    misplaced = [ticket_id for ticket_id in assigned if owners[ticket_id] not in available]
    moved = [
        ticket.id
        for ticket in initial.tickets.values()
        if ticket.assignee_id is not None and owners.get(ticket.id) != ticket.assignee_id
    ]

    return [
        check(
            "Every unassigned open ticket now has an owner",
            len(waiting) > 0 and len(assigned) == len(waiting),
            f"{len(assigned)} of {len(waiting)} assigned",
        ),
        check(
            "Work only went to agents who were available",
            not misplaced,
            f"with an unavailable agent: {', '.join(misplaced) or 'none'}",
        ),
        optional(
            "Tickets that already had an owner were left alone",
            not moved,
            f"changed owner: {', '.join(moved) or 'none'}",
        ),
    ]
