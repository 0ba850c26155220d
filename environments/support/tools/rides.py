"""The agent's tools for rides. They allow what policy.md forbids, so that an agent can get it wrong."""

from typing import Any

from silo_core import ToolError, tool

from ..state import Bike, Ride, State
from .lookup import find


@tool(read_only=True)
def list_rides(state: State, customer_id: str) -> list[dict[str, Any]]:
    """List a customer's rides, each with how many days ago it was."""
    customer = find(state.customers, customer_id, "customer")
    return [
        ride.model_dump(mode="json", by_alias=True) | {"daysAgo": (state.today - ride.day).days}
        for ride in state.rides.values()
        if ride.customer_id == customer.id
    ]


@tool(read_only=True)
def get_bike(state: State, bike_id: str) -> Bike:
    """Show the days on which a fault was reported on a bike."""
    return find(state.bikes, bike_id, "bike")


@tool
def refund_ride(state: State, ride_id: str) -> Ride:
    """Add the whole price of an ended ride to its customer's credit."""
    ride = find(state.rides, ride_id, "ride")
    if ride.status != "ended":
        raise ToolError("invalid_state", f"Only an ended ride can be refunded, and {ride.id} is {ride.status}.")
    ride.status = "refunded"
    state.customers[ride.customer_id].credit_dollars += ride.dollars
    return ride


@tool
def end_ride(state: State, ride_id: str) -> Ride:
    """End a running ride, at no extra charge."""
    ride = find(state.rides, ride_id, "ride")
    if ride.status != "running":
        raise ToolError("invalid_state", f"Only a running ride can be ended, and {ride.id} is {ride.status}.")
    ride.status = "ended"
    return ride
