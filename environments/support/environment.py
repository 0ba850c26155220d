"""Turns data/ into a fresh world. Each task then sets its own scene, with `initialChanges`."""

from datetime import date

from silo_core import Data

from .state import Bike, Customer, Phone, Plan, Ride, State

# The world has its own clock. With the real one, every ride would soon be too old to refund.
SIMULATION_NOW = date(2026, 5, 20)

data = Data(__file__)


def create_state() -> State:
    return State(
        today=SIMULATION_NOW,
        plans=data.table("plans", Plan),
        customers=data.table("customers", Customer),
        bikes=data.table("bikes", Bike),
        rides=data.table("rides", Ride),
        phone=Phone(),
    )
