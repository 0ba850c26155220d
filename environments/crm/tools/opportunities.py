"""Opportunities, or deals, from discovery to their close."""

from datetime import date

from silo_core import ToolError, tool

from ..state import LossReason, Opportunity, Stage, State, discount_limit, last_touch
from .pricing import require_approved
from .support import (
    Page,
    Text,
    contact_at,
    deal_view,
    find,
    log,
    matches,
    new_id,
    open_deal,
    owner_in,
    paged,
    require_not_past,
)


@tool(read_only=True)
def list_opportunities(
    state: State,
    query: str = "",
    owner_id: str | None = None,
    stage: Stage | None = None,
    open_only: bool = False,
    closes_before: date | None = None,
    page: Page = 1,
) -> dict[str, object]:
    """Search deals by their name or their account's. Amounts are after discount."""
    deals = (
        deal_view(state, deal)
        for deal in state.opportunities.values()
        if matches(query, deal.name, state.accounts[deal.account_id].name)
        and owner_id in (None, deal.owner_id)
        and stage in (None, deal.stage)
        and (deal.is_open or not open_only)
        and (closes_before is None or deal.close_date < closes_before)
    )
    return paged(state, deals, page)


@tool(read_only=True)
def get_opportunity(state: State, opportunity_id: str) -> dict[str, object]:
    """Show a deal, such as OPP-001, with its discount approvals and the day of its last call, email or meeting."""
    deal = find(state.opportunities, opportunity_id, "opportunity")
    return {
        **deal_view(state, deal),
        "approvals": [approval for approval in state.approvals.values() if approval.opportunity_id == deal.id],
        "discountLimitPercent": discount_limit(state, deal),
        "lastTouch": last_touch(state, deal.id),
    }


@tool
def create_opportunity(state: State, account_id: str, name: Text, close_date: date) -> dict[str, object]:
    """Open a deal in discovery, with no products yet. It belongs to the account's owner."""
    account = find(state.accounts, account_id, "account")
    require_not_past(state, close_date)
    deal = Opportunity(
        id=new_id(state, "OPP"),
        account_id=account.id,
        name=name,
        owner_id=account.owner_id,
        close_date=close_date,
        items={},
    )
    state.opportunities[deal.id] = deal
    log(state, deal.id, "Created")
    return deal_view(state, deal)


@tool
def set_close_date(state: State, opportunity_id: str, close_date: date) -> dict[str, object]:
    """Change the day on which an open deal is expected to close."""
    deal = open_deal(state, opportunity_id)
    require_not_past(state, close_date)
    deal.close_date = close_date
    log(state, deal.id, f"Expected to close on {close_date}")
    return deal_view(state, deal)


@tool
def set_primary_contact(state: State, opportunity_id: str, contact_id: str) -> dict[str, object]:
    """Name the person at the account who leads an open deal."""
    deal = open_deal(state, opportunity_id)
    deal.contact_id = contact_at(state, contact_id, deal.account_id).id
    log(state, deal.id, f"Primary contact is {contact_id}")
    return deal_view(state, deal)


@tool
def transfer_opportunity(state: State, opportunity_id: str, owner_id: str) -> dict[str, object]:
    """Give an open deal to an active user whose territory covers the account's country."""
    deal = open_deal(state, opportunity_id)
    deal.owner_id = owner_in(state, owner_id, state.accounts[deal.account_id].country).id
    log(state, deal.id, f"Transferred to {owner_id}")
    return deal_view(state, deal)


@tool
def advance_opportunity(state: State, opportunity_id: str) -> dict[str, object]:
    """Move a deal one stage on, to proposal or to negotiation. It needs products and a primary contact."""
    deal = open_deal(state, opportunity_id)
    if deal.stage == "negotiation":
        raise ToolError("invalid_state", f"{deal.id} is in negotiation. Close it as won or lost.")
    _require_complete(state, deal)
    deal.stage = "proposal" if deal.stage == "discovery" else "negotiation"
    log(state, deal.id, f"Advanced to {deal.stage}")
    return deal_view(state, deal)


@tool
def close_won(state: State, opportunity_id: str) -> dict[str, object]:
    """Close a deal that is in negotiation as won, today. This cannot be undone."""
    deal = open_deal(state, opportunity_id)
    account = state.accounts[deal.account_id]
    if deal.stage != "negotiation":
        raise ToolError("invalid_state", f"{deal.id} is in {deal.stage}, and can be won only from negotiation.")
    if account.credit_hold:
        raise ToolError("not_allowed", f"{account.name} is on credit hold, which only Finance can lift.")
    _require_complete(state, deal)
    require_approved(state, deal, deal.discount_percent)
    deal.stage, deal.close_date = "won", state.now
    log(state, deal.id, "Won")
    return deal_view(state, deal)


@tool
def close_lost(state: State, opportunity_id: str, reason: LossReason) -> dict[str, object]:
    """Close an open deal as lost, today. This cannot be undone."""
    deal = open_deal(state, opportunity_id)
    deal.stage, deal.close_date, deal.loss_reason = "lost", state.now, reason
    log(state, deal.id, f"Lost: {reason}")
    return deal_view(state, deal)


def _require_complete(state: State, deal: Opportunity) -> None:
    if not deal.items or deal.contact_id is None:
        raise ToolError("invalid_state", f"{deal.id} needs at least one product and a primary contact.")
    contact_at(state, deal.contact_id, deal.account_id)
