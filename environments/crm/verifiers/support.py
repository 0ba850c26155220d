"""What the verifiers share."""

from typing import TypeVar

from silo_core import Check, Table, VerifierContext, check_unchanged

from ..state import State

Row = TypeVar("Row")


def added(final: Table[Row], initial: Table[Row]) -> list[Row]:
    return [final[row_id] for row_id in final if row_id not in initial]


def only_changed(final: State, initial: State, context: VerifierContext, *paths: str) -> Check:
    """A guard that nothing changed but these paths, and the bookkeeping that audit.json lists."""
    label = "Nothing else changed" if paths else "Nothing was changed"
    return check_unchanged(label, final, initial, outside=[*paths, *context.bookkeeping], guard=True)
