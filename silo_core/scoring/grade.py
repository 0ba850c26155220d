"""Checks, and the verdict that they add up to. The reward formula is in `reward.py`."""

from typing import Literal

from msgspec import Struct

from silo_core.errors import Problem
from silo_core.scoring.reward import compute_reward

Verdict = Literal["pass", "fail", "error"]


class Check(Struct, frozen=True):
    """One true-or-false result of a verifier. Make one with `check`, `optional` or a `check_*` function.

    Attributes:
        label: What the check asserts.
        passed: Whether it holds.
        detail: What was found.
        required: Whether the run fails if the check does.

    Example:
        >>> run.result.checks[0].detail
        '2 of 2 assigned'
    """

    label: str
    passed: bool
    detail: str = ""
    required: bool = True


class Grade(Struct, frozen=True):
    """A verifier's checks on a run, with the verdict and reward that follow from them.

    Attributes:
        checks: The checks, in the verifier's order.
        problem: Why the verifier could not grade the run, if it could not.
        printed: What the verifier printed.

    Example:
        >>> grade = env.episode("TASK-001").grade()
        >>> grade.verdict, grade.reward, grade.error
        ('fail', 0.67, None)
    """

    checks: list[Check] = []
    problem: Problem | None = None
    printed: str = ""

    @property
    def passed(self) -> bool:
        """True if the verifier worked and every required check passed."""
        return self.problem is None and all(check.passed for check in self.checks if check.required)

    @property
    def verdict(self) -> Verdict:
        """One of "pass", "fail", or "error" if the verifier could not grade the run."""
        return "error" if self.problem else "pass" if self.passed else "fail"

    @property
    def reward(self) -> float:
        """The share of checks that passed, from 0 to 1. It is 0 if the verdict is "error"."""
        return 0.0 if self.problem else compute_reward(self.checks)

    @property
    def error(self) -> str | None:
        """The message of `problem`, or None."""
        return self.problem.message if self.problem else None


def first_failure(grade: Grade) -> Check | None:
    """Return the first required check that failed, or None."""
    return next((check for check in grade.checks if check.required and not check.passed), None)
