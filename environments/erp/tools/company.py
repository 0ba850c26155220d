"""People, their approval limits, budgets and the audit log."""

from silo_core import ToolError, tool

from ..state import ApprovalLimit, Budget, Department, State, commitments, remaining_cents
from .support import Page, Positive, Search, View, dollars, find, log, matches, paged, require_funds, view


def show_limit(state: State, limit: ApprovalLimit) -> View:
    employee = state.employees[limit.employee_id]
    return view(limit, employeeName=employee.name, department=employee.department)


def show_budget(state: State, budget: Budget) -> View:
    return view(budget, remainingCents=remaining_cents(state, budget.id))


@tool(read_only=True)
def list_employees(state: State, search: Search = "", department: Department | None = None, page: Page = 1) -> View:
    """Look people up in the staff directory."""
    rows = (e for e in state.employees.values() if matches(search, e.name) and department in (None, e.department))
    return paged(state, rows, page)


@tool(read_only=True)
def list_approval_limits(state: State, department: Department | None = None, page: Page = 1) -> View:
    """Show who may approve requisitions, up to what amount and until when. Lapsed limits are listed too."""
    limits = state.approval_limits.values()
    rows = (limit for limit in limits if department in (None, state.employees[limit.employee_id].department))
    return paged(state, rows, page, show_limit)


@tool(read_only=True)
def list_budgets(state: State, department: Department | None = None, page: Page = 1) -> View:
    """Show this financial year's budgets, with what is left of each."""
    return paged(state, (b for b in state.budgets.values() if department in (None, b.department)), page, show_budget)


@tool(read_only=True)
def get_budget(state: State, budget_id: str) -> View:
    """Show a budget, and each requisition or order that has a claim on it."""
    budget = find(state.budgets, budget_id, "budget")
    return show_budget(state, budget) | {"commitmentsCents": commitments(state, budget_id)}


@tool
def transfer_budget(state: State, from_budget_id: str, to_budget_id: str, amount_cents: Positive) -> list[View]:
    """Move uncommitted money between two budgets of one department."""
    source, target = find(state.budgets, from_budget_id, "budget"), find(state.budgets, to_budget_id, "budget")
    if source.id == target.id or source.department != target.department:
        raise ToolError("not_allowed", "Money moves only between two different budgets of the same department.")
    require_funds(state, source.id, amount_cents)

    source.amount_cents -= amount_cents
    target.amount_cents += amount_cents
    log(state, source, f"Moved {dollars(amount_cents)} to {target.id}")
    return [show_budget(state, source), show_budget(state, target)]


@tool(read_only=True)
def list_audit_log(state: State, record_id: str | None = None, page: Page = 1) -> View:
    """Show recent changes, the newest first.

    Args:
        record_id: Only changes to this record, such as VEN-001 or INV-001.
    """
    return paged(state, (e for e in reversed(list(state.audit_log.values())) if record_id in (None, e.record_id)), page)
