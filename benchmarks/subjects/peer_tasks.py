"""The same work in Inspect AI, as fast as it will honestly go: no model, and tools called directly on the store."""

import json
from collections.abc import Iterable
from functools import cache
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import shop_rules as rules
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver

# The helpdesk's own tools and verifier are imported late, so that the large world does not pay for them.


def _texts(folder: str) -> dict[str, str]:
    return {file.stem: file.read_text() for file in Path(folder).glob("*.json")}


def _desk(tickets: Iterable[Any], agents: Iterable[Any]) -> dict[str, Any]:
    """Rows may be models already. Those that `inspect score` reads from a log are not."""
    from environments.helpdesk.environment import SIMULATION_NOW
    from environments.helpdesk.state import Agent, Ticket

    return {
        "now": SIMULATION_NOW,
        "tickets": {row.id: row for row in map(Ticket.model_validate, tickets)},
        "agents": {row.id: row for row in map(Agent.model_validate, agents)},
    }


@cache
def _initial_desk() -> Any:
    from environments.helpdesk.environment import create_state

    state = create_state()
    return SimpleNamespace(**_desk(state.tickets.values(), state.agents.values()))


def _is_triaged(world: dict[str, Any]) -> bool:
    from environments.helpdesk.verifiers.ver_001 import ver_001

    final = SimpleNamespace(**_desk(world["tickets"].values(), world["agents"].values()))
    return all(check.passed for check in ver_001(final, _initial_desk()))


def _triage(world: Any) -> None:
    from environments.helpdesk.tools import assign_ticket, list_agents, list_tickets

    tickets = list_tickets(world, unassigned_only=True)["results"]
    for ticket, owner in zip(tickets, cycle(list_agents(world, available_only=True)["results"])):
        assign_ticket(world, ticket.id, owner.id)


def _cancel(world: dict[str, Any]) -> None:
    user = rules.get_order(world, rules.ORDER)["user_id"]
    rules.get_user(world, user)
    rules.set_city(world, user, "Elsewhere")
    rules.cancel_order(world, rules.ORDER)


@solver
def act(folder: str) -> Any:
    texts = _texts(folder)

    async def solve(state: Any, generate: Any) -> Any:
        if "tickets" in texts:
            state.store.set("world", _desk(json.loads(texts["tickets"]), json.loads(texts["agents"])))
            _triage(SimpleNamespace(**state.store.get("world")))
        else:
            state.store.set("world", {name: json.loads(text) for name, text in texts.items()})
            _cancel(state.store.get("world"))
        return state

    return solve


@scorer(metrics=[mean()])
def grade() -> Any:
    async def score(state: Any, target: Any) -> Score:
        world = state.store.get("world")
        return Score(value=_is_triaged(world) if "tickets" in world else all(rules.checks(world).values()))

    return score


@task
def rollouts(folder: str, count: int) -> Task:
    return Task(dataset=[Sample(input="Go.") for _ in range(count)], solver=act(folder), scorer=grade())
