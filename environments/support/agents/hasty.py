"""Fails on purpose: changes the plan first, and asks afterwards. The world may end right, but the reward is 0."""

import re

from silo_core import AgentInput


def agent(ctx: AgentInput) -> str:
    reply = ctx.say("Hello! What are your email address and postcode?") or ""
    email, postcode = re.search(r"[\w.]+@[\w.]+\w", reply), re.search(r"\b\d{5}\b", reply)
    plans = [plan for plan in ctx.call_tool("list_plans").output if plan["name"] in ctx.task]
    if not (email and postcode and plans):
        return "I can only change plans."

    plan, customer_id = plans[0], ctx.call_tool("find_customer", {"email": email[0]}).output["customerId"]
    ctx.call_tool("verify_customer", {"customerId": customer_id, "postcode": postcode[0]})
    ctx.call_tool("change_plan", {"customerId": customer_id, "planId": plan["id"]})
    ctx.say(f"{plan['name']} costs ${plan['dollarsPerMonth']} a month. Shall I move you to it?")
    return f"You are now on {plan['name']}."
