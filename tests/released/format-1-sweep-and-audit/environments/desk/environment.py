"""Turns data/ into a fresh world."""

from datetime import date

from silo_core import Data

from .state import Agent, State, Ticket

# The world has its own clock. With the real one, a ticket's age would change from day to day.
SIMULATION_NOW = date(2026, 3, 16)

data = Data(__file__)


def create_state() -> State:
    return State(now=SIMULATION_NOW, tickets=data.table("tickets", Ticket), agents=data.table("agents", Agent))
