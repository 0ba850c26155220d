"""The same work in Inspect AI, as fast as it will honestly go: no model, and tools called directly on the store."""

import json
from pathlib import Path
from typing import Any

import shop_rules as rules
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver


def _texts(folder: str) -> dict[str, str]:
    return {file.stem: file.read_text() for file in Path(folder).glob("*.json")}


def _triage(world: dict[str, Any]) -> None:
    waiting = [one for one in world["tickets"] if one["status"] == "open" and one["assigneeId"] is None]
    free = [one for one in world["agents"] if one["available"]]
    for number, ticket in enumerate(waiting):
        ticket["assigneeId"] = free[number % len(free)]["id"]


def _cancel(world: dict[str, Any]) -> None:
    user = rules.get_order(world, rules.ORDER)["user_id"]
    rules.get_user(world, user)
    rules.set_city(world, user, "Elsewhere")
    rules.cancel_order(world, rules.ORDER)


@solver
def act(folder: str) -> Any:
    texts = _texts(folder)

    async def solve(state: Any, generate: Any) -> Any:
        state.store.set("world", {name: json.loads(text) for name, text in texts.items()})
        (_triage if "tickets" in texts else _cancel)(state.store.get("world"))
        return state

    return solve


@scorer(metrics=[mean()])
def grade() -> Any:
    async def score(state: Any, target: Any) -> Score:
        world = state.store.get("world")
        if "tickets" in world:
            return Score(value=all(one["assigneeId"] for one in world["tickets"]))
        return Score(value=all(rules.checks(world).values()))

    return score


@task
def rollouts(folder: str, count: int) -> Task:
    return Task(dataset=[Sample(input="Go.") for _ in range(count)], solver=act(folder), scorer=grade())
