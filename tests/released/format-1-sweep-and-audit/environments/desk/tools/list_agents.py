from silo_core import tool

from ..state import Agent, State


@tool(camel_case=True, read_only=True)
def list_agents(state: State, available_only: bool = False) -> dict[str, list[Agent]]:
    """Show the support staff, and who among them is free.

    Args:
        available_only: Only agents who can take a ticket now.
    """
    return {"results": [agent for agent in state.agents.values() if agent.available or not available_only]}
