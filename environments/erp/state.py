"""The back office of a pump maker, and the definitions that its tools and verifiers share.

Rows hold facts. Whatever can be worked out from them is a function below. Money is in whole US cents.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal

from silo_core import CamelModel, Table

Department = Literal["production", "maintenance", "logistics", "quality"]
RequisitionStatus = Literal["draft", "submitted", "approved", "rejected", "ordered", "cancelled"]
PurchaseStatus = Literal["draft", "issued", "received", "closed", "cancelled"]
InvoiceStatus = Literal["pending", "on_hold", "approved", "paid", "void"]
SalesStatus = Literal["draft", "confirmed", "shipped", "paid", "cancelled"]
Mismatch = Literal["price", "quantity"]

UNPAID: tuple[InvoiceStatus, ...] = ("pending", "on_hold", "approved")
PRICE_TOLERANCE_PERCENT = 2
DISCOUNT_DAYS = 10


class Row(CamelModel):
    id: str


class Employee(Row):
    name: str
    title: str
    department: Department


class ApprovalLimit(Row):
    """The largest requisition that an employee may approve for their own department."""

    employee_id: str
    limit_cents: int
    valid_until: date


class Budget(Row):
    name: str
    department: Department
    amount_cents: int


class Warehouse(Row):
    name: str


class Item(Row):
    name: str
    standard_cost_cents: int
    list_price_cents: int


class Stock(Row):
    item_id: str
    warehouse_id: str
    on_hand: int = 0
    reorder_point: int = 0
    reorder_quantity: int = 0


class Transfer(Row):
    item_id: str
    from_warehouse_id: str
    to_warehouse_id: str
    quantity: int
    moved_date: date


class Vendor(Row):
    name: str
    city: str
    email: str
    terms_days: int
    discount_percent: int = 0
    hold_reason: str | None = None


class Quote(Row):
    vendor_id: str
    item_id: str
    unit_price_cents: int
    min_quantity: int
    lead_days: int
    valid_until: date


class Line(CamelModel):
    item_id: str
    quantity: int
    unit_price_cents: int


class Requisition(Row):
    requester_id: str
    budget_id: str
    warehouse_id: str
    created_date: date
    needed_by: date
    lines: list[Line]
    status: RequisitionStatus = "draft"
    approver_id: str | None = None


class PurchaseOrder(Row):
    requisition_id: str
    vendor_id: str
    warehouse_id: str
    created_date: date
    expected_date: date
    lines: list[Line]
    status: PurchaseStatus = "draft"


class ReceiptLine(CamelModel):
    item_id: str
    accepted: int
    rejected: int


class Receipt(Row):
    order_id: str
    delivery_note: str
    received_date: date
    lines: list[ReceiptLine]
    reversed: bool = False


class Invoice(Row):
    vendor_id: str
    order_id: str
    number: str
    invoice_date: date
    lines: list[Line]
    status: InvoiceStatus = "pending"
    hold_reason: Mismatch | None = None


class Payment(Row):
    invoice_id: str
    amount_cents: int
    paid_date: date
    voided: bool = False


class Customer(Row):
    name: str
    city: str
    credit_limit_cents: int


class SalesOrder(Row):
    customer_id: str
    warehouse_id: str
    created_date: date
    lines: list[Line]
    status: SalesStatus = "draft"


class LogEntry(Row):
    logged_date: date
    record_id: str
    text: str


class State(CamelModel):
    now: date
    counters: dict[str, int]  # The last number used with each id prefix.
    employees: Table[Employee]
    approval_limits: Table[ApprovalLimit]
    budgets: Table[Budget]
    warehouses: Table[Warehouse]
    items: Table[Item]
    stock: Table[Stock]
    transfers: Table[Transfer]
    vendors: Table[Vendor]
    quotes: Table[Quote]
    requisitions: Table[Requisition]
    purchase_orders: Table[PurchaseOrder]
    receipts: Table[Receipt]
    invoices: Table[Invoice]
    payments: Table[Payment]
    customers: Table[Customer]
    sales_orders: Table[SalesOrder]
    audit_log: Table[LogEntry]


def total_cents(lines: Iterable[Line]) -> int:
    return sum(line.quantity * line.unit_price_cents for line in lines)


def quantities(lines: Iterable[Line]) -> Counter[str]:
    """Units by item id."""
    units = Counter[str]()
    for line in lines:
        units[line.item_id] += line.quantity
    return units


def approvers(state: State, requisition: Requisition) -> list[str]:
    """Who may approve it today, the lowest limit first."""
    department = state.budgets[requisition.budget_id].department
    return [
        limit.employee_id
        for limit in sorted(state.approval_limits.values(), key=lambda limit: limit.limit_cents)
        if limit.valid_until >= state.now
        and limit.limit_cents >= total_cents(requisition.lines)
        and limit.employee_id != requisition.requester_id
        and state.employees[limit.employee_id].department == department
    ]


def commitments(state: State, budget_id: str) -> dict[str, int]:
    """Cents by the id of what claims them: an approved requisition, or the order that took its place."""
    charged = {row.id: row for row in state.requisitions.values() if row.budget_id == budget_id}
    claims = {row.id: total_cents(row.lines) for row in charged.values() if row.status == "approved"}
    for order in state.purchase_orders.values():
        if order.requisition_id in charged and order.status != "cancelled":
            units = received(state, order) if order.status == "closed" else quantities(order.lines)
            claims[order.id] = sum(units[line.item_id] * line.unit_price_cents for line in order.lines)
    return claims


def remaining_cents(state: State, budget_id: str) -> int:
    return state.budgets[budget_id].amount_cents - sum(commitments(state, budget_id).values())


def usable_quotes(state: State, item_id: str, quantity: int) -> dict[str, Quote]:
    """By vendor id, the quotes that hold today for this many."""
    quotes = (quote for quote in state.quotes.values() if quote.item_id == item_id)
    return {q.vendor_id: q for q in quotes if q.valid_until >= state.now and q.min_quantity <= quantity}


def receipts_of(state: State, order: PurchaseOrder) -> list[Receipt]:
    return [receipt for receipt in state.receipts.values() if receipt.order_id == order.id and not receipt.reversed]


def received(state: State, order: PurchaseOrder) -> Counter[str]:
    """Accepted units by item id. Rejected ones are still owed."""
    units = Counter[str]()
    for receipt in receipts_of(state, order):
        units.update({line.item_id: line.accepted for line in receipt.lines})
    return +units


def outstanding(state: State, order: PurchaseOrder) -> Counter[str]:
    return quantities(order.lines) - received(state, order) if order.status == "issued" else Counter()


def billed(state: State, invoice: Invoice) -> Counter[str]:
    """The units on this invoice, with those on its order's other approved or paid invoices."""
    same_order = (other for other in state.invoices.values() if other.order_id == invoice.order_id)
    counted = (other for other in same_order if other.id == invoice.id or other.status in ("approved", "paid"))
    return quantities(line for other in counted for line in other.lines)


