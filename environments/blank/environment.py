"""Turns data/ into a fresh world."""

from silo_core import Data

from .state import State

data = Data(__file__)


def create_state() -> State:
    # For example: return State(orders=data.table("orders", Order))
    return {}
