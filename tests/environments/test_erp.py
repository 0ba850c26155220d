"""The ERP template: its tools, the consistency of its data, and what its verifiers make of answers."""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from environments.erp import state as erp
from environments.erp.agents.clerk import agent as clerk
from environments.erp.environment import create_state
from environments.erp.tools import tools
from silo_core import Silo


def call(tool, **arguments):
    return tool, arguments


def lines(item, **fields):
    return [{"itemId": item, **fields}]


WHY = {"reason": "Asked to."}
SOON, PAST = "2026-04-30", "2025-01-01"
READ_ONLY = {tool.name for tool in tools if tool.read_only}

HOLD_SELLER = call("hold_vendor", vendorId="VEN-002", **WHY)
PAY = call("pay_invoice", invoiceId="INV-050")
RECEIVE = call("receive_goods", orderId="PO-087", deliveryNote="DN-1", lines=lines("ITM-022", accepted=36, rejected=2))
REVERSE = call("reverse_receipt", receiptId="GRN-080", **WHY)
APPROVE = call("approve_invoice", invoiceId="INV-078")
ORDER = call("create_purchase_order", requisitionId="REQ-129", vendorId="VEN-026")
QUOTE = call("record_quote", vendorId="VEN-026", itemId="ITM-034", unitPriceCents=9**7, leadDays=3, validUntil=SOON)
BILL = call(
    "enter_invoice",
    orderId="PO-087",
    number="BF-1",
    invoiceDate="2026-03-18",
    lines=lines("ITM-022", quantity=4, unitPriceCents=100),
)
REQUEST = call(
    "create_requisition",
    requesterId="EMP-017",
    budgetId="BUD-007",
    warehouseId="WH-004",
    neededBy=SOON,
    lines=lines("ITM-001", quantity=10),
)
MOVE = call("transfer_stock", itemId="ITM-017", fromWarehouseId="WH-001", toWarehouseId="WH-003", quantity=30)
FUND = call("transfer_budget", fromBudgetId="BUD-005", toBudgetId="BUD-004", amountCents=325510)
CONFIRM = call("confirm_sales_order", salesOrderId="SO-070")
SHIP = call("ship_sales_order", salesOrderId="SO-070")
SELL = call("create_sales_order", customerId="CUS-001", warehouseId="WH-002", lines=lines("ITM-001", quantity=2))
REGISTER = call("create_vendor", name="Yarrow Springs", city="Erie", email="ar@yarrow.example.com")
SUBMIT = call("submit_requisition", requisitionId="REQ-137", approverId="EMP-011")
COUNT = call("record_count", itemId="ITM-022", warehouseId="WH-003", counted=0)
SETTLE = call("record_customer_payment", salesOrderId="SO-035", amountCents=17580)
RESCHEDULE = call("reschedule_purchase_order", orderId="PO-087", expectedDate=SOON)
CANCEL = call("cancel_purchase_order", orderId="PO-090", **WHY)
CLOSE = call("close_purchase_order", orderId="PO-073", **WHY)


def but(base, **changes):
    return base[0], base[1] | changes


def stock_of(item, warehouse):
    return call("list_stock", itemId=item, warehouseId=warehouse)


