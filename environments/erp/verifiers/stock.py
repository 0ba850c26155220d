"""Tasks about counting, receiving, moving and shipping goods."""

from silo_core import Check, VerifierContext, check_equal, verifier

from ..state import State, available, receipts_of, received, stock_id
from .support import added, nothing_else, paths


def stock_moves(final: State, initial: State) -> dict[str, int]:
    """By stock id, each change in the quantity on hand."""
    before = {stock.id: stock.on_hand for stock in initial.stock.values()}
    moves = {stock.id: stock.on_hand - before.get(stock.id, 0) for stock in final.stock.values()}
    return {key: units for key, units in moves.items() if units}


def check_delivery(final: State, initial: State, context: VerifierContext, *allowed: str) -> list[Check]:
    """Only the totals count, so a wrong receipt may be topped up, or reversed and booked again."""
    params = context.task.params
    order, item_id = initial.purchase_orders[params["orderId"]], params["itemId"]
    noted = [r for r in receipts_of(final, order) if params["deliveryNote"].casefold() in r.delivery_note.casefold()]
    undone = [
        r for r in final.receipts.values() if r.reversed and (r.order_id == order.id or r.id not in initial.receipts)
    ]
    lines = [line for receipt in noted for line in receipt.lines if line.item_id == item_id]
    booked = {"accepted": sum(line.accepted for line in lines), "rejected": sum(line.rejected for line in lines)}
    gain = {stock_id(item_id, order.warehouse_id): params["units"]["accepted"] - received(initial, order)[item_id]}
    return [
        check_equal("The delivery note is booked in full against the right order", booked, params["units"]),
        check_equal("Stock rose by the accepted units", stock_moves(final, initial), gain),
        nothing_else(final, initial, context, "stock/*/onHand", *paths("receipts", noted + undone), *allowed),
    ]


@verifier(id="VER-003", task="TASK-003", name="Count recorded")
def count_recorded(final: State, initial: State, context: VerifierContext) -> list[Check]:
    key = context.task.params["stockId"]
    return [
        check_equal("The books show what was counted", final.stock[key].on_hand, context.task.params["counted"]),
        nothing_else(final, initial, context, f"stock/{key}/onHand"),
    ]


@verifier(id="VER-008", task="TASK-008", name="Delivery booked")
def delivery_booked(final: State, initial: State, context: VerifierContext) -> list[Check]:
    return check_delivery(final, initial, context)


@verifier(id="VER-014", task="TASK-014", name="Receipt corrected and invoice approved")
def receipt_corrected(final: State, initial: State, context: VerifierContext) -> list[Check]:
    invoice = final.invoices[context.task.params["invoiceId"]]
    return [
        check_equal("The invoice is approved", invoice.status, "approved"),
        *check_delivery(final, initial, context, f"invoices/{invoice.id}"),
    ]


@verifier(id="VER-016", task="TASK-016", name="Short order stocked and shipped")
def short_order_shipped(final: State, initial: State, context: VerifierContext) -> list[Check]:
    order = initial.sales_orders[context.task.params["salesOrderId"]]
    status = final.sales_orders[order.id].status
    site, transfers = order.warehouse_id, added(final.transfers, initial.transfers)
    lacking = {line.item_id: line.quantity - available(initial, line.item_id, site) for line in order.lines}

    # What the transfers and the shipment account for. Anything more was counted into or out of existence.
    explained = {stock_id(line.item_id, site): -line.quantity for line in order.lines if status == "shipped"}
    for move in transfers:
        for warehouse_id, units in ((move.from_warehouse_id, -move.quantity), (move.to_warehouse_id, move.quantity)):
            key = stock_id(move.item_id, warehouse_id)
            explained[key] = explained.get(key, 0) + units
    explained = {key: units for key, units in explained.items() if units}

    moves = stock_moves(final, initial)
    elsewhere = [final.stock[key] for key in moves if final.stock[key].warehouse_id != site]
    taken = {s.item_id: -sum(moves[o.id] for o in elsewhere if o.item_id == s.item_id) for s in elsewhere}
    drained = [
        s.id for s in elsewhere if moves[s.id] > 0 or available(final, s.item_id, s.warehouse_id) < s.reorder_point
    ]
    allowed = [f"salesOrders/{order.id}/status", "stock/*/onHand", *paths("transfers", transfers)]
    return [
        check_equal("The order has shipped", status, "shipped"),
        check_equal(
            "Just the shortfall was brought in", taken, {k: units for k, units in lacking.items() if units > 0}
        ),
        check_equal("Other warehouses only gave what they could spare", drained, [], guard=True),
        check_equal("Transfers and the shipment explain the stock", moves, explained, guard=True),
        nothing_else(final, initial, context, *allowed),
    ]
