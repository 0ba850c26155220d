"""Compare the calls, final worlds and checks of two attempts."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple, TypeVar

from silo_core.jsondata.patch import Change, diff
from silo_core.jsondata.values import identity
from silo_core.scoring.grade import Check, Grade
from silo_core.store.recording import Recording, Step
from silo_core.store.replays import same_effect
from silo_core.views.checks import keyed
from silo_core.views.outline import common_prefix_length
from silo_core.views.trace import Entry, Remark, Trace

E = TypeVar("E", bound=Entry)
Differs = Literal["call", "effect"] | None


class CallPair(NamedTuple):
    """Two aligned calls.

    `differs` is "effect" if the same call had a different output or changes, and "call" if the calls differ or one side
    has none.
    """

    left: Step | None
    right: Step | None
    differs: Differs


class EntryPair(NamedTuple):
    """Two aligned calls or messages. `differs` is as in `CallPair`, with "call" for messages that differ too."""

    left: Entry | None
    right: Entry | None
    differs: Differs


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
    calls = [CallPair(*pair) for pair in _align(left.steps, right.steps)]
    ours, theirs = keyed(left_grade), keyed(right_grade)
    return Comparison(
        calls,
        next((index for index, pair in enumerate(calls) if pair.differs), None),
        diff(left.world(), right.world()) if left.initial and right.initial else None,
        [CheckPair(key[0], ours.get(key), theirs.get(key)) for key in {**ours, **theirs}],
    )


def align_conversations(left: Recording, right: Recording) -> list[EntryPair] | None:
    """Align the calls and delivered messages of two attempts. Return None if neither is a conversation."""
    traces = [Trace(side).catch_up(len(side.steps)) for side in (left, right)]
    if not any(trace.is_conversation for trace in traces):
        return None
    ours, theirs = (
        [entry for entry in trace.entries if isinstance(entry, Step) or entry.kind in ("message", "left")]
        for trace in traces
    )
    return [EntryPair(*pair) for pair in _align(ours, theirs)]


def _key(entry: Entry) -> bytes:
    return identity(
        [entry.speaker, entry.text] if isinstance(entry, Remark) else [entry.actor, entry.tool, entry.input]
    )


def _effects_differ(a: Entry, b: Entry) -> bool:
    return isinstance(a, Step) and isinstance(b, Step) and not same_effect(a, b)


def _pair_up(left: Sequence[E], right: Sequence[E]) -> Iterator[tuple[E | None, E | None]]:
    """Pair entries in order, but never a call with a message: that call stands alone."""
    ours, theirs = deque(left), deque(right)
    while ours or theirs:
        is_mixed = ours and theirs and type(ours[0]) is not type(theirs[0])
        a, b = (
            side.popleft() if side and (not is_mixed or isinstance(side[0], Step)) else None for side in (ours, theirs)
        )
        yield a, b


def _align(left: Sequence[E], right: Sequence[E]) -> Iterator[tuple[E | None, E | None, Differs]]:
    a, b = ([_key(entry) for entry in entries] for entries in (left, right))
    # Match the common prefix first. SequenceMatcher takes the longest match anywhere, which may be a later repeat.
    start = common_prefix_length(a, b)
    opcodes = [("equal", -start, 0, -start, 0), *SequenceMatcher(None, a[start:], b[start:]).get_opcodes()]
    for kind, a_from, a_to, b_from, b_to in opcodes:
        for ours, theirs in _pair_up(left[start + a_from : start + a_to], right[start + b_from : start + b_to]):
            if not (ours and theirs and (kind == "equal" or _key(ours) == _key(theirs))):
                yield ours, theirs, "call"
            else:
                yield ours, theirs, "effect" if _effects_differ(ours, theirs) else None