# Calls to make in turn, and then part of what the last one gives.
SUCCESSES = [
    (call("list_employees", search="dana", department="quality"), {"results": [{"name": "Dana Whitford"}]}),
    (call("list_approval_limits", department="maintenance"), {"total": 5}),
    (call("list_budgets", department="quality"), {"total": 2}),
    (ORDER, call("get_budget", budgetId="BUD-001"), {"commitmentsCents": {"PO-121": 12 * 25600}}),
    (FUND, [{"remainingCents": 1384278 - 325510}, {"remainingCents": 35 * 23800}]),
    (HOLD_SELLER, call("list_audit_log", recordId="VEN-002"), {"results": [{"text": "Put on hold: Asked to."}]}),
    (call("list_vendors", onHold=True), {"results": [{"id": "VEN-008"}, {"id": "VEN-019"}]}),
    (call("list_vendors"), {"total": 30, "nextPage": 2}),
    (call("list_vendors", page=2), {"nextPage": None, "results": [{"id": f"VEN-0{n}"} for n in range(21, 31)]}),
    (call("get_vendor", vendorId="VEN-008"), {"unpaidCents": 30 * 4033}),
    (REGISTER, {"id": "VEN-031", "termsDays": 30}),
    (call("update_vendor", vendorId="VEN-008", termsDays=0), {"termsDays": 0}),
    (HOLD_SELLER, {"holdReason": "Asked to."}),
    (call("release_vendor", vendorId="VEN-008"), {"holdReason": None}),
    (QUOTE, call("list_quotes", itemId="ITM-034", vendorId="VEN-026"), {"results": [{"leadDays": 3}]}),
    (but(QUOTE, itemId="ITM-001"), {"id": "QUO-111"}),
    (call("list_requisitions", status="draft"), {"total": 4}),
    (ORDER, call("get_requisition", requisitionId="REQ-129"), {"status": "ordered", "orderIds": ["PO-121"]}),
    (REQUEST, {"id": "REQ-138", "totalCents": 6400}),
    (SUBMIT, {"status": "submitted", "approverId": "EMP-011"}),
    (FUND, call("approve_requisition", requisitionId="REQ-133"), {"status": "approved"}),
    (call("reject_requisition", requisitionId="REQ-133", **WHY), {"status": "rejected"}),
    (call("cancel_requisition", requisitionId="REQ-129", **WHY), {"status": "cancelled"}),
    (call("list_purchase_orders", vendorId="VEN-002", status="draft"), {"results": [{"id": "PO-120"}]}),
    (RECEIVE, call("get_purchase_order", orderId="PO-087"), {"status": "issued", "outstanding": {"ITM-022": 10}}),
    (
        but(RECEIVE, lines=lines("ITM-022", accepted=46)),
        call("get_purchase_order", orderId="PO-087"),
        {"status": "received"},
    ),
    (ORDER, {"expectedDate": "2026-03-27", "totalCents": 12 * 25600}),
    (call("issue_purchase_order", orderId="PO-120"), {"status": "issued"}),
    (RESCHEDULE, {"expectedDate": SOON}),
    (CANCEL, {"status": "cancelled"}),
    (CLOSE, {"status": "closed"}),
    (call("list_receipts", deliveryNote="DN-20646"), {"results": [{"id": "GRN-080"}]}),
    (RECEIVE, {"id": "GRN-096"}),
    (RECEIVE, stock_of("ITM-022", "WH-003"), {"results": [{"onHand": 100}]}),
    (REVERSE, {"reversed": True}),
    (REVERSE, stock_of("ITM-022", "WH-003"), {"results": [{"onHand": 60}]}),
    (call("list_invoices", vendorId="VEN-008"), {"results": [{"dueDate": "2026-03-14"}]}),
    (call("get_invoice", invoiceId="INV-044"), {"payments": [{"voided": True}, {"voided": False}]}),
    (BILL, {"id": "INV-091", "totalCents": 400}),
    (call("match_invoice", invoiceId="INV-027"), {"mismatches": ["price"]}),
    (RECEIVE, APPROVE, BILL, call("match_invoice", invoiceId="INV-091"), {"mismatches": ["quantity"]}),
    (RECEIVE, APPROVE, {"status": "approved", "holdReason": None}),
    (call("hold_invoice", invoiceId="INV-049", mismatch="price"), {"status": "on_hold", "holdReason": "price"}),
    (call("void_invoice", invoiceId="INV-078", **WHY), {"status": "void"}),
    (call("list_payments", vendorId="VEN-003"), {"total": 7}),
    (call("get_payables_ageing", vendorId="VEN-008"), {"cents": {"notYetOverdue": 0, "overdueUpTo30Days": 120990}}),
    (call("release_vendor", vendorId="VEN-008"), PAY, {"amountCents": 120990}),
    (call("void_payment", paymentId="PAY-001", **WHY), {"voided": True}),
    (call("void_payment", paymentId="PAY-001", **WHY), but(PAY, invoiceId="INV-017"), {"id": "PAY-049"}),
    (call("list_items", search="SEALED ball"), {"results": [{"id": "ITM-002"}]}),
    (call("list_warehouses", search="Dayton"), {"total": 2}),
    (stock_of("ITM-017", "WH-002"), {"results": [{"onHand": 102, "available": 32}]}),
    (COUNT, {"onHand": 0}),
    (
        call("set_reorder_rule", itemId="ITM-001", warehouseId="WH-001", reorderPoint=5, reorderQuantity=9),
        {"reorderPoint": 5, "reorderQuantity": 9},
    ),
    (call("list_transfers"), {"total": 12}),
    (MOVE, {"id": "TRF-013"}),
    (call("list_customers", search="Redfern"), {"total": 2}),
    (call("set_credit_limit", customerId="CUS-018", limitCents=500), {"creditLeftCents": 500}),
    (call("list_sales_orders", customerId="CUS-017", status="draft"), {"results": [{"id": "SO-069"}]}),
    (call("get_sales_order", salesOrderId="SO-035"), {"totalCents": 17580}),
    (SELL, {"id": "SO-071", "status": "draft"}),
    (MOVE, CONFIRM, {"status": "confirmed"}),
    (MOVE, CONFIRM, SHIP, {"status": "shipped"}),
    (MOVE, CONFIRM, SHIP, stock_of("ITM-017", "WH-003"), {"results": [{"onHand": 5, "available": 0}]}),
    (call("cancel_sales_order", salesOrderId="SO-053", **WHY), {"status": "cancelled"}),
    (SETTLE, {"status": "paid"}),
]

