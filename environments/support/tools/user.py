"""The user's tools. The agent is not shown them, and has to ask the user to act."""

from silo_core import ToolError, tool

from ..state import Phone, State


@tool(actor="user", read_only=True)
def check_phone(state: State) -> Phone:
    """See whether your Bluetooth is on, and your Larkspur app is up to date."""
    return state.phone


@tool(actor="user")
def turn_on_bluetooth(state: State) -> Phone:
    """Turn on your phone's Bluetooth."""
    state.phone.bluetooth_on = True
    return state.phone


@tool(actor="user")
def update_app(state: State) -> Phone:
    """Install the latest Larkspur app."""
    state.phone.app_up_to_date = True
    return state.phone


@tool(actor="user")
def push_bike_into_dock(state: State) -> str:
    """Push the bike of your running ride firmly into its dock."""
    # A task starts with at most one running ride, which is the user's.
    for ride in state.rides.values():
        if ride.status == "running":
            ride.docked = True
            return "The dock's light turns green."
    raise ToolError("invalid_state", "You have no running ride, so the dock does not take the bike.")
