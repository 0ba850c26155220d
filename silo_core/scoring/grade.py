"""Checks, and the verdict that they add up to. The reward formula is in `reward.py`."""

from typing import Literal

from msgspec import Struct

from silo_core.errors import Problem
from silo_core.scoring.reward import compute_reward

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
        return 0.0 if self.problem else compute_reward(self.checks)

    @property
    def error(self) -> str | None:
        return self.problem.message if self.problem else None


def first_failure(grade: Grade) -> Check | None:
    """The first required check that did not pass."""
    return next((check for check in grade.checks if check.required and not check.passed), None)
