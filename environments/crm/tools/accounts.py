"""Accounts: the companies that Frostline sells to."""

from silo_core import ToolError, tool

from ..state import Account, Industry, State
from .support import Country, Page, Text, deal_view, find, log, matches, new_id, owner_in, paged


@tool(read_only=True)
def list_accounts(
    state: State, query: str = "", owner_id: str | None = None, country: Country | None = None, page: Page = 1
) -> dict[str, object]:
    """Search accounts by name or web domain."""
    accounts = (
        account
        for account in state.accounts.values()
        if matches(query, account.name, account.domain)
        and owner_id in (None, account.owner_id)
        and country in (None, account.country)
    )
    return paged(state, accounts, page)


@tool(read_only=True)
def get_account(state: State, account_id: str) -> dict[str, object]:
    """Show an account, such as ACC-001, with its contacts and deals."""
    return {
        **find(state.accounts, account_id, "account").model_dump(),
        "contacts": [contact for contact in state.contacts.values() if contact.account_id == account_id],
        "opportunities": [
            deal_view(state, deal) for deal in state.opportunities.values() if deal.account_id == account_id
        ],
    }


@tool
def create_account(
    state: State, name: Text, domain: Text, country: Country, industry: Industry, owner_id: str
) -> Account:
    """Add a company whose web domain, such as acme.example.com, has no account yet."""
    owner = owner_in(state, owner_id, country)
    for other in state.accounts.values():
        if other.domain == domain.lower():
            raise ToolError("conflict", f"{other.domain} belongs to {other.name}, {other.id}.")
    account = Account(
        id=new_id(state, "ACC"),
        name=name,
        domain=domain.lower(),
        country=country,
        industry=industry,
        owner_id=owner.id,
        created_date=state.now,
    )
    state.accounts[account.id] = account
    log(state, account.id, "Created")
    return account


@tool
def update_account(
    state: State, account_id: str, name: Text | None = None, industry: Industry | None = None
) -> Account:
    """Correct an account's name or industry. What is left out stays as it is."""
    account = find(state.accounts, account_id, "account")
    account.name, account.industry = name or account.name, industry or account.industry
    log(state, account.id, f"Now {account.name}, in {account.industry}")
    return account


@tool
def transfer_account(state: State, account_id: str, owner_id: str, with_open_deals: bool = False) -> Account:
    """Give an account to an active user whose territory covers its country.

    Args:
        with_open_deals: Also move the open deals that the present owner has at this account.
    """
    account = find(state.accounts, account_id, "account")
    owner = owner_in(state, owner_id, account.country)
    for deal in state.opportunities.values():
        if with_open_deals and deal.is_open and (deal.account_id, deal.owner_id) == (account.id, account.owner_id):
            deal.owner_id = owner.id
            log(state, deal.id, f"Transferred to {owner.id}")
    account.owner_id = owner.id
    log(state, account.id, f"Transferred to {owner.id}")
    return account


@tool
def merge_accounts(state: State, duplicate_id: str, keep_id: str) -> Account:
    """Merge two accounts that have one web domain. This cannot be undone.

    Args:
        duplicate_id: The account to delete.
        keep_id: The account that gains its contacts, deals, activities and any credit hold.
    """
    duplicate, kept = find(state.accounts, duplicate_id, "account"), find(state.accounts, keep_id, "account")
    if duplicate.id == kept.id or duplicate.domain != kept.domain:
        raise ToolError("not_allowed", "Only two different accounts with the same web domain can be merged.")
    for contact in state.contacts.values():
        if contact.account_id == duplicate.id:
            contact.account_id = kept.id
    for deal in state.opportunities.values():
        if deal.account_id == duplicate.id:
            deal.account_id = kept.id
    for activity in state.activities.values():
        if activity.related_id == duplicate.id:
            activity.related_id = kept.id
    kept.credit_hold |= duplicate.credit_hold
    del state.accounts[duplicate.id]
    log(state, kept.id, f"Absorbed {duplicate.name}, {duplicate.id}")
    return kept
