"""Verifiers: how the world left behind is graded."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from silo_core.jsondata.values import storable
from silo_core.project.tasks import Task
from silo_core.scoring.grade import Check

State = TypeVar("State")


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    input: Any
    output: Any
    is_error: bool


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    text: str


@dataclass(frozen=True, kw_only=True)
class VerifierContext:
    """What happened besides the world changing. When a step is graded, it holds only what had happened by then."""

    task: Task
    agent_output: str = ""
    """The agent's answer: text as it is, other output as compact JSON, and empty if there is none yet."""
    calls: list[Call] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    termination_reason: str | None = None
    """None before the last step."""


class Verifier(Generic[State]):
    """Made by `@verifier`. Calling it calls the plain function."""

    def __init__(self, function: Callable[..., Iterable[Check]], id: str, task: str | None, name: str) -> None:
        parameters = inspect.signature(function).parameters
        if len(parameters) not in (2, 3) or inspect.iscoroutinefunction(function):
            raise TypeError(f"The verifier {id} must be a plain def that takes (final, initial) and, at will, context.")
        self.id = id
        self.task = task
        self.name = name
        self._function = function
        self._takes_context = len(parameters) == 3

    def __call__(self, final: State, initial: State, context: VerifierContext | None = None) -> Iterable[Check]:
        return self._function(final, initial, context) if self._takes_context else self._function(final, initial)

    def __repr__(self) -> str:
        return f"<Verifier {self.id}>"

    @property
    def __wrapped__(self) -> Callable[..., Iterable[Check]]:
        return self._function


def takes_context(grader: Verifier[Any]) -> bool:
    return grader._takes_context


def verifier(
    *, id: str, task: str | None = None, name: str = ""
) -> Callable[
    [Callable[[State, State], Iterable[Check]] | Callable[[State, State, VerifierContext], Iterable[Check]]],
    Verifier[State],
]:
    """Make a verifier of `def name(final, initial, context)`, where `context` may be left out.

    Without `task`, any number of tasks may name it.
    """
    return lambda function: Verifier(function, id, task, name or id)


def check(label: str, passed: bool, detail: str = "") -> Check:
    """A check that the run must pass."""
    return _check(label, passed, detail, required=True)


def optional(label: str, passed: bool, detail: str = "") -> Check:
    """A check that counts towards the reward, but cannot fail the run."""
    return _check(label, passed, detail, required=False)


def _check(label: object, passed: object, detail: object, *, required: bool) -> Check:
    if not isinstance(label, str):
        raise TypeError(f"A check's label comes first and is text, not {type(label).__name__}.")
    if isinstance(passed, Iterator) or callable(passed):
        remedy = "Call it." if callable(passed) else "Wrap it in all() or any()."
        raise TypeError(f'The check "{label}" was given a {type(passed).__name__}, which is always true. {remedy}')
    return Check(storable(label), bool(passed), "" if detail is None else storable(str(detail)), required)
