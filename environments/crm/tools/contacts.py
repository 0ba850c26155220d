"""Contacts: the people at each account."""

from silo_core import ToolError, tool

from ..state import Contact, State
from .support import Email, Page, Text, find, log, matches, new_id, paged


@tool(read_only=True)
def list_contacts(state: State, query: str = "", account_id: str | None = None, page: Page = 1) -> dict[str, object]:
    """Search contacts by name, job title or email."""
    contacts = (
        {**contact.model_dump(), "accountName": state.accounts[contact.account_id].name}
        for contact in state.contacts.values()
        if matches(query, contact.name, contact.title, contact.email) and account_id in (None, contact.account_id)
    )
    return paged(state, contacts, page)


@tool
def create_contact(state: State, account_id: str, name: Text, title: Text, email: Email) -> Contact:
    """Add a person to an account. No two contacts share an email address."""
    return add_contact(state, account_id, name, title, email)


@tool
def update_contact(
    state: State, contact_id: str, title: Text | None = None, email: Email | None = None, has_left: bool | None = None
) -> Contact:
    """Change a contact's job title or email, or record that they have left. What is left out stays as it is."""
    contact = find(state.contacts, contact_id, "contact")
    if email and email != contact.email:
        _require_unused(state, email)
    contact.title, contact.email = title or contact.title, email or contact.email
    if has_left is not None:
        contact.has_left = has_left
    log(state, contact.id, f"Now {'former ' if contact.has_left else ''}{contact.title}, {contact.email}")
    return contact


@tool
def record_opt_out(state: State, contact_id: str) -> Contact:
    """Record that a person asked not to be contacted. This cannot be undone."""
    contact = find(state.contacts, contact_id, "contact")
    if contact.opted_out:
        raise ToolError("invalid_state", f"{contact.name} has opted out already.")
    contact.opted_out = True
    log(state, contact.id, "Opted out")
    return contact


def add_contact(state: State, account_id: str, name: str, title: str, email: str) -> Contact:
    account = find(state.accounts, account_id, "account")
    _require_unused(state, email)
    contact = Contact(id=new_id(state, "CON"), account_id=account.id, name=name, title=title, email=email)
    state.contacts[contact.id] = contact
    log(state, contact.id, f"Created at {account.id}")
    return contact


def _require_unused(state: State, email: str) -> None:
    for other in state.contacts.values():
        if other.email == email:
            raise ToolError("conflict", f"{email} belongs to {other.name}, {other.id}.")
