"""Figures over tasks, each tried several times."""

from collections.abc import Sequence
from math import comb, sqrt
from statistics import fmean
from typing import NamedTuple

_Z_95 = 1.959964


class Tally(NamedTuple):
    """Of one task."""

    passed: int
    trials: int


def pass_hat_k(tallies: Sequence[Tally], k: int) -> float:
    """The chance that k tries of a task all pass, averaged over tasks."""
    return fmean(comb(passed, k) / comb(trials, k) for passed, trials in tallies)


def pass_at_k(tallies: Sequence[Tally], k: int) -> float:
    """The chance that at least one of k tries passes, averaged over tasks."""
    return fmean(1 - comb(trials - passed, k) / comb(trials, k) for passed, trials in tallies)


def pass_rate(tallies: Sequence[Tally]) -> float:
    return sum(tally.passed for tally in tallies) / sum(tally.trials for tally in tallies)


def confidence_interval(tallies: Sequence[Tally]) -> tuple[float, float]:
    """95%, by Wilson's method, on the number of independent tries that these are worth.

    That number comes from the variance between tasks. It lies between the number of tasks, when a task's repeats
    always agree, and the number of tries, when they say nothing about each other.
    """
    rate, tasks, tries = pass_rate(tallies), len(tallies), sum(tally.trials for tally in tallies)
    worth = float(tasks)
    if tasks > 1 and 0 < rate < 1:
        variance = tasks / (tasks - 1) * sum((passed - rate * trials) ** 2 for passed, trials in tallies) / tries**2
        worth = min(max(rate * (1 - rate) / variance, tasks), tries) if variance else tries
    pull = _Z_95**2 / worth
    middle = (rate + pull / 2) / (1 + pull)
    spread = _Z_95 * sqrt(rate * (1 - rate) / worth + pull / (4 * worth)) / (1 + pull)
    return max(0.0, middle - spread), min(1.0, middle + spread)
