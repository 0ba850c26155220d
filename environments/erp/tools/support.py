"""What the tools share. Nothing is rolled back, so every tool makes all its refusals before its first write."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Annotated, Protocol, TypeVar

from pydantic import Field

from silo_core import CamelModel, Table, ToolError

from ..state import Item, Line, LogEntry, Row, State, Stock, available, remaining_cents, stock_id

PAGE_SIZE = 20

R = TypeVar("R", bound=Row)
View = dict[str, object]

Page = Annotated[int, Field(ge=1, description=f"Pages hold {PAGE_SIZE} rows, and start at 1.")]
Search = Annotated[str, Field(description="Only those whose name holds all of these words.")]
Text = Annotated[str, Field(pattern=r"\S")]
Positive = Annotated[int, Field(ge=1)]
Count = Annotated[int, Field(ge=0)]


class ItemInput(CamelModel):
    item_id: str


class Wanted(ItemInput):
    quantity: Positive


class HasStatus(Protocol):
    id: str

    @property
    def status(self) -> str: ...


def dollars(cents: int) -> str:
    return f"{'-' if cents < 0 else ''}${abs(cents) // 100:,}.{abs(cents) % 100:02}"


def view(row: Row, **derived: object) -> View:
    return {**row.model_dump(), **derived}


def paged(state: State, rows: Iterable[R], page: int, show: Callable[[State, R], View] | None = None) -> View:
    found, end = list(rows), page * PAGE_SIZE
    results = [show(state, row) if show else row for row in found[end - PAGE_SIZE : end]]
    following = page + 1 if end < len(found) else None
    return {"today": state.now, "total": len(found), "nextPage": following, "results": results}


def matches(search: str, name: str) -> bool:
    return all(word in name.casefold() for word in search.casefold().split())


def find(table: Table[R], row_id: str, noun: str) -> R:
    if row_id not in table:
        raise ToolError("not_found", f"No {noun} {row_id}.")
    return table[row_id]


def require_status(row: HasStatus, *allowed: str) -> None:
    if row.status not in allowed:
        raise ToolError("invalid_state", f"{row.id} is {row.status}, and must be {' or '.join(allowed)}.")


def require_not_past(state: State, day: date) -> None:
    if day < state.now:
        raise ToolError("invalid_input", f"{day} is in the past. Today is {state.now}.")


def require_items(state: State, lines: Sequence[ItemInput]) -> None:
    item_ids = [find(state.items, line.item_id, "item").id for line in lines]
    if not item_ids or len(set(item_ids)) < len(item_ids):
        raise ToolError("invalid_input", "Give at least one line, and only one for each item.")


def require_no_hold(state: State, vendor_id: str) -> None:
    vendor = find(state.vendors, vendor_id, "vendor")
    if vendor.hold_reason:
        raise ToolError("not_allowed", f"{vendor.name} is on hold: {vendor.hold_reason}")


def require_funds(state: State, budget_id: str, cents: int) -> None:
    if cents > (left := remaining_cents(state, budget_id)):
        raise ToolError("limit_exceeded", f"{budget_id} has {dollars(left)} left, and this needs {dollars(cents)}.")


def require_available(state: State, item_id: str, warehouse_id: str, quantity: int) -> None:
    if quantity > (free := available(state, item_id, warehouse_id)):
        raise ToolError("insufficient_stock", f"{warehouse_id} has {free} of {item_id} available, not {quantity}.")


def priced(state: State, wanted: Sequence[Wanted], price: Callable[[Item], int]) -> list[Line]:
    require_items(state, wanted)
    return [
        Line(item_id=w.item_id, quantity=w.quantity, unit_price_cents=price(state.items[w.item_id])) for w in wanted
    ]


def shelf(state: State, item_id: str, warehouse_id: str) -> Stock:
    """The stock row to write to. A warehouse that never held the item gains one."""
    find(state.items, item_id, "item")
    find(state.warehouses, warehouse_id, "warehouse")
    key = stock_id(item_id, warehouse_id)
    return state.stock.setdefault(key, Stock(id=key, item_id=item_id, warehouse_id=warehouse_id))


def next_id(state: State, prefix: str) -> str:
    state.counters[prefix] += 1
    return f"{prefix}-{state.counters[prefix]:03}"


def log(state: State, row: Row, text: str) -> None:
    entry = LogEntry(id=next_id(state, "LOG"), logged_date=state.now, record_id=row.id, text=text)
    state.audit_log[entry.id] = entry
