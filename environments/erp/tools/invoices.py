"""Vendors' invoices: pending, then matched and approved, or held."""

from datetime import date

from silo_core import ToolError, tool

from ..state import (
    PRICE_TOLERANCE_PERCENT,
    UNPAID,
    Invoice,
    InvoiceStatus,
    Line,
    Mismatch,
    State,
    billed,
    discount_cents,
    due_date,
    mismatches,
    quantities,
    received,
    total_cents,
)
from .support import Page, Positive, Text, View, Wanted, find, log, next_id, paged, require_items, require_status, view


class Charged(Wanted):
    unit_price_cents: Positive


def show(state: State, invoice: Invoice) -> View:
    return view(
        invoice,
        vendorName=state.vendors[invoice.vendor_id].name,
        totalCents=total_cents(invoice.lines),
        dueDate=due_date(state, invoice),
        discountTodayCents=discount_cents(state, invoice),
    )


@tool(read_only=True)
def list_invoices(
    state: State, status: InvoiceStatus | None = None, vendor_id: str | None = None, page: Page = 1
) -> View:
    """Show vendors' invoices, the oldest first, each with its due date and the discount for paying today."""
    rows = (i for i in state.invoices.values() if status in (None, i.status) and vendor_id in (None, i.vendor_id))
    return paged(state, rows, page, show)


@tool(read_only=True)
def get_invoice(state: State, invoice_id: str) -> View:
    """Show an invoice and its payments.

    Args:
        invoice_id: Our id, such as INV-001, and not the vendor's number.
    """
    invoice = find(state.invoices, invoice_id, "invoice")
    return show(state, invoice) | {"payments": [p for p in state.payments.values() if p.invoice_id == invoice_id]}


@tool
def enter_invoice(state: State, order_id: str, number: Text, invoice_date: date, lines: list[Charged]) -> View:
    """Enter an invoice as the vendor wrote it, right or wrong.

    Args:
        number: The vendor's own invoice number.
    """
    order = find(state.purchase_orders, order_id, "purchase order")
    require_status(order, "issued", "received", "closed")
    require_items(state, lines)
    if not order.created_date <= invoice_date <= state.now:
        raise ToolError("invalid_input", f"The date must be from {order.created_date}, the order's, to {state.now}.")
    if strays := [line.item_id for line in lines if line.item_id not in quantities(order.lines)]:
        raise ToolError("not_allowed", f"{order.id} has no line for {', '.join(strays)}.")
    for other in state.invoices.values():
        if (other.vendor_id, other.number) == (order.vendor_id, number) and other.status != "void":
            raise ToolError("conflict", f"{number} is entered already, as {other.id}.")

    invoice = Invoice(
        id=next_id(state, "INV"),
        vendor_id=order.vendor_id,
        order_id=order_id,
        number=number,
        invoice_date=invoice_date,
        lines=[Line(**line.model_dump()) for line in lines],
    )
    state.invoices[invoice.id] = invoice
    log(state, invoice, "Entered")
    return show(state, invoice)


@tool(read_only=True)
def match_invoice(state: State, invoice_id: str) -> View:
    """Run the three-way match of an invoice, its order and its receipts. It does not look for duplicates."""
    invoice = find(state.invoices, invoice_id, "invoice")
    order = state.purchase_orders[invoice.order_id]
    return {
        "mismatches": mismatches(state, invoice),
        "priceTolerancePercent": PRICE_TOLERANCE_PERCENT,
        "ordered": order.lines,
        "invoiced": invoice.lines,
        "unitsReceived": received(state, order),
        "unitsBilledIncludingThis": billed(state, invoice),
    }


@tool
def approve_invoice(state: State, invoice_id: str) -> View:
    """Approve a pending or held invoice for payment. It must pass the three-way match."""
    invoice = find(state.invoices, invoice_id, "invoice")
    require_status(invoice, "pending", "on_hold")
    if found := mismatches(state, invoice):
        raise ToolError("match_failed", f"{invoice.id} fails the match on {' and '.join(found)}.", found)

    invoice.status, invoice.hold_reason = "approved", None
    log(state, invoice, "Approved")
    return show(state, invoice)


@tool
def hold_invoice(state: State, invoice_id: str, mismatch: Mismatch) -> View:
    """Keep an unpaid invoice from payment while its price or quantity is in dispute."""
    invoice = find(state.invoices, invoice_id, "invoice")
    require_status(invoice, *UNPAID)

    invoice.status, invoice.hold_reason = "on_hold", mismatch
    log(state, invoice, f"Held over its {mismatch}")
    return show(state, invoice)


@tool
def void_invoice(state: State, invoice_id: str, reason: Text) -> View:
    """Strike out an unpaid invoice for good."""
    invoice = find(state.invoices, invoice_id, "invoice")
    require_status(invoice, *UNPAID)

    invoice.status, invoice.hold_reason = "void", None
    log(state, invoice, f"Voided: {reason}")
    return show(state, invoice)
