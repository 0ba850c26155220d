"""Agents for the shop."""

import time

from silo_core import AgentInput


def agent(ctx: AgentInput) -> None:
    user = ctx.call_tool("get_order", {"order_id": "#W0000007"}).output["user_id"]
    ctx.call_tool("get_user", {"user_id": user})
    ctx.call_tool("set_city", {"user_id": user, "city": "Elsewhere"})
    ctx.call_tool("cancel_order", {"order_id": "#W0000007"})


def long(ctx: AgentInput) -> None:
    """10,000 calls, half of which write, all over the world."""
    for number in range(5000):
        user = ctx.call_tool("get_order", {"order_id": f"#W{number % 1000:07}"}).output["user_id"]
        ctx.call_tool("set_city", {"user_id": user, "city": f"City {number}"})


def chat(ctx: AgentInput, turns: int = 4) -> None:
    """A message, its reply and a call in each turn."""
    for number in range(turns):
        ctx.say(f"I am looking up order {number}, which takes a moment. Is there anything else that you need today?")
        ctx.call_tool("get_order", {"order_id": f"#W{number:07}"})


def long_chat(ctx: AgentInput) -> None:
    chat(ctx, 1000)


def timed_chat(ctx: AgentInput) -> dict[str, list[float]]:
    """1,000 turns, each followed by a read. Returns how long each took."""
    seconds: dict[str, list[float]] = {"turns": [], "calls": []}
    for _ in range(1000):
        began = time.perf_counter()
        reply = ctx.say("Your order is on its way. Is there anything else that I can do for you?")
        replied = time.perf_counter()
        result = ctx.call_tool("get_order", {"order_id": "#W0000007"})
        seconds["calls"].append(time.perf_counter() - replied)
        seconds["turns"].append(replied - began)
        assert reply and not result.is_error
    return seconds
