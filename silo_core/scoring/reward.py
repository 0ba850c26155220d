"""The reward formula: the share of a run's checks that passed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from silo_core.scoring.grade import Check


def compute_reward(checks: Sequence["Check"]) -> float:
    """Return the share of checks that passed, to two decimals. Required and optional checks weigh the same."""
    if not checks:
        return 0.0
    return _round_half_up(100 * sum(check.passed for check in checks), len(checks))


def mean_reward(rewards: Sequence[float]) -> float:
    """Return the mean of one or more rewards, to two decimals."""
    return _round_half_up(sum(round(reward * 100) for reward in rewards), len(rewards))


def _round_half_up(hundredths: int, divisor: int) -> float:
    # Integer arithmetic, because round() rounds halves to even: 1 of 8 must be 0.13.
    return (2 * hundredths + divisor) // (2 * divisor) / 100
