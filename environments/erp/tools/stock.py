"""Items, and how many of them each warehouse holds."""

from silo_core import ToolError, tool

from ..state import State, Stock, Transfer, available, on_order
from .support import (
    Count,
    Page,
    Positive,
    Search,
    View,
    find,
    log,
    matches,
    next_id,
    paged,
    require_available,
    shelf,
    view,
)


def show(state: State, stock: Stock) -> View:
    return view(
        stock,
        itemName=state.items[stock.item_id].name,
        available=available(state, stock.item_id, stock.warehouse_id),
        onOrder=on_order(state, stock.item_id, stock.warehouse_id),
    )


@tool(read_only=True)
def list_items(state: State, search: Search = "", page: Page = 1) -> View:
    """Look items up in the catalogue."""
    return paged(state, (item for item in state.items.values() if matches(search, item.name)), page)


@tool(read_only=True)
def list_warehouses(state: State, search: Search = "", page: Page = 1) -> View:
    """Look warehouses up."""
    return paged(state, (site for site in state.warehouses.values() if matches(search, site.name)), page)


@tool(read_only=True)
def list_stock(state: State, item_id: str | None = None, warehouse_id: str | None = None, page: Page = 1) -> View:
    """Show stock by item and warehouse. What is available is on hand and not reserved for a confirmed sales order."""
    rows = (s for s in state.stock.values() if item_id in (None, s.item_id) and warehouse_id in (None, s.warehouse_id))
    return paged(state, rows, page, show)


@tool
def record_count(state: State, item_id: str, warehouse_id: str, counted: Count) -> View:
    """Set the quantity on hand to what a physical count found, reserved units included."""
    stock = shelf(state, item_id, warehouse_id)
    log(state, stock, f"Counted {counted}, where the books had {stock.on_hand}")
    stock.on_hand = counted
    return show(state, stock)


@tool
def set_reorder_rule(
    state: State, item_id: str, warehouse_id: str, reorder_point: Count, reorder_quantity: Count
) -> View:
    """Set the level below which a warehouse reorders an item, and how many it then orders."""
    stock = shelf(state, item_id, warehouse_id)
    stock.reorder_point, stock.reorder_quantity = reorder_point, reorder_quantity
    log(state, stock, f"Set to reorder {reorder_quantity} below {reorder_point}")
    return show(state, stock)


@tool(read_only=True)
def list_transfers(state: State, item_id: str | None = None, page: Page = 1) -> View:
    """Show stock moved between warehouses, the oldest first."""
    return paged(state, (move for move in state.transfers.values() if item_id in (None, move.item_id)), page)


@tool
def transfer_stock(
    state: State, item_id: str, from_warehouse_id: str, to_warehouse_id: str, quantity: Positive
) -> Transfer:
    """Move available stock to another warehouse. It arrives the same day."""
    find(state.items, item_id, "item")
    if find(state.warehouses, from_warehouse_id, "warehouse") == find(state.warehouses, to_warehouse_id, "warehouse"):
        raise ToolError("invalid_input", "Name two different warehouses.")
    require_available(state, item_id, from_warehouse_id, quantity)

    transfer = Transfer(
        id=next_id(state, "TRF"),
        item_id=item_id,
        from_warehouse_id=from_warehouse_id,
        to_warehouse_id=to_warehouse_id,
        quantity=quantity,
        moved_date=state.now,
    )
    state.transfers[transfer.id] = transfer
    shelf(state, item_id, from_warehouse_id).on_hand -= quantity
    shelf(state, item_id, to_warehouse_id).on_hand += quantity
    log(state, transfer, f"Moved {quantity} of {item_id} from {from_warehouse_id} to {to_warehouse_id}")
    return transfer
