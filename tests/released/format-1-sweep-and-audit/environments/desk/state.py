"""The helpdesk's world, and the definitions that its tools and verifiers share."""

from datetime import date
from typing import Literal

from silo_core import CamelModel, Table

Status = Literal["open", "resolved", "closed"]
Priority = Literal["low", "normal", "high", "urgent"]


class Ticket(CamelModel):
    id: str
    subject: str
    status: Status
    priority: Priority
    customer_id: str
    assignee_id: str | None
    opened_date: date


class Agent(CamelModel):
    """A member of the support staff."""

    id: str
    name: str
    available: bool


class State(CamelModel):
    now: date
    tickets: Table[Ticket]
    agents: Table[Agent]


def days_open(state: State, ticket: Ticket) -> int:
    return (state.now - ticket.opened_date).days


def is_unassigned(ticket: Ticket) -> bool:
    """A finished ticket needs no owner, so only an open one counts."""
    return ticket.status == "open" and ticket.assignee_id is None
