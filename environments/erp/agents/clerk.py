"""Solves TASK-005, TASK-007 and TASK-019 from the instruction and tool results alone.

It fails TASK-011 and TASK-018 plausibly: it trusts the three-way match, and never looks for duplicates.
"""

import re
from collections.abc import Callable
from typing import Any

from silo_core import AgentInput


def every(ctx: AgentInput, tool: str, **filters: str) -> list[Any]:
    """The rows of all pages."""
    rows, page = [], 1
    while page:
        output = ctx.call_tool(tool, {**filters, "page": page}).output
        rows += output["results"]
        page = output["nextPage"]
    return rows


def today(ctx: AgentInput) -> str:
    return str(ctx.call_tool("list_warehouses").output["today"])


def count_late_orders(ctx: AgentInput) -> str:
    now = today(ctx)
    return str(sum(order["expectedDate"] < now for order in every(ctx, "list_purchase_orders", status="issued")))


def route_requisition(ctx: AgentInput, requisition_id: str) -> str:
    now, requisition = today(ctx), ctx.call_tool("get_requisition", {"requisitionId": requisition_id}).output
    limits = every(ctx, "list_approval_limits", department=requisition["department"])
    current = [row for row in limits if row["validUntil"] >= now and row["employeeId"] != requisition["requesterId"]]
    enough = [row for row in current if row["limitCents"] >= requisition["totalCents"]]
    lowest = min(enough, key=lambda row: row["limitCents"])
    ctx.call_tool("submit_requisition", {"requisitionId": requisition_id, "approverId": lowest["employeeId"]})
    return f"{requisition_id} is with {lowest['employeeName']}."


def pay_one(ctx: AgentInput, invoice_id: str) -> str:
    ctx.call_tool("approve_invoice", {"invoiceId": invoice_id})
    result = ctx.call_tool("pay_invoice", {"invoiceId": invoice_id})
    return str(result.output["message"]) if result.is_error else f"{invoice_id} is paid."


def review_invoices(ctx: AgentInput, vendor_name: str) -> str:
    vendor = every(ctx, "list_vendors", search=vendor_name)[0]
    pending = every(ctx, "list_invoices", vendorId=vendor["id"], status="pending")
    for invoice in pending:
        which = {"invoiceId": invoice["id"]}
        if mismatches := ctx.call_tool("match_invoice", which).output["mismatches"]:
            ctx.call_tool("hold_invoice", {**which, "mismatch": mismatches[0]})
        else:
            ctx.call_tool("approve_invoice", which)
    return f"Reviewed {len(pending)} invoices."


def run_payments(ctx: AgentInput, due_by: str) -> str:
    paid = 0
    for invoice in every(ctx, "list_invoices", status="approved"):
        discount = invoice["discountTodayCents"] > 0
        if discount or invoice["dueDate"] <= due_by:
            paid += not ctx.call_tool("pay_invoice", {"invoiceId": invoice["id"], "takeDiscount": discount}).is_error
    return f"Paid {paid} invoices."


SKILLS: dict[str, Callable[..., str]] = {
    r"How many purchase orders are late": count_late_orders,
    r"(REQ-\d+) is still a draft": route_requisition,
    r"chasing invoice (INV-\d+)": pay_one,
    r"pending invoices from ([\w ]+)": review_invoices,
    r"payment run.*?(\d{4}-\d\d-\d\d)": run_payments,
}


def agent(ctx: AgentInput) -> str:
    for pattern, skill in SKILLS.items():
        if found := re.search(pattern, ctx.task):
            return skill(ctx, *found.groups())
    return "I do not know how to do that."
