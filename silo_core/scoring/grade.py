"""Checks, and the verdict that they add up to. The reward formula is in `reward.py`."""

import inspect
import math
from decimal import Decimal
from numbers import Real
from typing import Literal

from msgspec import Struct, StructMeta, field
from msgspec.structs import force_setattr, replace

from silo_core.errors import Problem
from silo_core.jsondata.values import ABSENT, Json
from silo_core.project.judgements import Claim
from silo_core.scoring.reward import compute_reward

Verdict = Literal["pass", "fail", "error"]

NOT_JUDGED = "not_judged"
"""The problem code of a grade that waits for a judgement."""
UNJUDGED = "not judged"
"""The detail of a check that waits for a judgement."""


class _ShowsDefaults(StructMeta):
    """Makes `help` and `inspect.signature` show each default's value, where msgspec would show `<factory>`."""

    @property
    def __signature__(cls) -> inspect.Signature:
        signature, blank = super().__signature__, cls(label="", passed=False)
        return signature.replace(
            parameters=[
                one if one.default is one.empty else one.replace(default=getattr(blank, name))
                for name, one in signature.parameters.items()
            ]
        )


class Difference(Struct, frozen=True, omit_defaults=True):
    """One place where a check found something other than it expected.

    Attributes:
        path: A JSON Pointer into the world, or for `check_equal` into the value. "" is the whole.
        expected: The right JSON value, or ABSENT if nothing should be there.
        actual: The JSON value found, or ABSENT if it is missing.
        step: The call that made the change, for `check_never_changed`. Otherwise None.
    """

    path: str
    expected: Json = ABSENT
    actual: Json = ABSENT
    step: int | None = None


class Check(
    Struct, metaclass=_ShowsDefaults, frozen=True, eq=False, rename="camel", omit_defaults=True, repr_omit_defaults=True
):
    """One true-or-false result of a verifier. Make one with `check`, `optional` or a `check_*` function.

    Attributes:
        label: What the check asserts.
        passed: Whether it holds.
        detail: What was found.
        required: Whether the run fails if the check does.
        weight: Its share of the reward, relative to the other checks.
        guard: Whether it earns nothing when it holds, and makes the reward 0 when it fails.
        differences: What a failed comparison found, each with `path`, `expected` and `actual`. A side that has
            nothing there is `msgspec.UNSET`. They are in the trace but not in `result.json`, and `==` ignores them.
        differences_omitted: How many more were found than `differences` has room for: 1,000, or 200 kB.
        judged: For a check from `check_judged`, False while it has no judgement, and then True. Otherwise None.

    Example:
        >>> run.result.checks[0].detail
        '2 of 2 assigned'
    """

    label: str
    passed: bool
    # A default that comes from a factory is never omitted, so these two are always written.
    detail: str = field(default_factory=str)
    required: bool = field(default_factory=lambda: True)
    weight: int | float = 1
    guard: bool = False
    differences: tuple[Difference, ...] = ()
    differences_omitted: int = 0
    judged: bool | None = None

    @property
    def is_unjudged(self) -> bool:
        """True if the check waits for a judgement. It has then neither passed nor failed."""
        return self.judged is False

    def __eq__(self, other: object) -> bool:
        return self._outcome() == other._outcome() if isinstance(other, Check) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._outcome())

    def _outcome(self) -> tuple[object, ...]:
        return self.label, self.passed, self.detail, self.required, self.weight, self.guard, self.judged

    def __post_init__(self) -> None:
        if type(self.weight) is not int or self.weight != 1:
            force_setattr(self, "weight", _plain_weight(self.label, self.weight))
        if self.guard and not self.required:
            raise ValueError(f'The check "{self.label}" is a guard, which is always required. Remove required=False.')
        if self.guard and self.weight != 1:
            raise ValueError(f'The check "{self.label}" is a guard, which earns nothing. Remove its weight.')


def _plain_weight(label: str, weight: object) -> int | float:
    """Return a weight as an int if it is whole, or else as a float. Raise unless it is a positive, finite number."""
    message = f'The weight of the check "{label}" must be a positive number, such as 2 or 0.5, not {weight!r}.'
    if isinstance(weight, bool) or not isinstance(weight, Real | Decimal):
        raise TypeError(message)
    try:
        number = float(weight)
    except OverflowError:
        number = math.inf
    if not 0 < number < math.inf:
        raise ValueError(message + (" For a check that earns nothing, use guard=True." if number == 0 else ""))
    return int(number) if number.is_integer() and number < 2**53 else number


def without_differences(checks: list[Check]) -> list[Check]:
    """Return the checks as `result.json` and a case's baseline hold them."""
    return [replace(check, differences=(), differences_omitted=0) if check.differences else check for check in checks]


def has_failed(check: Check) -> bool:
    return not (check.passed or check.is_unjudged)


def sign_of(check: Check) -> str:
    return "?" if check.is_unjudged else "✓" if check.passed else "✗"


def role_of(check: Check) -> str:
    """Return how a check counts, such as "guard" or "optional, weight 2". Return "" for a plain required check."""
    kind = "guard" if check.guard else "" if check.required else "optional"
    return ", ".join(filter(None, [kind, f"weight {check.weight}" if check.weight != 1 else ""]))


def label_with_role(check: Check) -> str:
    """Return a check's label, followed by its role in brackets if it has one."""
    role = role_of(check)
    return f"{check.label} ({role})" if role else check.label


class Grade(Struct, frozen=True):
    """A verifier's checks on a run, with the verdict and reward that follow from them.

    Attributes:
        checks: The checks, in the verifier's order.
        problem: Why the verifier could not grade the run, if it could not.
        printed: What the verifier printed.
        uses_judge: Whether the verifier looked for a judgement. A stored run does not keep this.
        unjudged: The `claim` and `text` of each judgement that it did not find. A stored run does not keep these.

    Example:
        >>> grade = env.episode("TASK-001").grade()
        >>> grade.verdict, grade.reward, grade.error
        ('fail', 0.67, None)
    """

    checks: list[Check] = []
    problem: Problem | None = None
    printed: str = ""
    uses_judge: bool = False
    unjudged: tuple[Claim, ...] = ()

    @property
    def is_unjudged(self) -> bool:
        """True if the verdict is "error" only because a judgement is missing: its problem's code is `not_judged`."""
        return self.problem is not None and self.problem.code == NOT_JUDGED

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
        """The share of the checks' weight that passed, from 0 to 1. It is 0 if a guard failed, or for an "error"."""
        return 0.0 if self.problem else compute_reward(self.checks)

    @property
    def error(self) -> str | None:
        """The message of `problem`, or None."""
        return self.problem.message if self.problem else None


def reward_doubt(grade: Grade) -> str | None:
    """Return why the reward may be lower than the agent earned, or None. A run can fail with a check still unjudged."""
    if grade.problem:
        return f"{grade.problem.code}: {grade.problem}"
    check = next((check for check in grade.checks if check.is_unjudged), None)
    return None if check is None else f'{NOT_JUDGED}: The check "{check.label}" is {check.detail}'


def first_failure(grade: Grade) -> Check | None:
    """Return the first required check that failed, or None."""
    return next((check for check in grade.checks if check.required and has_failed(check)), None)