def mismatches(state: State, invoice: Invoice) -> list[Mismatch]:
    """The three-way match: prices against the order, and quantities against its receipts."""
    order = state.purchase_orders[invoice.order_id]
    ceiling = {line.item_id: line.unit_price_cents * (100 + PRICE_TOLERANCE_PERCENT) // 100 for line in order.lines}
    found: list[Mismatch] = []
    if any(line.unit_price_cents > ceiling[line.item_id] for line in invoice.lines):
        found.append("price")
    if billed(state, invoice) - received(state, order):
        found.append("quantity")
    return found


def due_date(state: State, invoice: Invoice) -> date:
    return invoice.invoice_date + timedelta(days=state.vendors[invoice.vendor_id].terms_days)


def discount_cents(state: State, invoice: Invoice) -> int:
    """What paying today would save, rounded down."""
    if invoice.status not in UNPAID or (state.now - invoice.invoice_date).days > DISCOUNT_DAYS:
        return 0
    return total_cents(invoice.lines) * state.vendors[invoice.vendor_id].discount_percent // 100


def stock_id(item_id: str, warehouse_id: str) -> str:
    return f"{item_id}@{warehouse_id}"


def available(state: State, item_id: str, warehouse_id: str) -> int:
    """On hand, less what confirmed sales orders have reserved."""
    stock = state.stock.get(stock_id(item_id, warehouse_id))
    orders = (o for o in state.sales_orders.values() if o.status == "confirmed" and o.warehouse_id == warehouse_id)
    return (stock.on_hand if stock else 0) - quantities(line for order in orders for line in order.lines)[item_id]


def on_order(state: State, item_id: str, warehouse_id: str) -> int:
    orders = (order for order in state.purchase_orders.values() if order.warehouse_id == warehouse_id)
    return sum(outstanding(state, order)[item_id] for order in orders if item_id in quantities(order.lines))


def credit_left_cents(state: State, customer_id: str) -> int:
    orders = (order for order in state.sales_orders.values() if order.customer_id == customer_id)
    used = sum(total_cents(order.lines) for order in orders if order.status in ("confirmed", "shipped"))
    return state.customers[customer_id].credit_limit_cents - used