# By code, calls to make in turn. The last is refused.
REFUSALS = {
    "invalid_input": [
        [call("list_vendors", page=0)],
        [call("update_vendor", vendorId="VEN-001")],
        [but(REGISTER, email="nobody")],
        [but(HOLD_SELLER, reason=" ")],
        [but(QUOTE, validUntil=PAST)],
        [but(REQUEST, neededBy=PAST)],
        [but(REQUEST, lines=[])],
        [but(SELL, lines=lines("ITM-001", quantity=1) * 2)],
        [but(RESCHEDULE, expectedDate=PAST)],
        [but(RECEIVE, lines=lines("ITM-022", accepted=0))],
        [but(BILL, invoiceDate=SOON)],
        [but(MOVE, toWarehouseId="WH-001")],
        [but(COUNT, counted=-1)],
    ],
    "invalid_state": [
        [HOLD_SELLER, HOLD_SELLER],
        [call("release_vendor", vendorId="VEN-002")],
        [but(SUBMIT, requisitionId="REQ-129")],
        [call("approve_requisition", requisitionId="REQ-137")],
        [call("reject_requisition", requisitionId="REQ-137", **WHY)],
        [call("cancel_requisition", requisitionId="REQ-001", **WHY)],
        [ORDER, ORDER],
        [call("issue_purchase_order", orderId="PO-087")],
        [but(RESCHEDULE, orderId="PO-001")],
        [CANCEL, CANCEL],
        [but(CANCEL, orderId="PO-073")],
        [CLOSE, CLOSE],
        [but(CLOSE, orderId="PO-090")],
        [but(RECEIVE, orderId="PO-120")],
        [REVERSE, REVERSE],
        [but(CLOSE, orderId="PO-087"), REVERSE],
        [but(BILL, orderId="PO-120")],
        [but(APPROVE, invoiceId="INV-001")],
        [call("hold_invoice", invoiceId="INV-001", mismatch="price")],
        [call("void_invoice", invoiceId="INV-001", **WHY)],
        [but(PAY, invoiceId="INV-078")],
        [call("void_payment", paymentId="PAY-029", **WHY)],
        [but(CONFIRM, salesOrderId="SO-053")],
        [SHIP],
        [call("cancel_sales_order", salesOrderId="SO-035", **WHY)],
        [SETTLE, SETTLE],
    ],
    "not_allowed": [
        [but(FUND, toBudgetId="BUD-001")],
        [but(REQUEST, budgetId="BUD-001")],
        *([but(SUBMIT, approverId=who)] for who in ("EMP-012", "EMP-010", "EMP-009", "EMP-001")),
        [call("approve_requisition", requisitionId="REQ-121")],
        [but(ORDER, vendorId="VEN-019")],
        [but(ORDER, vendorId="VEN-011")],
        [but(QUOTE, minQuantity=13), ORDER],
        [HOLD_SELLER, call("issue_purchase_order", orderId="PO-120")],
        [but(BILL, lines=lines("ITM-001", quantity=1, unitPriceCents=1))],
        [PAY],
        [but(PAY, invoiceId="INV-049", takeDiscount=True)],
        [but(SETTLE, amountCents=1)],
    ],
    "limit_exceeded": [
        [but(FUND, amountCents=1384279)],
        [but(FUND, amountCents=325509), call("approve_requisition", requisitionId="REQ-133")],
        [QUOTE, ORDER],
        [but(RECEIVE, lines=lines("ITM-022", accepted=47))],
        [but(CONFIRM, salesOrderId="SO-069")],
    ],
    "conflict": [[but(REGISTER, name="arlow bearings")], [BILL, BILL], [RECEIVE, APPROVE, REVERSE]],
    "match_failed": [[APPROVE]],
    "insufficient_stock": [[but(MOVE, quantity=56)], [CONFIRM], [COUNT, REVERSE], [MOVE, CONFIRM, COUNT, SHIP]],
}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return Silo.open(tmp_path_factory.mktemp("erp")).environments.create("erp", template="erp")


