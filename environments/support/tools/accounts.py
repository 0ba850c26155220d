"""The agent's tools for accounts. Nothing is rolled back, so every refusal comes before the write."""

from typing import Any

from silo_core import ToolError, tool

from ..state import KEY_FEE, Plan, State
from .lookup import find


@tool(read_only=True)
def find_customer(state: State, email: str) -> dict[str, str]:
    """Find a customer's id by their email address. This does not verify them."""
    for customer in state.customers.values():
        if customer.email == email.strip().lower():
            return {"customerId": customer.id, "name": customer.name}
    raise ToolError("not_found", f"No customer has the email address {email}.")


@tool(read_only=True)
def verify_customer(state: State, customer_id: str, postcode: str) -> dict[str, bool]:
    """Check the postcode that a customer gave against their account."""
    return {"verified": find(state.customers, customer_id, "customer").postcode == postcode.strip()}


@tool(read_only=True)
def get_account(state: State, customer_id: str) -> dict[str, Any]:
    """Show a customer's plan, credit and key, and why the account is locked, if it is."""
    return find(state.customers, customer_id, "customer").model_dump(by_alias=True, exclude={"postcode"})


@tool(read_only=True)
def list_plans(state: State) -> list[Plan]:
    """List the plans, with their ids and prices."""
    return list(state.plans.values())


@tool
def change_plan(state: State, customer_id: str, plan_id: str) -> Plan:
    """Move a customer to another plan."""
    customer, plan = find(state.customers, customer_id, "customer"), find(state.plans, plan_id, "plan")
    if customer.plan_id == plan.id:
        raise ToolError("invalid_state", f"{customer.name} is on {plan.name} already.")
    customer.plan_id = plan.id
    return plan


@tool
def block_key(state: State, customer_id: str) -> dict[str, str]:
    """Block a customer's key, so that it releases no bike."""
    customer = find(state.customers, customer_id, "customer")
    if customer.key != "active":
        raise ToolError("invalid_state", f"Only an active key can be blocked, and this one is {customer.key}.")
    customer.key = "blocked"
    return {"key": customer.key}


@tool
def order_key(state: State, customer_id: str) -> dict[str, str | int]:
    """Post a new key to a customer whose key is blocked, and charge the fee."""
    customer = find(state.customers, customer_id, "customer")
    if customer.key != "blocked":
        raise ToolError("invalid_state", f"Only a blocked key can be replaced, and this one is {customer.key}.")
    customer.key = "in the post"
    customer.credit_dollars -= KEY_FEE
    return {"key": customer.key, "chargedDollars": KEY_FEE}


@tool
def unlock_account(state: State, customer_id: str) -> dict[str, bool]:
    """Unlock an account that was locked after failed attempts to release a bike."""
    customer = find(state.customers, customer_id, "customer")
    if customer.locked_because is None:
        raise ToolError("invalid_state", f"The account of {customer.name} is not locked.")
    customer.locked_because = None
    return {"locked": False}
