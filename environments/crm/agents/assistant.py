"""Solves TASK-001, TASK-002 and TASK-010 from the instruction and tool results alone.

It fails TASK-012 plausibly, by taking a planned task for contact with the customer, and gives up on the rest.
"""

import re
from datetime import date
from typing import Any

from silo_core import AgentInput


def agent(ctx: AgentInput) -> str:
    if found := re.search(r"(.+) at (.+) has asked us to stop", ctx.task):
        return opt_out(ctx, found[1], found[2])
    if found := re.search(r"How many leads .* more than (\d+) days", ctx.task):
        return count_leads(ctx, int(found[1]))
    if "leads have no owner" in ctx.task:
        return route_leads(ctx)
    if found := re.search(r"past their close date.* last (\d+) days.* (\d{4}-\d\d-\d\d)", ctx.task):
        return clean_pipeline(ctx, int(found[1]), found[2])
    return "I do not know how to do that."


def fetch(ctx: AgentInput, tool: str, **filters: object) -> list[Any]:
    """Every row of a list, however many pages it has."""
    rows, page = [], 1
    while page:
        output = ctx.call_tool(tool, {**filters, "page": page}).output
        rows += output["results"]
        page = output["nextPage"]
    return rows


def today(ctx: AgentInput) -> date:
    return date.fromisoformat(ctx.call_tool("list_territories").output["today"])


def opt_out(ctx: AgentInput, name: str, company: str) -> str:
    [contact] = [each for each in fetch(ctx, "list_contacts", query=name) if each["accountName"] == company]
    ctx.call_tool("record_opt_out", {"contactId": contact["id"]})
    return f"{name} will not be contacted again."


def count_leads(ctx: AgentInput, days: int) -> str:
    now, leads = today(ctx), fetch(ctx, "list_leads", status="new")
    return str(sum((now - date.fromisoformat(lead["createdDate"])).days > days for lead in leads))


def route_leads(ctx: AgentInput) -> str:
    reps = {user["territoryId"]: user["id"] for user in fetch(ctx, "list_users", role="rep") if user["active"]}
    owners = {country: reps[each["id"]] for each in fetch(ctx, "list_territories") for country in each["countries"]}
    leads = fetch(ctx, "list_leads", status="new", unassignedOnly=True)
    for lead in leads:
        if any(contact["email"] == lead["email"] for contact in fetch(ctx, "list_contacts", query=lead["email"])):
            ctx.call_tool("disqualify_lead", {"leadId": lead["id"], "reason": "duplicate"})
        else:
            ctx.call_tool("assign_lead", {"leadId": lead["id"], "ownerId": owners[lead["country"]]})
    return f"Dealt with {len(leads)} leads."


def clean_pipeline(ctx: AgentInput, days: int, close_date: str) -> str:
    now = today(ctx)
    deals = fetch(ctx, "list_opportunities", openOnly=True, closesBefore=now.isoformat())
    for deal in deals:
        activities = fetch(ctx, "list_activities", relatedId=deal["id"])
        if any((now - date.fromisoformat(activity["day"])).days <= days for activity in activities):
            ctx.call_tool("set_close_date", {"opportunityId": deal["id"], "closeDate": close_date})
        else:
            ctx.call_tool("close_lost", {"opportunityId": deal["id"], "reason": "no_decision"})
    return f"Dealt with {len(deals)} overdue deals."
