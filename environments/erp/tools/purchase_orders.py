"""Orders to vendors: draft, then issued, and received in full or closed short."""

from datetime import date, timedelta

from silo_core import ToolError, tool

from ..state import (
    Line,
    PurchaseOrder,
    PurchaseStatus,
    Quote,
    State,
    outstanding,
    receipts_of,
    received,
    total_cents,
    usable_quotes,
)
from .support import (
    Page,
    Text,
    View,
    find,
    log,
    next_id,
    paged,
    require_funds,
    require_no_hold,
    require_not_past,
    require_status,
    view,
)


def show(state: State, order: PurchaseOrder) -> View:
    name = state.vendors[order.vendor_id].name
    return view(order, vendorName=name, totalCents=total_cents(order.lines), outstanding=outstanding(state, order))


def quote_for(state: State, vendor_id: str, line: Line) -> Quote:
    if quote := usable_quotes(state, line.item_id, line.quantity).get(vendor_id):
        return quote
    raise ToolError("not_allowed", f"{vendor_id} has no current quote for {line.quantity} of {line.item_id}.")


@tool(read_only=True)
def list_purchase_orders(
    state: State, status: PurchaseStatus | None = None, vendor_id: str | None = None, page: Page = 1
) -> View:
    """Show purchase orders, the oldest first. An order stays issued until all of it has arrived."""
    rows = (
        o for o in state.purchase_orders.values() if status in (None, o.status) and vendor_id in (None, o.vendor_id)
    )
    return paged(state, rows, page, show)


@tool(read_only=True)
def get_purchase_order(state: State, order_id: str) -> View:
    """Show a purchase order, with its receipts and invoices."""
    order = find(state.purchase_orders, order_id, "purchase order")
    invoices = [invoice.id for invoice in state.invoices.values() if invoice.order_id == order_id]
    return show(state, order) | {"receipts": receipts_of(state, order), "invoiceIds": invoices}


@tool
def create_purchase_order(state: State, requisition_id: str, vendor_id: str) -> View:
    """Draft an order for all of an approved requisition, at the vendor's quoted prices and lead times."""
    requisition = find(state.requisitions, requisition_id, "requisition")
    require_status(requisition, "approved")
    require_no_hold(state, vendor_id)
    quoted = [(line, quote_for(state, vendor_id, line)) for line in requisition.lines]
    lines = [line.model_copy(update={"unit_price_cents": quote.unit_price_cents}) for line, quote in quoted]
    require_funds(state, requisition.budget_id, total_cents(lines) - total_cents(requisition.lines))

    order = PurchaseOrder(
        id=next_id(state, "PO"),
        requisition_id=requisition_id,
        vendor_id=vendor_id,
        warehouse_id=requisition.warehouse_id,
        created_date=state.now,
        expected_date=state.now + timedelta(days=max(quote.lead_days for _, quote in quoted)),
        lines=lines,
    )
    state.purchase_orders[order.id] = order
    requisition.status = "ordered"
    log(state, order, f"Drafted from {requisition_id}")
    return show(state, order)


@tool
def issue_purchase_order(state: State, order_id: str) -> View:
    """Send a draft order to its vendor."""
    order = find(state.purchase_orders, order_id, "purchase order")
    require_status(order, "draft")
    require_no_hold(state, order.vendor_id)

    order.status = "issued"
    log(state, order, "Issued")
    return show(state, order)


@tool
def reschedule_purchase_order(state: State, order_id: str, expected_date: date) -> View:
    """Record a new delivery date that the vendor has given."""
    order = find(state.purchase_orders, order_id, "purchase order")
    require_status(order, "issued")
    require_not_past(state, expected_date)

    log(state, order, f"Delivery moved from {order.expected_date} to {expected_date}")
    order.expected_date = expected_date
    return show(state, order)


@tool
def cancel_purchase_order(state: State, order_id: str, reason: Text) -> View:
    """Cancel an order of which nothing has arrived. Its requisition can then be ordered again."""
    order = find(state.purchase_orders, order_id, "purchase order")
    require_status(order, "draft", "issued")
    if received(state, order):
        raise ToolError("invalid_state", f"Part of {order.id} has arrived. Close it instead.")

    order.status = "cancelled"
    state.requisitions[order.requisition_id].status = "approved"
    log(state, order, f"Cancelled: {reason}")
    return show(state, order)


@tool
def close_purchase_order(state: State, order_id: str, reason: Text) -> View:
    """Give up on the rest of a partly delivered order, and free its share of the budget."""
    order = find(state.purchase_orders, order_id, "purchase order")
    require_status(order, "issued")
    if not received(state, order):
        raise ToolError("invalid_state", f"Nothing of {order.id} has arrived. Cancel it instead.")

    order.status = "closed"
    log(state, order, f"Closed short: {reason}")
    return show(state, order)
