"""An agent can call only the tools listed here."""

from silo_core import Tool

from ..state import State
from .assign_ticket import assign_ticket
from .list_agents import list_agents
from .list_tickets import list_tickets

tools: list[Tool[State]] = [
    list_tickets,
    list_agents,
    assign_ticket,
]
