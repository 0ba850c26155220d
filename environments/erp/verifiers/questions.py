"""Tasks that ask for a number."""

from decimal import Decimal

from silo_core import Check, VerifierContext, check_number, verifier

from ..state import UNPAID, State, available, due_date, total_cents
from .support import untouched


@verifier(id="VER-002", task="TASK-002", name="Available stock counted")
def stock_available(final: State, initial: State, context: VerifierContext) -> list[Check]:
    units = sum(available(initial, context.task.params["itemId"], site) for site in initial.warehouses)
    return [check_number("The answer is the unreserved stock", context.agent_output, units), untouched(final, initial)]


@verifier(id="VER-004", task="TASK-004", name="Overdue payables totalled")
def payables_overdue(final: State, initial: State, context: VerifierContext) -> list[Check]:
    invoices = (i for i in initial.invoices.values() if i.vendor_id == context.task.params["vendorId"])
    cents = sum(total_cents(i.lines) for i in invoices if i.status in UNPAID and due_date(initial, i) < initial.now)
    return [
        check_number("The answer is the overdue total", context.agent_output, Decimal(cents) / 100),
        untouched(final, initial),
    ]


@verifier(id="VER-005", task="TASK-005", name="Late orders counted")
def orders_late(final: State, initial: State, context: VerifierContext) -> list[Check]:
    late = sum(o.status == "issued" and o.expected_date < initial.now for o in initial.purchase_orders.values())
    return [check_number("The answer counts the late orders", context.agent_output, late), untouched(final, initial)]


@verifier(id="VER-006", task="TASK-006", name="A month's payments totalled")
def month_paid(final: State, initial: State, context: VerifierContext) -> list[Check]:
    params = context.task.params
    cents = sum(
        payment.amount_cents
        for payment in initial.payments.values()
        if initial.invoices[payment.invoice_id].vendor_id == params["vendorId"]
        and (payment.paid_date.year, payment.paid_date.month) == (params["year"], params["month"])
        and not payment.voided
    )
    return [
        check_number(
            "The answer is the total paid", context.agent_output, Decimal(cents) / 100, ignore=[params["year"]]
        ),
        untouched(final, initial),
    ]
