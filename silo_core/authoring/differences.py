"""Attach to a check what it found to differ, within limits that keep a trace small."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from silo_core.authoring.contrast import contrast
from silo_core.jsondata.patch import Change
from silo_core.jsondata.values import ABSENT, Json, compact, encode
from silo_core.scoring.grade import Check, Difference

_MOST_KEPT = 1_000
_MOST_BYTES = 200_000
_LONGEST_VALUE = 10_000


def differences_of(changes: Iterable[Change], step: int | None = None) -> list[Difference]:
    """Return the differences for changes that lead from the expected value to the actual one."""
    return [Difference(change.path, change.before, change.value, step) for change in changes]


def with_differences(check: Check, found: Sequence[Difference]) -> Check:
    """Return the check with as many of the differences as fit, and the number of the rest."""
    kept, size = [], 0
    for difference in map(_shortened, found[:_MOST_KEPT]):
        size += len(encode(difference))
        if size > _MOST_BYTES:
            break
        kept.append(difference)
    return replace(check, differences=tuple(kept), differences_omitted=len(found) - len(kept)) if found else check


def _shortened(difference: Difference) -> Difference:
    """Replace an overlong value by a part of its text, which shows where it first differs."""
    expected, actual = _text(difference.expected), _text(difference.actual)
    if max(len(expected), len(actual)) <= _LONGEST_VALUE:
        return difference
    cut_expected, cut_actual = contrast(expected, actual, _LONGEST_VALUE)
    return replace(
        difference,
        expected=cut_expected if len(expected) > _LONGEST_VALUE else difference.expected,
        actual=cut_actual if len(actual) > _LONGEST_VALUE else difference.actual,
    )


def _text(value: Json) -> str:
    return "" if value is ABSENT else value if isinstance(value, str) else compact(value)
