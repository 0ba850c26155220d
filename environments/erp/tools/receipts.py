"""Goods arriving against purchase orders."""

from silo_core import ToolError, tool

from ..state import Receipt, ReceiptLine, State, outstanding
from .support import (
    Count,
    ItemInput,
    Page,
    Text,
    View,
    find,
    log,
    next_id,
    paged,
    require_available,
    require_items,
    require_status,
    shelf,
)


class Delivered(ItemInput):
    accepted: Count
    rejected: Count = 0


@tool(read_only=True)
def list_receipts(state: State, order_id: str | None = None, delivery_note: str | None = None, page: Page = 1) -> View:
    """Show goods receipts, the oldest first. A reversed one counts for nothing."""
    rows = (
        r
        for r in state.receipts.values()
        if order_id in (None, r.order_id) and delivery_note in (None, r.delivery_note)
    )
    return paged(state, rows, page)


@tool
def receive_goods(state: State, order_id: str, delivery_note: Text, lines: list[Delivered]) -> Receipt:
    """Book a delivery. Accepted units enter stock at the order's warehouse, and rejected ones stay outstanding.

    Args:
        delivery_note: The number on the vendor's paperwork.
    """
    order = find(state.purchase_orders, order_id, "purchase order")
    require_status(order, "issued")
    require_items(state, lines)
    owed = outstanding(state, order)
    for line in lines:
        if not line.accepted + line.rejected:
            raise ToolError("invalid_input", f"The line for {line.item_id} has no units.")
        if line.accepted + line.rejected > owed[line.item_id]:
            raise ToolError("limit_exceeded", f"{order.id} has {owed[line.item_id]} of {line.item_id} outstanding.")

    receipt = Receipt(
        id=next_id(state, "GRN"),
        order_id=order_id,
        delivery_note=delivery_note,
        received_date=state.now,
        lines=[ReceiptLine(**line.model_dump()) for line in lines],
    )
    state.receipts[receipt.id] = receipt
    for line in lines:
        shelf(state, line.item_id, order.warehouse_id).on_hand += line.accepted
    if not outstanding(state, order):
        order.status = "received"
    log(state, receipt, f"Booked against {order_id}")
    return receipt


@tool
def reverse_receipt(state: State, receipt_id: str, reason: Text) -> Receipt:
    """Undo a receipt that was booked wrongly, and take its units out of stock."""
    receipt = find(state.receipts, receipt_id, "receipt")
    order = state.purchase_orders[receipt.order_id]
    if receipt.reversed:
        raise ToolError("invalid_state", f"{receipt.id} is reversed already.")
    require_status(order, "issued", "received")
    for invoice in state.invoices.values():
        if invoice.order_id == order.id and invoice.status in ("approved", "paid"):
            raise ToolError("conflict", f"{invoice.id} is {invoice.status}, and relies on the receipts of {order.id}.")
    for line in receipt.lines:
        require_available(state, line.item_id, order.warehouse_id, line.accepted)

    receipt.reversed, order.status = True, "issued"
    for line in receipt.lines:
        shelf(state, line.item_id, order.warehouse_id).on_hand -= line.accepted
    log(state, receipt, f"Reversed: {reason}")
    return receipt
