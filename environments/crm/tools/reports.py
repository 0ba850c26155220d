"""Forecasts, quotas and the audit log."""

from typing import Annotated

from pydantic import Field

from silo_core import ToolError, tool

from ..state import Quota, State, forecast, quarter_of
from .support import Page, Quarter, active_user, find, log, new_id, paged


@tool(read_only=True)
def get_forecast(state: State, quarter: Quarter, territory_id: str | None = None) -> dict[str, object]:
    """Compare quota with the deals that close in a quarter, in total and by user, for the company or one territory.

    Open includes negotiation. Weighted is all that is won, with 80% of negotiation, 50% of proposal and 20% of
    discovery.
    """
    if territory_id is not None:
        find(state.territories, territory_id, "territory")
    user_ids = [user.id for user in state.users.values() if territory_id in (None, user.territory_id)]
    return {
        "total": forecast(state, quarter, user_ids),
        "byUser": {user_id: forecast(state, quarter, [user_id]) for user_id in user_ids},
    }


@tool
def set_quota(state: State, user_id: str, quarter: Quarter, amount_cents: Annotated[int, Field(ge=0)]) -> Quota:
    """Set an active user's quota for a quarter that has not begun."""
    user = active_user(state, user_id)
    if quarter <= quarter_of(state.now):
        raise ToolError("invalid_state", f"{quarter} has begun, so its quotas are fixed.")
    existing = [quota.id for quota in state.quotas.values() if (quota.user_id, quota.quarter) == (user.id, quarter)]
    quota_id = existing[0] if existing else new_id(state, "QUO")
    state.quotas[quota_id] = Quota(id=quota_id, user_id=user.id, quarter=quarter, amount_cents=amount_cents)
    log(state, quota_id, f"Set to {amount_cents} cents")
    return state.quotas[quota_id]


@tool(read_only=True)
def list_changes(state: State, record_id: str | None = None, page: Page = 1) -> dict[str, object]:
    """Show today's audit log, oldest first, for every record or for one."""
    return paged(state, (entry for entry in state.audit_log.values() if record_id in (None, entry.record_id)), page)