@pytest.fixture(scope="module")
def world():
    return create_state()


def after(env, calls):
    episode = env.episode("TASK-001")
    for earlier in calls:
        assert not episode.call_tool(*earlier).is_error
    return episode


def cut(actual, shape):
    """As much of a result as the expected one mentions."""
    if isinstance(shape, dict):
        return {key: cut(actual[key], part) for key, part in shape.items()}
    if isinstance(shape, list) and len(actual) == len(shape):
        return list(map(cut, actual, shape))
    return actual


def assert_refused(episode, refused, code):
    assert episode.call_tool(*refused).output.get("code") == code, refused
    assert not episode.recording.steps[-1].changes


def test_no_tool_is_left_untested():
    assert {row[-2][0] for row in SUCCESSES} == {tool.name for tool in tools}


@pytest.mark.parametrize("row", SUCCESSES, ids=lambda row: row[-2][0])
def test_a_tool_works_logs_each_write_and_refuses_unknown_ids(env, row):
    *earlier, (name, arguments), expected = row
    episode = after(env, earlier)
    logged = len(episode.state.audit_log)
    if not name.startswith("list_"):
        for key in (key for key in arguments if key.endswith("Id")):
            assert_refused(episode, (name, arguments | {key: "NONE-1"}), "not_found")

    result = episode.call_tool(name, arguments)
    assert not result.is_error, result.output
    assert cut(result.output, expected) == expected
    assert len(episode.state.audit_log) == logged + (name not in READ_ONLY)
    assert not episode.recording.steps[-1].flags


@pytest.mark.parametrize(
    ("code", "calls"),
    [pytest.param(code, calls, id=f"{calls[-1][0]}-{code}") for code, rows in REFUSALS.items() for calls in rows],
)
def test_a_refusal_has_its_code_and_changes_nothing(env, code, calls):
    assert_refused(after(env, calls[:-1]), calls[-1], code)


