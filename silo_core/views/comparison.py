"""Compare the calls, final worlds and checks of two attempts."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, NamedTuple

from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.values import identity
from silo_core.runner.replaying import same_effect
from silo_core.scoring.grade import Check, Grade
from silo_core.store.recording import Recording, Step
from silo_core.views.checks import keyed


class CallPair(NamedTuple):
    """Two aligned calls.

    `differs` is "effect" if the same call had a different output or changes, and "call" if the calls differ or one side
    has none.
    """

    left: Step | None
    right: Step | None
    differs: Literal["call", "effect"] | None


class CheckPair(NamedTuple):
    label: str
    left: Check | None
    right: Check | None


@dataclass(frozen=True)
class Comparison:
    calls: list[CallPair]
    first_difference: int | None
    """An index into `calls`."""
    changes: list[Change] | None
    """From the left final world to the right one. None if either has no recorded world."""
    checks: list[CheckPair]


def compare(left: Recording, right: Recording, left_grade: Grade | None, right_grade: Grade | None) -> Comparison:
    calls = _align_calls(left.steps, right.steps)
    ours, theirs = keyed(left_grade), keyed(right_grade)
    return Comparison(
        calls,
        next((index for index, pair in enumerate(calls) if pair.differs), None),
        diff(left.world(), right.world()) if left.initial and right.initial else None,
        [CheckPair(key[0], ours.get(key), theirs.get(key)) for key in {**ours, **theirs}],
    )


def _align_calls(left: list[Step], right: list[Step]) -> list[CallPair]:
    a, b = ([identity([step.tool, step.input]) for step in steps] for steps in (left, right))
    # Match the common prefix first. SequenceMatcher takes the longest match anywhere, which may be a later repeat.
    start = next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    pairs: list[CallPair] = []
    opcodes = [("equal", -start, 0, -start, 0), *SequenceMatcher(None, a[start:], b[start:]).get_opcodes()]
    for kind, a_from, a_to, b_from, b_to in opcodes:
        for ours, theirs in zip_longest(left[start + a_from : start + a_to], right[start + b_from : start + b_to]):
            is_same_call = kind == "equal" or (ours and theirs and a[ours.number - 1] == b[theirs.number - 1])
            pairs.append(
                CallPair(ours, theirs, (None if same_effect(ours, theirs) else "effect") if is_same_call else "call")
            )
    return pairs
