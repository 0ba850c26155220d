from typing import TypeVar

from silo_core import Table, ToolError

Row = TypeVar("Row")


def find(table: Table[Row], row_id: str, noun: str) -> Row:
    """Return a row, or refuse the call."""
    if row_id not in table:
        raise ToolError("not_found", f"There is no {noun} {row_id}.")
    return table[row_id]
