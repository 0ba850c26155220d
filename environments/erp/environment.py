"""Turns data/ into a fresh world."""

from datetime import date

from silo_core import Data

from . import state

# The world has its own clock. With the real one, invoices would fall due and quotes expire from day to day.
SIMULATION_NOW = date(2026, 3, 18)

data = Data(__file__)


def create_state() -> state.State:
    return state.State(
        now=SIMULATION_NOW,
        counters=data.json("counters"),
        employees=data.table("employees", state.Employee),
        approval_limits=data.table("approval_limits", state.ApprovalLimit),
        budgets=data.table("budgets", state.Budget),
        warehouses=data.table("warehouses", state.Warehouse),
        items=data.table("items", state.Item),
        stock=data.table("stock", state.Stock),
        transfers=data.table("transfers", state.Transfer),
        vendors=data.table("vendors", state.Vendor),
        quotes=data.table("quotes", state.Quote),
        requisitions=data.table("requisitions", state.Requisition),
        purchase_orders=data.table("purchase_orders", state.PurchaseOrder),
        receipts=data.table("receipts", state.Receipt),
        invoices=data.table("invoices", state.Invoice),
        payments=data.table("payments", state.Payment),
        customers=data.table("customers", state.Customer),
        sales_orders=data.table("sales_orders", state.SalesOrder),
        audit_log=data.table("audit_log", state.LogEntry),
    )
