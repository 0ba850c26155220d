"""The shop as an environment of plain dicts."""

from silo_core import BoundTool, Check, Data, check, tool, verifier
from silo_core import bind_tools as bind

from . import shop_rules as rules

data = Data(__file__)
tools = [tool(function) for function in (rules.get_order, rules.get_user, rules.set_city, rules.cancel_order)]


def create_state() -> rules.World:
    return {name: data.json(name) for name in ("users", "orders", "products")}


def bind_tools(state: rules.World) -> list[BoundTool]:
    return bind(state, tools)


@verifier(id="V")
def cancelled(final: rules.World, initial: rules.World) -> list[Check]:
    return [check(label, passed) for label, passed in rules.checks(final).items()]


verifiers = [cancelled]
