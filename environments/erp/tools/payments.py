"""Money paid to vendors, and money owed to them."""

from collections import Counter

from silo_core import ToolError, tool

from ..state import UNPAID, Payment, State, discount_cents, due_date, total_cents
from .support import Page, Text, View, dollars, find, log, next_id, paged, require_no_hold, require_status


@tool(read_only=True)
def list_payments(state: State, vendor_id: str | None = None, page: Page = 1) -> View:
    """Show payments to vendors, the oldest first. A voided one never reached the vendor."""
    rows = (p for p in state.payments.values() if vendor_id in (None, state.invoices[p.invoice_id].vendor_id))
    return paged(state, rows, page)


@tool(read_only=True)
def get_payables_ageing(state: State, vendor_id: str | None = None) -> View:
    """Total the unpaid invoices, approved or not, by how far they are past due.

    Args:
        vendor_id: Leave it out for all vendors.
    """
    if vendor_id is not None:
        find(state.vendors, vendor_id, "vendor")
    cents = Counter(notYetOverdue=0, overdueUpTo30Days=0, overdueLonger=0)
    for invoice in state.invoices.values():
        if invoice.status in UNPAID and vendor_id in (None, invoice.vendor_id):
            late = (state.now - due_date(state, invoice)).days
            age = "notYetOverdue" if late <= 0 else "overdueUpTo30Days" if late <= 30 else "overdueLonger"
            cents[age] += total_cents(invoice.lines)
    return {"today": state.now, "cents": cents}


@tool
def pay_invoice(state: State, invoice_id: str, take_discount: bool = False) -> Payment:
    """Pay an approved invoice today.

    Args:
        take_discount: Deduct the early-payment discount, which some vendors give for a short time.
    """
    invoice = find(state.invoices, invoice_id, "invoice")
    require_status(invoice, "approved")
    require_no_hold(state, invoice.vendor_id)
    discount = discount_cents(state, invoice) if take_discount else 0
    if take_discount and not discount:
        raise ToolError("not_allowed", f"{invoice.id} earns no discount today.")

    amount = total_cents(invoice.lines) - discount
    payment = Payment(id=next_id(state, "PAY"), invoice_id=invoice_id, amount_cents=amount, paid_date=state.now)
    state.payments[payment.id] = payment
    invoice.status = "paid"
    log(state, payment, f"Paid {dollars(amount)} for {invoice_id}")
    return payment


@tool
def void_payment(state: State, payment_id: str, reason: Text) -> Payment:
    """Void a payment that was stopped, or that the bank returned. Its invoice can then be paid again."""
    payment = find(state.payments, payment_id, "payment")
    if payment.voided:
        raise ToolError("invalid_state", f"{payment.id} is voided already.")

    payment.voided = True
    state.invoices[payment.invoice_id].status = "approved"
    log(state, payment, f"Voided: {reason}")
    return payment
