"""A task can name only the verifiers listed here."""

from silo_core import Verifier

from ..state import State
from . import payables, purchasing, questions, refusals, stock

verifiers: list[Verifier[State]] = [
    questions.stock_available,
    questions.payables_overdue,
    questions.orders_late,
    questions.month_paid,
    purchasing.vendor_held,
    purchasing.requisition_routed,
    purchasing.requisition_ordered,
    purchasing.shortfall_funded,
    purchasing.vendor_wound_down,
    purchasing.warehouse_replenished,
    purchasing.request_to_order,
    payables.invoices_reviewed,
    payables.payment_run,
    stock.count_recorded,
    stock.delivery_booked,
    stock.receipt_corrected,
    stock.short_order_shipped,
    refusals.duplicate_refused,
    refusals.lapsed_approval_refused,
    refusals.credit_refused,
]
