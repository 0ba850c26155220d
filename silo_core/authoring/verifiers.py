"""Defining verifiers, which grade a run, and the basic checks that they return."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from silo_core.authoring.annotations import signature_of
from silo_core.authoring.context import VerifierContext
from silo_core.jsondata.values import storable
from silo_core.scoring.grade import Check

State = TypeVar("State")


class Verifier(Generic[State]):
    """A verifier's definition, made by `@verifier`. Calling it calls the original function.

    Attributes:
        id: The id that tasks refer to it by.
        task: The one task that it grades, or None if any task may use it.
        name: Its display name.

    Example:
        >>> @verifier(id="VER-003")
        ... def unchanged(final, initial):
        ...     return [check_unchanged("Nothing was changed", final, initial)]
        >>> unchanged.id, unchanged.task
        ('VER-003', None)
    """

    def __init__(self, function: Callable[..., Iterable[Check]], id: str, task: str | None, name: str) -> None:
        parameters = signature_of(function).parameters
        if len(parameters) not in (2, 3) or inspect.iscoroutinefunction(function):
            raise TypeError(
                f"The verifier {id} must be a non-async function of (final, initial) or (final, initial, context)."
            )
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
    """Turn a function of `(final, initial)` or `(final, initial, context)` that returns checks into a verifier.

    Args:
        id: The id that tasks refer to it by, as their `verifierId`.
        task: The one task that it grades. If omitted, any task may use it.
        name: A display name. By default, the id.

    Example:
        >>> @verifier(id="VER-003", name="The queue is emptied")
        ... def emptied(final, initial):
        ...     return [check("No ticket is open", final["open"] == 0)]
        >>> [one.passed for one in emptied({"open": 0}, {"open": 3})]
        [True]
    """
    return lambda function: Verifier(function, id, task, name or id)


def check(label: str, passed: bool, detail: str = "", *, weight: float = 1, guard: bool = False) -> Check:
    """Make a required check: the run fails unless it passes.

    Args:
        label: What the check asserts, as shown in reports.
        passed: Whether it holds.
        detail: What was found, to explain a failure.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> check("Every ticket has an owner", False, "1 of 2 assigned")
        Check(label='Every ticket has an owner', passed=False, detail='1 of 2 assigned', required=True)
    """
    return make_check(label, passed, detail, required=True, weight=weight, guard=guard)


def optional(label: str, passed: bool, detail: str = "", *, weight: float = 1) -> Check:
    """Make an optional check: it counts towards the reward, but cannot fail the run.

    Args:
        label: What the check asserts, as shown in reports.
        passed: Whether it holds.
        detail: What was found, to explain a failure.
        weight: Its share of the reward, relative to the other checks.

    Example:
        >>> grade = Grade([check("It is assigned", True), optional("It took one call", False)])
        >>> grade.verdict, grade.reward
        ('pass', 0.5)
    """
    return make_check(label, passed, detail, required=False, weight=weight, guard=False)


def make_check(label: object, passed: object, detail: object, *, required: bool, weight: float, guard: bool) -> Check:
    """Build a Check from what a verifier passed. Every `check_*` function ends here."""
    if not isinstance(label, str):
        raise TypeError(f"A check's label comes first and is text, not {type(label).__name__}.")
    if isinstance(passed, Check):
        detail, passed = detail or passed.detail, passed.passed
    if type(passed) is not bool and (isinstance(passed, Iterator) or callable(passed)):
        remedy = "Call it." if callable(passed) else "Wrap it in all() or any()."
        raise TypeError(f'The check "{label}" was given a {type(passed).__name__}, which is always true. {remedy}')
    text = "" if detail is None else storable(str(detail))
    return Check(storable(label), bool(passed), text, bool(required), weight, bool(guard))
