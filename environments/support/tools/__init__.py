"""The agent and the user can call only the tools listed here, and each only their own."""

from silo_core import Tool

from ..state import State
from .accounts import (
    block_key,
    change_plan,
    find_customer,
    get_account,
    list_plans,
    order_key,
    unlock_account,
    verify_customer,
)
from .rides import end_ride, get_bike, list_rides, refund_ride
from .user import check_phone, push_bike_into_dock, turn_on_bluetooth, update_app

tools: list[Tool[State]] = [
    find_customer,
    verify_customer,
    get_account,
    list_plans,
    change_plan,
    block_key,
    order_key,
    unlock_account,
    list_rides,
    get_bike,
    refund_ride,
    end_ride,
    check_phone,
    turn_on_bluetooth,
    update_app,
    push_bike_into_dock,
]
