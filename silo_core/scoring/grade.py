"""Checks, and the verdict and reward that they add up to."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from silo_core.errors import Problem

Verdict = Literal["pass", "fail", "error"]


class Check(Struct, frozen=True):
    """One finding of a verifier. Make them with `check` and `optional`."""

    label: str
    passed: bool
    detail: str = ""
    required: bool = True


class Grade(Struct, frozen=True):
    """What a verifier made of a run. With a `problem`, it could not say, and the verdict is "error"."""

    checks: list[Check] = []
    problem: Problem | None = None
    printed: str = ""

    @property
    def passed(self) -> bool:
        return self.problem is None and all(check.passed for check in self.checks if check.required)

    @property
    def verdict(self) -> Verdict:
        return "error" if self.problem else "pass" if self.passed else "fail"

    @property
    def reward(self) -> float:
        if self.problem or not self.checks:
            return 0.0
        return _half_up(100 * sum(check.passed for check in self.checks), len(self.checks))

    @property
    def error(self) -> str | None:
        return self.problem.message if self.problem else None


def first_failure(grade: Grade) -> Check | None:
    """The first required check that did not pass."""
    return next((check for check in grade.checks if check.required and not check.passed), None)


def mean_reward(rewards: Sequence[float]) -> float:
    return _half_up(sum(round(reward * 100) for reward in rewards), len(rewards))


def _half_up(hundredths: int, parts: int) -> float:
    # In whole numbers, because round() goes to the even neighbour: 1 of 8 must be 0.13.
    return (2 * hundredths + parts) // (2 * parts) / 100
