"""Requests to buy: draft, then submitted, approved and ordered."""

from datetime import date

from silo_core import ToolError, tool

from ..state import Requisition, RequisitionStatus, State, approvers, total_cents
from .support import (
    Page,
    Text,
    View,
    Wanted,
    dollars,
    find,
    log,
    next_id,
    paged,
    priced,
    require_funds,
    require_not_past,
    require_status,
    view,
)


def show(state: State, requisition: Requisition) -> View:
    department = state.budgets[requisition.budget_id].department
    return view(requisition, department=department, totalCents=total_cents(requisition.lines))


def require_authority(state: State, requisition: Requisition, approver_id: str) -> None:
    approver = find(state.employees, approver_id, "employee")
    if approver.id == requisition.requester_id:
        raise ToolError("not_allowed", f"{approver.name} raised {requisition.id}, and so cannot approve it.")
    if approver.id not in approvers(state, requisition):
        need = f"{dollars(total_cents(requisition.lines))} in {state.budgets[requisition.budget_id].department}"
        raise ToolError("not_allowed", f"{approver.name} has no current approval limit that covers {need}.")


@tool(read_only=True)
def list_requisitions(
    state: State, status: RequisitionStatus | None = None, requester_id: str | None = None, page: Page = 1
) -> View:
    """Show requisitions, the oldest first."""
    rows = (
        r for r in state.requisitions.values() if status in (None, r.status) and requester_id in (None, r.requester_id)
    )
    return paged(state, rows, page, show)


@tool(read_only=True)
def get_requisition(state: State, requisition_id: str) -> View:
    """Show a requisition, and the purchase orders made from it."""
    requisition = find(state.requisitions, requisition_id, "requisition")
    orders = [order.id for order in state.purchase_orders.values() if order.requisition_id == requisition_id]
    return show(state, requisition) | {"orderIds": orders}


@tool
def create_requisition(
    state: State, requester_id: str, budget_id: str, warehouse_id: str, needed_by: date, lines: list[Wanted]
) -> View:
    """Draft a requisition, valued at the items' standard cost.

    Args:
        budget_id: A budget of the requester's own department.
        warehouse_id: Where the goods are to be delivered.
    """
    requester, budget = find(state.employees, requester_id, "employee"), find(state.budgets, budget_id, "budget")
    find(state.warehouses, warehouse_id, "warehouse")
    require_not_past(state, needed_by)
    if requester.department != budget.department:
        raise ToolError("not_allowed", f"{requester.name} is in {requester.department}, and {budget.id} is not.")
    valued = priced(state, lines, lambda item: item.standard_cost_cents)

    requisition = Requisition(
        id=next_id(state, "REQ"),
        requester_id=requester_id,
        budget_id=budget_id,
        warehouse_id=warehouse_id,
        created_date=state.now,
        needed_by=needed_by,
        lines=valued,
    )
    state.requisitions[requisition.id] = requisition
    log(state, requisition, "Drafted")
    return show(state, requisition)


@tool
def submit_requisition(state: State, requisition_id: str, approver_id: str) -> View:
    """Send a draft to an approver, or a submitted requisition to another one.

    Args:
        approver_id: An employee whose current approval limit covers it.
    """
    requisition = find(state.requisitions, requisition_id, "requisition")
    require_status(requisition, "draft", "submitted")
    require_authority(state, requisition, approver_id)

    requisition.status, requisition.approver_id = "submitted", approver_id
    log(state, requisition, f"Submitted to {approver_id}")
    return show(state, requisition)


@tool
def approve_requisition(state: State, requisition_id: str) -> View:
    """Record that a requisition's approver has approved it. This commits its value against the budget."""
    requisition = find(state.requisitions, requisition_id, "requisition")
    require_status(requisition, "submitted")
    assert requisition.approver_id, "submit_requisition names one"
    require_authority(state, requisition, requisition.approver_id)
    require_funds(state, requisition.budget_id, total_cents(requisition.lines))

    requisition.status = "approved"
    log(state, requisition, f"Approved by {requisition.approver_id}")
    return show(state, requisition)


@tool
def reject_requisition(state: State, requisition_id: str, reason: Text) -> View:
    """Record that a requisition's approver has turned it down."""
    requisition = find(state.requisitions, requisition_id, "requisition")
    require_status(requisition, "submitted")

    requisition.status = "rejected"
    log(state, requisition, f"Rejected by {requisition.approver_id}: {reason}")
    return show(state, requisition)


@tool
def cancel_requisition(state: State, requisition_id: str, reason: Text) -> View:
    """Withdraw a requisition that has not been ordered, and free what it had committed."""
    requisition = find(state.requisitions, requisition_id, "requisition")
    require_status(requisition, "draft", "submitted", "approved")

    requisition.status = "cancelled"
    log(state, requisition, f"Cancelled: {reason}")
    return show(state, requisition)
