"""What the tools share. Nothing is rolled back, so each tool makes all its refusals before its first write."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, TypeVar

from pydantic import Field

from silo_core import Table, ToolError

from ..state import Contact, LogEntry, Opportunity, State, User, amount_cents, covers

Row = TypeVar("Row")

PAGE_SIZE = 20

Page = Annotated[int, Field(ge=1, description=f"Which page of {PAGE_SIZE} results, from 1.")]
Text = Annotated[str, Field(min_length=1)]
Email = Annotated[str, Field(pattern=r"^[a-z0-9._+-]+@[a-z0-9.-]+$", description="In lower case.")]
Country = Annotated[str, Field(pattern=r"^[A-Z]{2}$", description="A two-letter code, such as DE.")]
Quarter = Annotated[str, Field(pattern=r"^\d{4}-Q[1-4]$", description="Such as 2026-Q1.")]


def find(table: Table[Row], row_id: str, noun: str) -> Row:
    if row_id not in table:
        raise ToolError("not_found", f"No {noun} {row_id}.")
    return table[row_id]


def matches(query: str, *texts: str) -> bool:
    return all(word in " ".join(texts).casefold() for word in query.casefold().split())


def paged(state: State, rows: Iterable[object], page: int) -> dict[str, object]:
    found = list(rows)
    end = page * PAGE_SIZE
    return {
        "today": state.now,
        "total": len(found),
        "nextPage": page + 1 if end < len(found) else None,
        "results": found[end - PAGE_SIZE : end],
    }


def new_id(state: State, prefix: str) -> str:
    state.last_ids[prefix] = state.last_ids.get(prefix, 0) + 1
    return f"{prefix}-{state.last_ids[prefix]:03}"


def log(state: State, record_id: str, change: str) -> None:
    entry = LogEntry(id=new_id(state, "LOG"), day=state.now, record_id=record_id, change=change)
    state.audit_log[entry.id] = entry


def require_not_past(state: State, day: date) -> None:
    if day < state.now:
        raise ToolError("not_allowed", f"{day} is in the past. Today is {state.now}.")


def active_user(state: State, user_id: str) -> User:
    user = find(state.users, user_id, "user")
    if not user.active:
        raise ToolError("not_allowed", f"{user.name} is no longer active.")
    return user


def owner_in(state: State, user_id: str, country: str) -> User:
    """The user, if they may own a record in this country."""
    user = active_user(state, user_id)
    if not covers(state, user, country):
        raise ToolError("not_allowed", f"{user.name}'s territory does not cover {country}.")
    return user


def contact_at(state: State, contact_id: str, account_id: str | None) -> Contact:
    """The contact, if they work at this account today."""
    contact = find(state.contacts, contact_id, "contact")
    if contact.account_id != account_id:
        raise ToolError("not_allowed", f"{contact.name} belongs to another account, {contact.account_id}.")
    if contact.has_left:
        raise ToolError("invalid_state", f"{contact.name} has left the company.")
    return contact


def open_deal(state: State, opportunity_id: str) -> Opportunity:
    deal = find(state.opportunities, opportunity_id, "opportunity")
    if not deal.is_open:
        raise ToolError("invalid_state", f"{deal.id} was {deal.stage} on {deal.close_date}, and cannot change.")
    return deal


def deal_view(state: State, deal: Opportunity) -> dict[str, object]:
    account = state.accounts[deal.account_id]
    return {**deal.model_dump(), "accountName": account.name, "amountCents": amount_cents(state, deal)}
