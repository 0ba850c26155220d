"""Leads: people who have shown interest, and are not yet contacts."""

from silo_core import ToolError, tool

from ..state import Contact, DisqualifyReason, Lead, LeadSource, LeadStatus, State, last_touch
from .contacts import add_contact
from .support import Country, Email, Page, Text, find, log, matches, new_id, owner_in, paged


@tool(read_only=True)
def list_leads(
    state: State,
    query: str = "",
    status: LeadStatus | None = None,
    owner_id: str | None = None,
    unassigned_only: bool = False,
    page: Page = 1,
) -> dict[str, object]:
    """Search leads by name, company or email."""
    leads = (
        lead
        for lead in state.leads.values()
        if matches(query, lead.name, lead.company, lead.email)
        and status in (None, lead.status)
        and owner_id in (None, lead.owner_id)
        and (lead.owner_id is None or not unassigned_only)
    )
    return paged(state, leads, page)


@tool(read_only=True)
def get_lead(state: State, lead_id: str) -> dict[str, object]:
    """Show a lead, such as LEAD-001, and the day of the last call, email or meeting with them."""
    return {**find(state.leads, lead_id, "lead").model_dump(), "lastTouch": last_touch(state, lead_id)}


@tool
def create_lead(
    state: State, name: Text, title: Text, company: Text, email: Email, country: Country, source: LeadSource
) -> Lead:
    """Add a new lead, with no owner."""
    for other in state.leads.values():
        if other.email == email and other.is_open:
            raise ToolError("conflict", f"{email} is an open lead already, {other.id}.")
    lead = Lead(
        id=new_id(state, "LEAD"),
        name=name,
        title=title,
        company=company,
        email=email,
        country=country,
        source=source,
        created_date=state.now,
    )
    state.leads[lead.id] = lead
    log(state, lead.id, "Created")
    return lead


@tool
def assign_lead(state: State, lead_id: str, owner_id: str) -> Lead:
    """Give an open lead to an active user whose territory covers its country."""
    lead = _open_lead(state, lead_id)
    lead.owner_id = owner_in(state, owner_id, lead.country).id
    log(state, lead.id, f"Assigned to {owner_id}")
    return lead


@tool
def qualify_lead(state: State, lead_id: str) -> Lead:
    """Mark a lead as worth pursuing. It needs an owner, and a logged call, email or meeting."""
    lead = _open_lead(state, lead_id)
    if lead.owner_id is None or last_touch(state, lead.id) is None:
        raise ToolError("invalid_state", f"{lead.id} needs an owner, and a logged call, email or meeting.")
    lead.status = "qualified"
    log(state, lead.id, "Qualified")
    return lead


@tool
def disqualify_lead(state: State, lead_id: str, reason: DisqualifyReason) -> Lead:
    """Close a lead that will not be pursued. This cannot be undone."""
    lead = _open_lead(state, lead_id)
    lead.status, lead.disqualify_reason = "disqualified", reason
    log(state, lead.id, f"Disqualified: {reason}")
    return lead


@tool
def convert_lead(state: State, lead_id: str, account_id: str) -> Contact:
    """Turn a qualified lead into a contact at an account. If their company has no account, create that first."""
    lead = _open_lead(state, lead_id)
    if lead.status != "qualified":
        raise ToolError("invalid_state", f"{lead.id} must be qualified first.")
    contact = add_contact(state, account_id, lead.name, lead.title, lead.email)
    lead.status = "converted"
    log(state, lead.id, f"Converted to {contact.id}")
    return contact


def _open_lead(state: State, lead_id: str) -> Lead:
    lead = find(state.leads, lead_id, "lead")
    if not lead.is_open:
        raise ToolError("invalid_state", f"{lead.id} is {lead.status}, and cannot change.")
    return lead
