"""Turns data/ into a fresh world."""

from datetime import date

from silo_core import Data, Table

from .state import Account, Activity, Approval, Contact, Lead, Opportunity, Product, Quota, State, Territory, User

SIMULATION_NOW = date(2026, 5, 18)

data = Data(__file__)


def create_state() -> State:
    state = State(
        now=SIMULATION_NOW,
        territories=data.table("territories", Territory),
        users=data.table("users", User),
        quotas=data.table("quotas", Quota),
        leads=data.table("leads", Lead),
        accounts=data.table("accounts", Account),
        contacts=data.table("contacts", Contact),
        products=data.table("products", Product),
        opportunities=data.table("opportunities", Opportunity),
        approvals=data.table("approvals", Approval),
        activities=data.table("activities", Activity),
        audit_log=Table(),
        last_ids={},
    )
    # The counters start from the data, so that a row added by hand never collides with one that a tool makes.
    row_ids = [row_id for _, value in state if isinstance(value, Table) for row_id in value]
    for row_id in row_ids:
        prefix, number = row_id.split("-")
        state.last_ids[prefix] = max(int(number), state.last_ids.get(prefix, 0))
    return state
