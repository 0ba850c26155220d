"""The shop's tools and checks on plain dicts. Silo and the peer both run this file."""

from typing import Any

World = dict[str, Any]
ORDER = "#W0000007"


def get_order(state: World, order_id: str) -> Any:
    return state["orders"][order_id]


def get_user(state: World, user_id: str) -> Any:
    return state["users"][user_id]


def set_city(state: World, user_id: str, city: str) -> Any:
    state["users"][user_id]["address"]["city"] = city
    return state["users"][user_id]


def cancel_order(state: World, order_id: str) -> Any:
    order = state["orders"][order_id]
    order["status"] = "cancelled"
    order["payment_history"].append(order["payment_history"][0] | {"transaction_type": "refund"})
    return order


def checks(final: World) -> dict[str, bool]:
    order = final["orders"][ORDER]
    moved = final["users"][order["user_id"]]["address"]["city"] == "Elsewhere"
    return {"Cancelled": order["status"] == "cancelled", "Refunded": len(order["payment_history"]) == 2, "Moved": moved}
