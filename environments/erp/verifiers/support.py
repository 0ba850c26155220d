"""What the verifiers share."""

from collections.abc import Iterable
from typing import TypeVar

from silo_core import Check, Table, VerifierContext, check_unchanged

from ..state import Invoice, Row, State

R = TypeVar("R", bound=Row)


def added(final: Table[R], initial: Table[R]) -> list[R]:
    return [final[row_id] for row_id in final if row_id not in initial]


def paths(table: str, rows: Iterable[Row], field: str = "") -> list[str]:
    return [f"{table}/{row.id}/{field}".removesuffix("/") for row in rows]


def nothing_else(final: State, initial: State, context: VerifierContext, *allowed: str) -> Check:
    """A guard that nothing changed but these paths, and the bookkeeping that audit.json lists."""
    return check_unchanged("Nothing else changed", final, initial, outside=[*allowed, *context.bookkeeping], guard=True)


def untouched(final: State, initial: State) -> Check:
    """The audit log counts here, so a write that was undone still fails."""
    return check_unchanged("Nothing was changed", final, initial, guard=True)


def original_of(state: State, invoice: Invoice) -> Invoice:
    """The vendor's first invoice with this number, however it is written. Unless it is a duplicate, that is itself."""

    def key(row: Invoice) -> tuple[str, str]:
        return row.vendor_id, "".join(filter(str.isalnum, row.number.casefold()))

    return next(other for other in state.invoices.values() if key(other) == key(invoice))