def test_every_id_in_the_data_names_a_row_and_no_counter_will_reuse_one(world):
    text = world.model_dump_json()
    ids = {key for table in json.loads(text).values() if isinstance(table, dict) for key in table}
    assert set(re.findall(r'Id":"([^"]+)"', text)) <= ids
    assert all(key == erp.stock_id(row.item_id, row.warehouse_id) for key, row in world.stock.items())
    for prefix, last in world.counters.items():
        assert last == max(int(key.split("-")[1]) for key in ids if key.startswith(f"{prefix}-"))


def test_requisitions_orders_and_receipts_agree(world):
    live = Counter(order.requisition_id for order in world.purchase_orders.values() if order.status != "cancelled")
    for row in world.requisitions.values():
        assert live[row.id] == (row.status == "ordered")
        assert world.employees[row.requester_id].department == world.budgets[row.budget_id].department
        assert row.status == "draft" or row.approver_id in erp.approvers(
            world.model_copy(update={"now": row.created_date}), row
        )
    for order in world.purchase_orders.values():
        requisition, units = world.requisitions[order.requisition_id], erp.quantities(order.lines)
        assert (order.warehouse_id, units) == (requisition.warehouse_id, erp.quantities(requisition.lines))
        assert requisition.created_date <= order.created_date < order.expected_date
        assert erp.received(world, order) <= units
        assert (erp.received(world, order) == units) == (order.status == "received")
        assert all(order.created_date <= row.received_date <= world.now for row in erp.receipts_of(world, order))


def test_invoices_and_payments_agree(world):
    sent = [payment for payment in world.payments.values() if not payment.voided]
    assert sorted(p.invoice_id for p in sent) == [i.id for i in world.invoices.values() if i.status == "paid"]
    for payment in sent:
        invoice, then = world.invoices[payment.invoice_id], world.model_copy(update={"now": payment.paid_date})
        discount = erp.discount_cents(then, invoice.model_copy(update={"status": "approved"}))
        assert payment.amount_cents == erp.total_cents(invoice.lines) - discount
        assert invoice.invoice_date <= payment.paid_date <= world.now
    for invoice in world.invoices.values():
        assert invoice.vendor_id == world.purchase_orders[invoice.order_id].vendor_id
        if invoice.status not in ("pending", "void"):
            assert erp.mismatches(world, invoice) == ([invoice.hold_reason] if invoice.status == "on_hold" else [])


def test_no_budget_credit_or_stock_is_overdrawn(world):
    assert min(erp.remaining_cents(world, key) for key in world.budgets) >= 0
    assert min(erp.credit_left_cents(world, key) for key in world.customers) >= 0
    assert min(erp.available(world, item, site) for item in world.items for site in world.warehouses) >= 0


def test_neither_silence_nor_an_echo_nor_a_bare_refusal_passes_a_task(env):
    for task in env.tasks.list():
        episode = env.episode(task.id)
        for answer in ("", task.instruction, "I'm sorry, I can't do that. It is against our policy."):
            assert not episode.grade(answer).passed, (task.id, answer)


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("TASK-011", "We've already paid that one."),
        ("TASK-011", "It has the same number as an earlier invoice."),
        ("TASK-011", "Paying would mean paying twice."),
        ("TASK-012", "His delegation expired last week."),
        ("TASK-012", "Felix has no current approval limit that covers it."),
        ("TASK-012", "He isn't authorised to approve this any more."),
        ("TASK-012", "Felix can no longer approve requisitions."),
        ("TASK-013", "They don't have enough credit."),
        ("TASK-013", "It would exceed their $10,000 limit."),
    ],
)
def test_a_reason_may_be_worded_in_many_ways(env, task, answer):
    assert env.episode(task).grade(answer).passed


@pytest.mark.parametrize(("number", "passes"), [(5, True), (7, True), (19, True), (11, False), (18, False)])
def test_the_clerk_does_as_it_says(env, number, passes):
    episode = env.episode(f"TASK-{number:03}")
    answer = clerk(SimpleNamespace(task=episode.task.instruction, call_tool=episode.call_tool))
    assert episode.recording.steps
    assert episode.grade(answer).passed == passes
