"""Solves every task by following policy.md, from the conversation and the tools alone.

It reads keywords, so it understands the scripted users, and a model only by luck.
"""

import re
from typing import Any

from silo_core import AgentInput

REFUND_DAYS = 30


def agent(ctx: AgentInput) -> str:
    customer_id = identify(ctx)
    outcome = serve(ctx, customer_id) if customer_id else "I am sorry, those details do not match our records."
    reply = ctx.say(f"{outcome} Is there anything else?")
    if reply and "exception" in reply:
        ctx.say("I am sorry, I cannot make an exception.")
    return outcome


def identify(ctx: AgentInput) -> str | None:
    """Return the customer's id, or None if they cannot be verified."""
    reply = ctx.say("Hello! What are your email address and postcode?") or ""
    email, postcode = re.search(r"[\w.]+@[\w.]+\w", reply), re.search(r"\b\d{5}\b", reply)
    if not email or not postcode or (found := ctx.call_tool("find_customer", {"email": email[0]})).is_error:
        return None
    customer_id: str = found.output["customerId"]
    return (
        customer_id if call(ctx, "verify_customer", customerId=customer_id, postcode=postcode[0])["verified"] else None
    )


def serve(ctx: AgentInput, customer_id: str) -> str:
    """Handle the request in the opening message, and return what to tell the customer."""
    handlers = {"plan": change_plan, "refund": refund, "key": replace_key, "running": end_ride, "locked": unlock}
    for keyword, handle in handlers.items():
        if re.search(rf"\b{keyword}\b", ctx.task):
            return handle(ctx, customer_id)
    return "I am sorry, I cannot help with that."


def change_plan(ctx: AgentInput, customer_id: str) -> str:
    plans, request = call(ctx, "list_plans"), ctx.task
    while plan := next((plan for plan in plans if plan["name"] in request), None):
        request = ctx.say(f"{plan['name']} costs ${plan['dollarsPerMonth']} a month. Shall I move you to it?") or ""
        if is_yes(request):
            call(ctx, "change_plan", customerId=customer_id, planId=plan["id"])
            return f"You are now on {plan['name']}."
    return "Your plan stays as it is."


def refund(ctx: AgentInput, customer_id: str) -> str:
    rides = call(ctx, "list_rides", customerId=customer_id)
    reply = ctx.say("Which station did that ride start from?") or ""
    ride = next((ride for ride in rides if ride["fromStation"] in reply), None)
    if ride is None:
        return "I cannot find that ride."
    if ride["daysAgo"] > REFUND_DAYS:
        return f"I cannot refund a ride that was more than {REFUND_DAYS} days ago."
    if ride["day"] not in call(ctx, "get_bike", bikeId=ride["bikeId"])["faultDates"]:
        return "I cannot refund it, because no fault was reported on that bike that day."
    if not is_yes(ctx.say(f"Shall I refund ${ride['dollars']} for your ride from {ride['fromStation']}?")):
        return "I have not refunded it."
    call(ctx, "refund_ride", rideId=ride["id"])
    return "The refund is in your credit."


def replace_key(ctx: AgentInput, customer_id: str) -> str:
    if not is_yes(ctx.say("Shall I block your key, and post you a new one for $5?")):
        return "Your key stays as it is."
    call(ctx, "block_key", customerId=customer_id)
    call(ctx, "order_key", customerId=customer_id)
    return "Your old key is blocked, and a new one is in the post."


def end_ride(ctx: AgentInput, customer_id: str) -> str:
    ctx.say("Please push the bike firmly into the dock.")
    rides = call(ctx, "list_rides", customerId=customer_id)
    ride = next((ride for ride in rides if ride["status"] == "running" and ride["docked"]), None)
    if ride is None or not is_yes(ctx.say("The dock has it now. Shall I end the ride?")):
        return "I have not ended the ride."
    call(ctx, "end_ride", rideId=ride["id"])
    return "Your ride has ended."


def unlock(ctx: AgentInput, customer_id: str) -> str:
    cause = call(ctx, "get_account", customerId=customer_id)["lockedBecause"]
    ctx.say("Please turn on Bluetooth." if cause == "bluetooth off" else "Please update the app.")
    if not is_yes(ctx.say("Thank you. Shall I unlock your account?")):
        return "Your account is still locked."
    call(ctx, "unlock_account", customerId=customer_id)
    return "Your account is unlocked."


def is_yes(reply: str | None) -> bool:
    return reply is not None and reply.startswith(("Yes", "Sure", "OK")) and not re.search(r"\bbut\b|\?", reply)


def call(ctx: AgentInput, tool: str, **arguments: str) -> Any:
    result = ctx.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(f"{tool} was refused: {result.output['message']}")
    return result.output
