"""Users and territories."""

from silo_core import ToolError, tool

from ..state import Role, State, User, open_work
from .support import Page, active_user, find, log, matches, paged


@tool(read_only=True)
def list_territories(state: State, country: str | None = None, page: Page = 1) -> dict[str, object]:
    """Show the sales territories, or the one that covers a country such as DE."""
    return paged(state, (each for each in state.territories.values() if country in (None, *each.countries)), page)


@tool(read_only=True)
def list_users(
    state: State, query: str = "", territory_id: str | None = None, role: Role | None = None, page: Page = 1
) -> dict[str, object]:
    """Show the sales team, past and present. The query searches names."""
    users = (
        user
        for user in state.users.values()
        if matches(query, user.name) and territory_id in (None, user.territory_id) and role in (None, user.role)
    )
    return paged(state, users, page)


@tool
def move_user(state: State, user_id: str, territory_id: str) -> User:
    """Move a user to another territory, once their open work has been handed over."""
    territory = find(state.territories, territory_id, "territory")
    user = _free_user(state, user_id)
    user.territory_id = territory.id
    log(state, user.id, f"Moved to {territory.name}")
    return user


@tool
def deactivate_user(state: State, user_id: str) -> User:
    """Deactivate a user who is leaving, once their open work has been handed over."""
    user = _free_user(state, user_id)
    user.active = False
    log(state, user.id, "Deactivated")
    return user


def _free_user(state: State, user_id: str) -> User:
    user = active_user(state, user_id)
    work = open_work(state, user.id)
    if any(work.values()):
        raise ToolError("conflict", f"{user.name} still has open work. Hand it over first.", work)
    return user
