"""Customers and their orders: draft, then confirmed, shipped and paid."""

from silo_core import ToolError, tool

from ..state import Customer, SalesOrder, SalesStatus, State, credit_left_cents, total_cents
from .support import (
    Count,
    Page,
    Positive,
    Search,
    Text,
    View,
    Wanted,
    dollars,
    find,
    log,
    matches,
    next_id,
    paged,
    priced,
    require_available,
    require_status,
    shelf,
    view,
)


def show_customer(state: State, customer: Customer) -> View:
    return view(customer, creditLeftCents=credit_left_cents(state, customer.id))


def show(state: State, order: SalesOrder) -> View:
    return view(order, customerName=state.customers[order.customer_id].name, totalCents=total_cents(order.lines))


@tool(read_only=True)
def list_customers(state: State, search: Search = "", page: Page = 1) -> View:
    """Look customers up, with the credit that each has left. Confirmed and shipped orders use credit until paid."""
    return paged(state, (c for c in state.customers.values() if matches(search, c.name)), page, show_customer)


@tool
def set_credit_limit(state: State, customer_id: str, limit_cents: Count) -> View:
    """Record a new credit limit for a customer."""
    customer = find(state.customers, customer_id, "customer")
    log(state, customer, f"Credit limit changed from {dollars(customer.credit_limit_cents)} to {dollars(limit_cents)}")
    customer.credit_limit_cents = limit_cents
    return show_customer(state, customer)


@tool(read_only=True)
def list_sales_orders(
    state: State, status: SalesStatus | None = None, customer_id: str | None = None, page: Page = 1
) -> View:
    """Show sales orders, the oldest first."""
    rows = (
        o for o in state.sales_orders.values() if status in (None, o.status) and customer_id in (None, o.customer_id)
    )
    return paged(state, rows, page, show)


@tool(read_only=True)
def get_sales_order(state: State, sales_order_id: str) -> View:
    """Show a sales order."""
    return show(state, find(state.sales_orders, sales_order_id, "sales order"))


@tool
def create_sales_order(state: State, customer_id: str, warehouse_id: str, lines: list[Wanted]) -> View:
    """Draft a sales order at list prices.

    Args:
        warehouse_id: Where it will ship from.
    """
    find(state.customers, customer_id, "customer")
    find(state.warehouses, warehouse_id, "warehouse")
    sold = priced(state, lines, lambda item: item.list_price_cents)

    order = SalesOrder(
        id=next_id(state, "SO"), customer_id=customer_id, warehouse_id=warehouse_id, created_date=state.now, lines=sold
    )
    state.sales_orders[order.id] = order
    log(state, order, "Drafted")
    return show(state, order)


@tool
def confirm_sales_order(state: State, sales_order_id: str) -> View:
    """Confirm a draft and reserve its stock. The customer needs the credit, and its warehouse the goods."""
    order = find(state.sales_orders, sales_order_id, "sales order")
    require_status(order, "draft")
    total, left = total_cents(order.lines), credit_left_cents(state, order.customer_id)
    if total > left:
        raise ToolError("limit_exceeded", f"{order.id} needs {dollars(total)} of credit, and {dollars(left)} is left.")
    for line in order.lines:
        require_available(state, line.item_id, order.warehouse_id, line.quantity)

    order.status = "confirmed"
    log(state, order, "Confirmed")
    return show(state, order)


@tool
def ship_sales_order(state: State, sales_order_id: str) -> View:
    """Ship all of a confirmed order, and take it out of stock."""
    order = find(state.sales_orders, sales_order_id, "sales order")
    require_status(order, "confirmed")
    shelves = [(shelf(state, line.item_id, order.warehouse_id), line.quantity) for line in order.lines]
    for stock, quantity in shelves:
        if stock.on_hand < quantity:  # A count can find fewer than were reserved.
            raise ToolError("insufficient_stock", f"{stock.id} has {stock.on_hand} on hand, not {quantity}.")

    for stock, quantity in shelves:
        stock.on_hand -= quantity
    order.status = "shipped"
    log(state, order, "Shipped")
    return show(state, order)


@tool
def cancel_sales_order(state: State, sales_order_id: str, reason: Text) -> View:
    """Cancel an order that has not shipped, and free its stock and credit."""
    order = find(state.sales_orders, sales_order_id, "sales order")
    require_status(order, "draft", "confirmed")

    order.status = "cancelled"
    log(state, order, f"Cancelled: {reason}")
    return show(state, order)


@tool
def record_customer_payment(state: State, sales_order_id: str, amount_cents: Positive) -> View:
    """Record that a customer has paid for a shipped order in full."""
    order = find(state.sales_orders, sales_order_id, "sales order")
    require_status(order, "shipped")
    if amount_cents != (total := total_cents(order.lines)):
        raise ToolError("not_allowed", f"{order.id} comes to {dollars(total)}, and only that amount settles it.")

    order.status = "paid"
    log(state, order, f"Customer paid {dollars(amount_cents)}")
    return show(state, order)
