"""The world of Larkspur Bikes, a city bike-share."""

from datetime import date
from typing import Literal

from silo_core import CamelModel, Table

KEY_FEE = 5


class Plan(CamelModel):
    id: str
    name: str
    dollars_per_month: int


class Customer(CamelModel):
    id: str
    name: str
    email: str
    postcode: str  # No tool shows it, so the agent has to ask.
    plan_id: str
    credit_dollars: int  # Negative if the customer owes money.
    key: Literal["active", "blocked", "in the post"]
    locked_because: Literal["bluetooth off", "app out of date"] | None


class Bike(CamelModel):
    id: str
    fault_dates: list[date]


class Ride(CamelModel):
    id: str
    customer_id: str
    bike_id: str
    day: date
    from_station: str
    dollars: int
    status: Literal["running", "ended", "refunded"]
    docked: bool


class Phone(CamelModel):
    """The phone of whoever is in the conversation. Only the user's tools reach it."""

    bluetooth_on: bool = True
    app_up_to_date: bool = True


class State(CamelModel):
    today: date
    plans: Table[Plan]
    customers: Table[Customer]
    bikes: Table[Bike]
    rides: Table[Ride]
    phone: Phone
