"""Calls, emails and meetings that happened, and tasks that are still to do."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from silo_core import ToolError, tool

from ..state import Activity, ActivityKind, State
from .support import Page, Text, active_user, contact_at, find, log, new_id, paged, require_not_past

RelatedId = Annotated[str, Field(description="The lead, account or opportunity that it is about.")]


@tool(read_only=True)
def list_activities(
    state: State,
    related_id: str | None = None,
    owner_id: str | None = None,
    kind: ActivityKind | None = None,
    done: bool | None = None,
    page: Page = 1,
) -> dict[str, object]:
    """Show calls, emails, meetings and tasks, latest first.

    Args:
        related_id: Only those about this lead, account or opportunity.
    """
    activities = (
        activity
        for activity in state.activities.values()
        if related_id in (None, activity.related_id)
        and owner_id in (None, activity.owner_id)
        and kind in (None, activity.kind)
        and done in (None, activity.done)
    )
    return paged(state, sorted(activities, key=lambda activity: activity.day, reverse=True), page)


@tool
def log_activity(
    state: State,
    kind: Literal["call", "email", "meeting"],
    subject: Text,
    related_id: RelatedId,
    owner_id: str,
    day: date,
    contact_id: str | None = None,
) -> Activity:
    """Record a call, email or meeting that has happened.

    Args:
        owner_id: The user who took part.
        contact_id: The contact who took part, unless it was with a lead.
    """
    if day > state.now:
        raise ToolError("not_allowed", f"{day} is in the future. Today is {state.now}.")
    account_id = _account_of(state, related_id)
    if contact_id is not None:
        contact_at(state, contact_id, account_id)
    return _add(state, kind, subject, related_id, owner_id, day, contact_id)


@tool
def schedule_task(
    state: State, subject: Text, related_id: RelatedId, owner_id: str, day: date, contact_id: str | None = None
) -> Activity:
    """Give a user something to do.

    Args:
        day: When it is due.
        contact_id: A contact to get in touch with, who must not have opted out.
    """
    require_not_past(state, day)
    account_id = _account_of(state, related_id)
    if contact_id is not None and contact_at(state, contact_id, account_id).opted_out:
        raise ToolError("not_allowed", f"{contact_id} asked not to be contacted.")
    return _add(state, "task", subject, related_id, owner_id, day, contact_id)


@tool
def reassign_task(state: State, activity_id: str, owner_id: str) -> Activity:
    """Give an open task to another active user."""
    task = _open_task(state, activity_id)
    task.owner_id = active_user(state, owner_id).id
    log(state, task.id, f"Reassigned to {owner_id}")
    return task


@tool
def complete_task(state: State, activity_id: str) -> Activity:
    """Record that an open task has been done."""
    task = _open_task(state, activity_id)
    task.done = True
    log(state, task.id, "Completed")
    return task


def _account_of(state: State, related_id: str) -> str | None:
    if related_id in state.leads:
        return None
    if related_id in state.opportunities:
        return state.opportunities[related_id].account_id
    return find(state.accounts, related_id, "lead, account or opportunity").id


def _add(
    state: State, kind: ActivityKind, subject: str, related_id: str, owner_id: str, day: date, contact_id: str | None
) -> Activity:
    owner = active_user(state, owner_id)
    activity = Activity(
        id=new_id(state, "ACT"),
        kind=kind,
        subject=subject,
        related_id=related_id,
        owner_id=owner.id,
        contact_id=contact_id,
        day=day,
        done=kind != "task",
    )
    state.activities[activity.id] = activity
    log(state, activity.id, f"Created on {related_id}")
    return activity


def _open_task(state: State, activity_id: str) -> Activity:
    task = find(state.activities, activity_id, "activity")
    if task.done:
        raise ToolError("invalid_state", f"{task.id} is done already.")
    return task
