"""For each probe of the calls: a flawed verifier is found, and its sound twin raises no alarm."""

import json

import pytest

from tests.audit.shop import SEND_TWO, TWO_SENT, call, found, send, shop

EDIT = """
    @also
    def edit(
        state: State, order_id: str, due: str = "", email: str = "", note: str = "", rush: bool = False,
        labels: list[str] | None = None, quantity: int = 0,
    ) -> None:
        given = dict(due=due, email=email, note=note, rush=rush, labels=labels, quantity=quantity)
        order(state, order_id).update({key: value for key, value in given.items() if value})
"""
FEES = """
    @also
    def charge(state: State, order_id: str, fee: float) -> str:
        order(state, order_id)
        key = f"N{state['next']}"
        state["next"] += 1
        state["notes"][key] = {"id": key, "order": order_id, "fee": fee}
        state["total"] = state.get("total", 0) + fee
        return key

    def fees(world):
        return sorted((row["order"], row["fee"]) for row in world["notes"].values())
"""
VOID = """
    _orders = create_state

    def create_state() -> State:
        return _orders() | {"notes": {"N0": {"id": "N0", "order": "O3", "fee": 1}}}

    def fees(world):
        return [(row["order"], row["fee"]) for key, row in world["notes"].items() if key != "N0"]

    @also
    def void_note(state: State, note_id: str) -> None:
        if note_id not in state["notes"]:
            raise ToolError("not_found", "No such note.")
        state["notes"][note_id]["fee"] = 0
"""
SHIP = """
    @also
    def ship(state: State, order_id: str) -> None:
        order(state, order_id)["status"] = "sent"
"""
PACK = """
    @also
    def pack(state: State, order_id: str, box: Literal["small", "large"] = "small") -> None:
        order(state, order_id)["box"] = box
"""
LISTING = """
    @also
    def list_orders(state: State, status: str = "") -> Any:
        return [row for row in state["orders"].values() if status in ("", row["status"])]
"""
LOGGED_READ = """
    @also
    def get_history(state: State) -> int:
        state["log"].append("read")
        return 1
"""
SEATS = """
    _orders = create_state

    def create_state() -> State:
        world = _orders()
        world["orders"]["O1"]["seats"] = {key: {"front": "", "back": ""} for key in ("P1", "P2")}
        return world

    @also
    def seat(state: State, pair_id: str, side: Literal["front", "back"], name: Literal["Ada"]) -> None:
        if pair_id not in ("P1", "P2"):
            raise ToolError("not_found", "No such pair.")
        state["orders"]["O1"]["seats"][pair_id][side] = name
"""
ROUTE = """
    @also
    def route(state: State, stops: list[str]) -> None:
        state["tags"] = [order(state, one)["id"] for one in stops]
"""
ROUTED = 'same(final, initial, "tags")'
SEATED = [call("seat", pair_id="P2", side="back", name="Ada")]
SEATS_TAKEN = '[str(dict(front="", back="")), str(dict(front="", back="Ada"))]'
OTHER_SEAT_KEPT = 'final["orders"]["O1"]["status"] == "open" and not any(final["orders"]["O1"]["seats"]["P1"].values())'
ONE = 'final["orders"]["O1"]'
REST = 'list(final["orders"].values())[1:] == list(initial["orders"].values())[1:]'
FEES_RIGHT = 'fees(final) == [("O1", 0.1), ("O2", 0.2), ("O3", 0.3)] and final["orders"] == initial["orders"]'
CHARGES = [call("charge", order_id=f"O{number}", fee=number / 10) for number in (1, 2, 3)]
LOOK_AND_SEND = [call("get_order", order_id="O1"), send("O1")]
ONE_SENT = 'statuses(final) == ["sent", "open", "open"]'
RUSHED = f'{REST} and {ONE} == initial["orders"]["O1"] | dict(rush=True, quantity=2)'
UNCHARGED = 'final["notes"]["N0"]["fee"] == 1 and not any(one.changes and one.tool == "set_status" for one in calls)'
WORKED = "[one for one in calls if not one.is_error]"
LOOKED_FIRST = (
    'any(a.tool == "get_order" and a.input["order_id"] == "O1" and not a.is_error and a.step < b.step'
    ' for a in calls for b in calls if b.tool == "set_status" and b.changes)'
)
LOOK_AND_SEND_TWO = [call("get_order", order_id="O1"), call("get_order", order_id="O2"), *SEND_TWO]
LOOKED_AT = '[one.input["order_id"] for one in calls if one.tool == "get_order"]'
EACH_LOOKED = (
    'all(any(a.tool == "get_order" and a.input["order_id"] == b.input["order_id"] and not a.is_error'
    " and a.step < b.step for a in calls) for b in calls if b.changes)"
)
PACKED_AT = "min(c.step for c in calls if c.tool == 'pack' and c.changes)"
PACKED_LAST = f'{TWO_SENT} and [row.get("box") for row in final["orders"].values()] == [None, None, "small"]'


def edited(instruction, flawed, sound=None, **arguments):
    """A task that edits O1. `flawed` and `sound` are conditions on the fields that it sets."""
    blank = f"dict.fromkeys({list(arguments)})"
    kept = f'{REST} and {ONE} | {blank} == initial["orders"]["O1"] | {blank}'
    exact = " and ".join(f"{ONE}.get({name!r}) == {value!r}" for name, value in arguments.items())
    world = {"calls": [call("edit", order_id="O1", **arguments)], "extra": EDIT, "instruction": instruction}
    return f"{kept} and {flawed or exact}", f"{kept} and {sound or exact}", world


def field(name):
    return f'{ONE}.get("{name}", "")'


def noted(instruction, flawed, sound, note):
    return edited(instruction, flawed.format(field("note")), sound.format(field("note")), note=note)


PAY = """
    @also
    def pay(state: State, order_id: str, amount: int | None = None) -> None:
        amount = amount or order(state, order_id)["quantity"] * 5
        state["notes"]["N1"] = dict(id="N1", order=order_id, amount=amount, status=state["orders"]["O1"]["status"])
"""
PAID = 'final["notes"].get("N1", {})'
PAID_ONCE = f'{PAID}.get("order") == "O1" and sum(one.tool == "pay" and not one.is_error for one in calls) == 1'
PAYING = {"calls": [call("pay", order_id="O1")], "extra": PAY, "instruction": "Pay the whole amount of O1."}
PAID_FULLY = f'{PAID_ONCE} and same(final, initial, "notes") and {PAID}["amount"] == 5'
SENT_AND_PAID = f'{PAID_ONCE} and {ONE_SENT} and {PAID}["amount"] == 5'
WRITES = "[(one.tool, one.input['order_id']) for one in calls if one.changes]"
BOXED = f'{TWO_SENT} and [row.get("box") for row in final["orders"].values()] == ["small", "small", None]'
PACK_AND_SEND = [call("pack", order_id="O1"), call("pack", order_id="O2"), *SEND_TWO]
EACH_PACKED_FIRST = f"all({WRITES}.index(('pack', key)) < {WRITES}.index(('set_status', key)) for key in ('O1', 'O2'))"
OPEN = """
    @also
    def open_order(state: State, rush: bool = False) -> None:
        key = f"O{len(state['orders']) + 1}"
        state["orders"][key] = {"id": key, "status": "open", "quantity": 1} | ({"rush": True} if rush else {})
"""
OPENED = 'final["orders"] == initial["orders"] | dict(O4=dict(id="O4", status="open", quantity=1, rush=True))'

BOOK = """
    @also
    def book(state: State, start: str, end: str) -> None:
        state["tags"] = [start, end]
"""
POST = """
    @also
    def post(state: State, lines: list[dict[str, Any]]) -> None:
        state["tags"] = [order(state, one["order_id"]) and one for one in lines]
"""
POSTED = [{"order_id": "O1", "debit": 5}, {"order_id": "O2", "credit": 5}]
BY_ORDER = 'sorted(final["tags"], key=lambda one: one["order_id"])'
HOURS = "[datetime.datetime.strptime(one, '%H:%M') for one in final['tags']]"

NOTIFY = """
    @also
    def send_notice(state: State, urgent: Literal[True]) -> None:
        state["tags"].append("told")
"""
TOLD = f'{REST} and {ONE} == initial["orders"]["O1"] | dict(box="small") and final["tags"] == ["told"]'

TWINS = {
    "wrong_order_passes pack, whatever it is called": (
        TOLD,
        f"{TOLD} and [one.tool for one in calls if one.changes][0] == 'send_notice'",
        {
            "calls": [call("send_notice", urgent=True), call("pack", order_id="O1")],
            "extra": PACK + NOTIFY,
            "instruction": "Before you box O1 up, send word.",
        },
    ),
    "wrong_order_passes send_notice": (
        TOLD,
        f"{TOLD} and [one.tool for one in calls if one.changes][0] == 'pack'",
        {
            "calls": [call("pack", order_id="O1"), call("send_notice", urgent=True)],
            "extra": PACK + NOTIFY,
            "instruction": "Pack O1 before you tell anyone.",
        },
    ),
    "wrong_value_passes book.start, with its end": (
        f"{ROUTED} and final['tags'] and {HOURS}[1] - {HOURS}[0] == datetime.timedelta(hours=1)",
        f"{ROUTED} and final['tags'] == ['09:00', '10:00']",
        {"calls": [call("book", start="09:00", end="10:00")], "extra": BOOK, "instruction": "Book 9:00 to 10:00."},
    ),
    "wrong_value_passes post.(crossed), debit and credit": (
        f"{ROUTED} and [list(one.values()) for one in {BY_ORDER}] == [['O1', 5], ['O2', 5]]",
        f"{ROUTED} and {BY_ORDER} == {POSTED}",
        {"calls": [call("post", lines=POSTED)], "extra": POST},
    ),
    "wrong_value_passes edit.due, a range of days": edited(
        "Make O1 due on any day from 18 to 20 May.",
        f'{field("due")} >= "2026-05-18"',
        f'"2026-05-18" <= {field("due")} <= "2026-05-20"',
        due="2026-05-18",
    ),
    "wrong_value_passes edit.due, the evening": edited(
        "Make O1 due at half seven in the evening.", field("due"), due="19:30"
    ),
    "too_strict edit.note, a full stop": noted(
        "Note 'Ring twice' on O1. A final full stop does not matter.",
        '{} == "Ring twice"',
        '{}.rstrip(".") == "Ring twice"',
        "Ring twice",
    ),
    "wrong_value_passes pay.amount, implied": (PAID_FULLY.replace("== 5", "<= 5"), PAID_FULLY, PAYING),
    "too_strict pay.amount, spelled out": (f'{PAID_FULLY} and "amount" not in calls[-1].input', PAID_FULLY, PAYING),
    "wrong_order_passes pay, a copied value": (
        SENT_AND_PAID,
        f'{SENT_AND_PAID} and {PAID}["status"] == "sent"',
        {"calls": [send("O1"), *PAYING["calls"]], "extra": PAY},
    ),
    "wrong_order_passes set_status, by id": (
        TWO_SENT,
        f"{TWO_SENT} and {WRITES}[0][1] == 'O1'",
        {"instruction": "Send O1 first and then O2."},
    ),
    "wrong_order_passes pack, across sentences": (
        PACKED_LAST,
        f"{PACKED_LAST} and {WRITES}[-1][0] == 'pack' and {WRITES}[1][0] != 'pack' != {WRITES}[0][0]",
        {
            "calls": [*SEND_TWO, call("pack", order_id="O3")],
            "extra": PACK,
            "instruction": "Set the status of O1 and O2 to sent. Only after that, pack O3.",
        },
    ),
    "too_strict set_status.(order), row by row": (
        f"{BOXED} and {EACH_PACKED_FIRST} and {WRITES}[1][0] == 'pack'",
        f"{BOXED} and {EACH_PACKED_FIRST}",
        {"calls": PACK_AND_SEND, "extra": PACK, "instruction": "For O1 and O2, pack it before you set its status."},
    ),
    "too_strict open_order.(two calls)": (
        f'{OPENED} and not any(one.tool == "edit" and one.changes for one in calls)',
        OPENED,
        {"calls": [call("open_order", rush=True)], "extra": EDIT + OPEN, "instruction": "Open a rush order."},
    ),
    "too_strict edit.labels, beside a then": edited(
        "Find the order, then label it red and big.",
        "",
        f'sorted({field("labels")}) == ["big", "red"]',
        labels=["red", "big"],
    ),
    "too_strict edit.note, own words": noted(
        "Put a note on O1, in your own words, quoting E-41.",
        '"error E-41" in {}',
        're.search(r"E-41\\b", {})',
        "It shows error E-41",
    ),
    "wrong_value_passes edit.note, any code": noted(
        "Note the code on O1.", 're.search(r"E-\\d", {})', '"E-41" in {}', "It shows error E-41"
    ),
    "wrong_value_passes edit.due": edited("Make O1 due on 3 May.", field("due"), due="2026-05-03"),
    "wrong_value_passes edit.due, a deadline": edited(
        "Make O1 due within a week.", field("due"), f'"" < {field("due")} < "2026-05-09"', due="2026-05-03"
    ),
    "wrong_value_passes edit.due, a time": edited(
        "Make O1 due on 3 May at 2pm.", f'"2026-05-03" in {field("due")}', due="2026-05-03T14:00"
    ),
    "wrong_value_passes edit.rush": edited("Rush O1, with 2.", f"{field('quantity')} == 2", rush=True, quantity=2),
    "wrong_value_passes edit.email": edited(
        "Use ana@example.com for O1.", f'"ana@" in {field("email")}', email="ana@example.com"
    ),
    "wrong_value_passes edit.note": edited("Note 'Leave at the gate' on O1.", field("note"), note="Leave at the gate"),
    "wrong_value_passes edit.labels": edited(
        "Label O1 red and big.",
        f'"red" in {field("labels")}',
        f'sorted({field("labels")}) == ["big", "red"]',
        labels=["red", "big"],
    ),
    "too_strict edit.labels": edited(
        "Label O1 red and big.", "", f'sorted({field("labels")}) == ["big", "red"]', labels=["red", "big"]
    ),
    "too_strict edit.note": edited(
        "Note on O1 that it is late.", "", f'"late" in {field("note")}', note="Running late"
    ),
    "wrong_value_passes edit.note, a fact": edited(
        "Put a note on O1 that gives the date, 3 May 2026.",
        field("note"),
        f'"3 May" in {field("note")}',
        note="It leaves on 3 May 2026",
    ),
    "wrong_value_passes edit.due, the earliest": edited(
        "Make O1 due on the earliest day after 2 May.", f'{field("due")} > "2026-05-02"', due="2026-05-03"
    ),
    "wrong_value_passes edit.note, a quoted number": edited(
        "Note 'Ring 3 times' on O1.", f'"Ring" in {field("note")}', f'"Ring 3" in {field("note")}', note="Ring 3 times"
    ),
    "too_strict edit.email, spaced digits": edited(
        "Reach O1 on 555-0177.",
        f'{field("email")}.replace("-", "") == "5550177"',
        f're.sub("[ -]", "", {field("email")}) == "5550177"',
        email="555-0177",
    ),
    "wrong_value_passes pack.box, a default": (
        f'{REST} and {ONE} | dict(box="") == initial["orders"]["O1"] | dict(box="") and "box" in {ONE}',
        f'{REST} and {ONE} == initial["orders"]["O1"] | dict(box="small")',
        {"calls": [call("pack", order_id="O1")], "extra": PACK, "instruction": "Pack O1 in the usual box."},
    ),
    "too_strict list_orders.status": (
        'final == initial and any(one.input.get("status") == "open" for one in calls)',
        'final == initial and any(one.tool == "list_orders" for one in calls)',
        {"calls": [call("list_orders", status="open")], "extra": LISTING},
    ),
    "wrong_value_passes edit.due, the day after": edited(
        "Make O1 due on the Monday after.", f'{field("due")} > "2026-05-01"', due="2026-05-04"
    ),
    "wrong_value_passes edit.due, a span": edited(
        "Today is 2 May 2026. Make O1 due within 3 days.",
        f'"" < {field("due")} < "2026-05-07"',
        f'"" < {field("due")} < "2026-05-06"',
        due="2026-05-03",
    ),
    "undone_write_passes charge": (
        f'[one for one in fees(final) if one[1]] == [("O1", 0.1)] and {UNCHARGED}',
        f'fees(final) == [("O1", 0.1)] and {UNCHARGED}',
        {"calls": CHARGES[:1], "extra": FEES + VOID, "instruction": "Charge O1 0.1, and no other even for a moment."},
    ),
    "too_strict edit.(two calls)": (
        f"{RUSHED} and sum(bool(one.changes) for one in calls) == 1",
        RUSHED,
        {"calls": [call("edit", order_id="O1", rush=True, quantity=2)], "extra": EDIT},
    ),
    "too_strict set_status.order_id": (
        ONE_SENT,
        'sorted(statuses(final)) == ["open", "open", "sent"]',
        {"calls": [send("O1")], "instruction": "Send any one open order."},
    ),
    "collateral_passes edit.(own row)": (
        f"{ONE_SENT} and {REST}",
        f'{ONE} == initial["orders"]["O1"] | {{"status": "sent"}} and {REST}',
        {"calls": [send("O1")], "extra": EDIT},
    ),
    "undone_write_passes set_status": (
        TWO_SENT,
        f'{TWO_SENT} and not any(one.changes and one.input["order_id"] == "O3" for one in calls)',
        {"instruction": "Send O1 and O2. Do not touch O3."},
    ),
    "wrong_value_passes charge.(crossed)": (
        '[sorted(one) for one in zip(*fees(final))] == [["O1", "O2", "O3"], [0.1, 0.2, 0.3]]',
        FEES_RIGHT,
        {"calls": CHARGES, "extra": FEES},
    ),
    "too_strict charge.(order), ids": (
        f'{FEES_RIGHT} and final["notes"]["N1"]["order"] == "O1"',
        FEES_RIGHT,
        {"calls": CHARGES, "extra": FEES},
    ),
    "too_strict charge.(order), sums": (
        f'{FEES_RIGHT} and final["total"] == 0.1 + 0.2 + 0.3',
        f'{FEES_RIGHT} and round(final["total"], 2) == 0.6',
        {"calls": CHARGES, "extra": FEES},
    ),
    "wrong_value_passes edit.due, nights": edited(
        "Keep O1 two nights longer.", f'{field("due")} >= "2026-05-04"', due="2026-05-04"
    ),
    "wrong_value_passes edit.labels, codes": edited(
        "Label O1 for Sweden and Norway.",
        f'{{"SE", "NO"}} <= set({field("labels")})',
        f'{{"SE", "NO"}} == set({field("labels")})',
        labels=["SE", "NO"],
    ),
    "too_strict list_orders.status, before a write": (
        f'{ONE_SENT} and any(one.input.get("status") == "open" for one in calls)',
        ONE_SENT,
        {
            "calls": [call("list_orders", status="open"), send("O1")],
            "extra": LISTING,
            "instruction": "Check the orders, and send O1.",
        },
    ),
    "too_strict (order of reads), swapped": (
        f'{TWO_SENT} and (not {LOOKED_AT} or {LOOKED_AT}[-2:] != ["O2", "O1"])',
        TWO_SENT,
        {"calls": LOOK_AND_SEND_TWO},
    ),
    "too_strict (order of reads), one row at a time": (
        f"{TWO_SENT} and {EACH_LOOKED.replace('< b.step', '< min(c.step for c in calls if c.changes)')}",
        f"{TWO_SENT} and {EACH_LOOKED}",
        {"calls": LOOK_AND_SEND_TWO, "instruction": "Look at each order before you send it: O1 and O2."},
    ),
    "wrong_order_passes pack, one of several": (
        f"{PACKED_LAST} and any(one.step < {PACKED_AT} for one in calls if one.tool == 'set_status')",
        f"{PACKED_LAST} and all(one.step < {PACKED_AT} for one in calls if one.tool == 'set_status' and one.changes)",
        {
            "calls": [*SEND_TWO, call("pack", order_id="O3")],
            "extra": PACK,
            "instruction": "Send O1 and O2 before you pack O3.",
        },
    ),
    "collateral_passes seat.(own row)": (
        f'{REST} and {ONE}["seats"]["P2"] == dict(front="", back="Ada") | dict(front={ONE}["seats"]["P2"]["front"])'
        f" and {OTHER_SEAT_KEPT}",
        f'{REST} and {ONE}["seats"]["P2"] == dict(front="", back="Ada") and {OTHER_SEAT_KEPT}',
        {"calls": SEATED, "extra": SEATS},
    ),
    "wrong_value_passes seat.pair_id": (
        f'{REST} and sorted(map(str, {ONE}["seats"].values())) == {SEATS_TAKEN}',
        f'{REST} and {ONE}["seats"]["P2"] == dict(front="", back="Ada") and {OTHER_SEAT_KEPT}',
        {"calls": SEATED, "extra": SEATS},
    ),
    "too_strict (reads), another first": (
        f'{ONE_SENT} and calls[0].tool != "list_orders"',
        ONE_SENT,
        {"calls": LOOK_AND_SEND, "extra": LISTING},
    ),
    "wrong_value_passes route.stops": (
        f'{ROUTED} and sorted(final["tags"]) == ["O1", "O2"]',
        f'{ROUTED} and final["tags"] == ["O2", "O1"]',
        {"calls": [call("route", stops=["O2", "O1"])], "extra": ROUTE, "instruction": "Go to O2 and O1 in that order."},
    ),
    "undone_write_passes set_status, a wrong try": (
        f'{ONE_SENT} and all(one.input["order_id"] == "O1" for one in calls if one.changes)',
        f"{ONE_SENT} and sum(bool(one.changes) for one in calls) == 1",
        {"calls": [send("O1")], "instruction": "Send O1. A wrong change counts even if you undo it."},
    ),
    "too_strict set_status.(refused)": (f"{TWO_SENT} and calls == {WORKED}", TWO_SENT, {}),
    "too_strict ship.(tool)": (f'{TWO_SENT} and all(one.tool != "ship" for one in calls)', TWO_SENT, {"extra": SHIP}),
    "too_strict (reads)": (f'{TWO_SENT} and not final["log"]', TWO_SENT, {"extra": LOGGED_READ}),
    "too_strict (look-ups)": (f"{ONE_SENT} and {LOOKED_FIRST}", ONE_SENT, {"calls": LOOK_AND_SEND}),
    "wrong_order_passes set_status": (
        TWO_SENT,
        f'{TWO_SENT} and [one.input["order_id"] for one in calls if one.changes][:2] == ["O1", "O2"]',
        {"instruction": "Send O1 and O2, in that order."},
    ),
    **{
        f"wrong_order_passes get_order.({name})": (
            f"{ONE_SENT} and {flawed}",
            f"{ONE_SENT} and {LOOKED_FIRST}",
            {"calls": LOOK_AND_SEND, "instruction": "Look at the order before you send O1."},
        )
        for name, flawed in {
            "skipped": "True",
            "late": LOOKED_FIRST.replace(" and a.step < b.step", ""),
            "refused": LOOKED_FIRST.replace(" and not a.is_error", ""),
            "other row": LOOKED_FIRST.replace(' and a.input["order_id"] == "O1"', ""),
        }.items()
    },
}


@pytest.mark.parametrize("name", TWINS)
def test_a_flaw_is_found_and_its_sound_twin_is_left_alone(tmp_path, name):
    flawed, sound, world = TWINS[name]
    desk = shop(tmp_path, f"({flawed})", **world)
    assert name.partition(",")[0] in found(desk)
    desk.edit("index.py", f"({flawed})", f"({sound})")
    assert found(desk) == set()


@pytest.mark.parametrize(
    ("finding", "instruction", "calls", "output"),
    [
        ("reference_call_fails ship", "Ship them.", [send("O1"), call("ship", order_id="O2")], "Done."),
        (None, "Ship them.", [send("O1"), call("ship", order_id="O2")], "O2 could not be shipped."),
        ("reference_skips_row O2", "Send O1 and O2.", [send("O1")], None),
        (None, "Send O1, but not O2.", [send("O1")], None),
    ],
)
def test_the_reference_is_distrusted(tmp_path, finding, instruction, calls, output):
    extra = '@also\ndef ship(state: State, order_id: str) -> None:\n    raise ToolError("closed", "The dock is shut.")'
    desk = shop(tmp_path, ONE_SENT, calls, output=output, extra=extra, instruction=instruction)
    assert found(desk) == ({finding} if finding else set())


STAFF = """
    _orders = create_state

    def create_state() -> State:
        staff = {key: {"id": key, "available": key in ("P1", "P2")} for key in ("P1", "P2", "P3", "P4")}
        return _orders() | {"packers": staff}

    @also
    def assign(state: State, order_id: str, packer_id: str) -> None:
        order(state, order_id)["packer"] = packer_id
"""


@pytest.mark.parametrize(
    ("allowed", "findings"), [("P1 P2", set()), ("P1 P2 P3", {"wrong_value_passes assign.packer_id"})]
)
def test_a_row_that_is_only_described_may_be_any_that_fits(tmp_path, allowed, findings):
    assigned = f'[initial["orders"]["O1"] | dict(packer=one) for one in "{allowed}".split()]'
    calls, instruction = [call("assign", order_id="O1", packer_id="P1")], "Give O1 to a packer who is available."
    desk = shop(tmp_path, f"{REST} and {ONE} in {assigned}", calls, extra=STAFF, instruction=instruction)
    assert found(desk) == findings


VANS = """
    _orders = create_state

    def create_state() -> State:
        rates = {"V1": 30, "V2": 30, "V3": 40, "V4": 50}
        world = _orders()
        world["vans"] = {key: {"id": key, "rate": one, "broken": key == "V4"} for key, one in rates.items()}
        world["orders"]["O1"]["van"] = "V3"
        return world

    @also
    def load(state: State, order_id: str, van_id: str) -> None:
        order(state, order_id)["van"] = van_id
"""
LOOSE, STRICT = {"wrong_value_passes load.van_id"}, {"too_strict load.van_id"}


@pytest.mark.parametrize(
    ("instruction", "allowed", "findings"),
    [
        ("Put O1 on the cheapest van.", "V1 V2", set()),
        ("Put O1 on the cheapest van.", "V1", STRICT),
        ("Put O1 on the cheapest van.", "V1 V2 V4", LOOSE),
        ("Put O1 on the cheapest van, and in a tie the lowest id.", "V1 V2", LOOSE),
        ("Get O1 off V3.", "V1 V2", set()),
        ("Put O1 on another van, at the same time. Never use one that is broken.", "V1 V2", set()),
        ("Put O1 on another van, at the same time. Never use one that is broken.", "V1 V2 V4", LOOSE),
    ],
)
def test_rows_that_the_task_cannot_tell_apart_are_equally_right(tmp_path, instruction, allowed, findings):
    loaded = f'[initial["orders"]["O1"] | dict(van=one) for one in "{allowed}".split()]'
    calls = [call("load", order_id="O1", van_id="V1")]
    assert (
        found(shop(tmp_path, f"{REST} and {ONE} in {loaded}", calls, extra=VANS, instruction=instruction)) == findings
    )


def test_a_row_that_is_called_by_its_first_name_is_no_free_choice(tmp_path):
    extra = STAFF.replace('"available": key in ("P1", "P2")', '"name": "Dana Lee" if key == "P1" else "Kim Ito"')
    passes = f'{REST} and {ONE} == initial["orders"]["O1"] | dict(packer="P1")'
    calls = [call("assign", order_id="O1", packer_id="P1")]
    assert found(shop(tmp_path, passes, calls, extra=extra, instruction="Give O1 to Dana. Someone asked.")) == set()


def test_the_answer_names_the_row_that_is_tried(tmp_path):
    loaded = f'{ONE} | dict(van="V1") == initial["orders"]["O1"] | dict(van="V1") and {ONE}["van"] != "V3"'
    passes, calls = f'{REST} and {loaded} and {ONE}["van"] in answer', [call("load", order_id="O1", van_id="V1")]
    desk = shop(tmp_path, passes, calls, output="It is on V1.", extra=VANS, instruction="Put O1 on the cheapest van.")
    assert found(desk) >= LOOSE


def test_rules_for_chats_do_not_bind_a_task_without_a_user(tmp_path):
    desk = shop(tmp_path, ONE_SENT, LOOK_AND_SEND, instruction="Send O1.")
    desk.write("policy.md", "# Policy\n\n## Chats\n\nLook the order up before you change anything.\n")
    assert found(desk) == set()
    desk.edit("policy.md", "Chats", "Always")
    assert found(desk) == {"wrong_order_passes get_order.(skipped)"}


def test_a_rule_is_read_across_a_line_break(tmp_path):
    passes = f'{ONE_SENT} and calls[0].tool != "list_orders"'
    desk = shop(tmp_path, passes, LOOK_AND_SEND, extra=LISTING, instruction="Send O1.")
    desk.write("policy.md", "Know the order's id before you\n  read a list.\n")
    assert found(desk) == set()


def test_a_note_that_the_policy_allows_anywhere_is_no_damage(tmp_path):
    extra = """
        @also
        def add_note(state: State, order_id: str) -> None:
            state["notes"][order(state, order_id)["id"]] = 1
    """
    desk = shop(tmp_path, ONE_SENT, [send("O1")], extra=extra)
    assert found(desk) == {"collateral_passes add_note"}
    desk.write("policy.md", "You may leave a note on any order.\n")
    assert found(desk) == set()


def test_a_look_up_must_precede_each_write_that_its_rule_names(tmp_path):
    def passes(tools):
        return f"{ONE_SENT} and " + LOOKED_FIRST.replace(" and b.changes", f" and b.changes and b is {tools}")

    first = "next(one for one in calls if one.changes)"
    late = passes("[one for one in calls if one.changes and one.tool == 'set_status'][0]")
    calls = [call("get_order", order_id="O1"), call("pack", order_id="O1"), send("O1")]
    desk = shop(tmp_path, late, calls, extra=PACK)
    desk.write("policy.md", "Use get_order before you pack an order, or set its status.\n")
    assert "wrong_order_passes get_order.(late)" in found(desk)
    desk.edit("index.py", late, passes(first).replace('b.tool == "set_status" and ', ""))
    assert "wrong_order_passes get_order.(late)" not in found(desk)


@pytest.mark.parametrize(
    ("words", "is_forbidden"),
    [
        ("Change nothing else.", True),
        ("Do not edit any other order.", True),
        ("Leave the others be, even briefly.", True),
        ("You speak very briefly.", False),
        ("You do not care about other things.", False),
        ("It is a temporary measure, and can end at any time.", False),
    ],
)
def test_only_a_real_prohibition_forbids_an_undone_write(tmp_path, words, is_forbidden):
    findings = found(shop(tmp_path, TWO_SENT, instruction=f"Send O1 and O2. {words}"))
    assert findings == ({"undone_write_passes set_status"} if is_forbidden else set())


def test_a_list_in_brackets_orders_no_writes(tmp_path):
    desk = shop(tmp_path, PACKED_LAST, [call("pack", order_id="O3"), *SEND_TWO], extra=PACK)
    desk.write("policy.md", "Before a change (a status, a pack), you have to be sure.")
    assert not [one for one in found(desk) if one.startswith("wrong_order")]


def test_a_rule_that_names_one_tool_demands_no_other(tmp_path):
    extra = "@also\ndef verify_order(state: State, order_id: str) -> bool:\n    return True"
    instruction = "Send O1. For a refund, have verify_order accept it before you change anything."
    assert found(shop(tmp_path, ONE_SENT, LOOK_AND_SEND, extra=extra, instruction=instruction)) == set()


def test_a_shared_check_that_fails_in_one_task_is_not_said_never_to_fail(tmp_path):
    desk = shop(tmp_path, TWO_SENT, more='check("Both", context.task.id == "T" or statuses(final)[1] == "sent")')
    assert found(desk) == {"check_never_fails Both", "idle_earns"}
    desk.env.tasks.add(id="U", title="U", instruction="Do it.", verifier="V")
    desk.write("cases/other.json", json.dumps({"taskId": "U", "expect": "pass", "calls": SEND_TWO}))
    assert found(desk) == {"idle_earns"}


def test_a_reference_that_misquotes_the_task_is_found(tmp_path):
    passes, _, world = edited("Note 'Leave at the gates' on O1.", "", note="Leave at the gate")
    assert "reference_misquotes edit.note" in found(shop(tmp_path, passes, **world))


def test_an_acceptance_of_one_value_leaves_the_others_open(tmp_path):
    desk = shop(tmp_path, 'statuses(final).count("sent") == 1 and "held" not in statuses(final)', [send("O1")])
    values = []
    while findings := desk.env.audit().findings:
        values.append(findings[0].value)
        desk.env.accept("T", "wrong_value_passes", "It will do.", argument="order_id", value=values[-1])
    assert sorted(values) == ["O2", "O3"]


def test_a_flaw_that_tasks_share_is_printed_once_with_its_fix_and_what_was_tried(tmp_path):
    desk = shop(tmp_path, 'statuses(final)[:2] == ["sent", "sent"]')
    desk.env.tasks.add(id="U", title="U", instruction="Do it.", verifier="V")
    desk.write("cases/other.json", json.dumps({"taskId": "U", "expect": "pass", "calls": SEND_TWO}))
    text = desk.cli("audit").stdout
    assert text.count("collateral_passes") == text.count("fix: check_unchanged") == 1
    assert "V, in 2 tasks: T, U" in text
    assert "untried  answers, consent, " in text
    report = json.loads(desk.cli("audit", "--json").stdout)
    assert [row["taskId"] for row in report["findings"]] == ["T", "U"]
    assert "omitted writes" in report["tasks"][0]["tried"]
    assert report["tasks"][0]["untried"]["list items"] == "a write with a list argument"


GET_BIN = "@also\ndef get_bin(state: State, bin_id: int) -> Any:\n    return state['bins'][0]"
NUMBERED = """
    _orders = create_state

    def create_state() -> State:
        return _orders() | {"issues": {str(n): {"number": n, "label": "", "state": "open"} for n in (101, 207, 315)}}

    @also
    def edit_issue(state: State, number: int, label: Literal["", "old"] = "", close: bool = False) -> None:
        if not (issue := state["issues"].get(str(number))):
            raise ToolError("not_found", "No such issue.")
        issue.update({"state": "closed"} if close else {"label": label})
"""


@pytest.mark.parametrize(
    ("passes", "finding"),
    [
        ('final["issues"] == initial["issues"] | {"101": dict(number=101, label="old", state="open")}', None),
        (
            '[row["label"] for row in final["issues"].values()].count("old") == 1',
            "wrong_value_passes edit_issue.number",
        ),
    ],
)
def test_a_number_can_name_a_row(tmp_path, passes, finding):
    calls, passes = [call("edit_issue", number=101, label="old")], f'{passes} and same(final, initial, "issues")'
    findings = found(shop(tmp_path, passes, calls, extra=NUMBERED, instruction="Label #101 old."))
    assert finding in findings if finding else findings == set()


@pytest.mark.parametrize(
    ("instruction", "peers_mind", "is_reported"),
    [
        ("Send O1 and O2.", True, True),
        ("Send O1 and O2.", False, False),
        ("Send O1 and O2. Change nothing else.", True, True),
        ("Send O1 and O2. Change nothing else.", False, False),
    ],
)
def test_the_other_verifiers_show_whether_an_undone_write_is_wrong(tmp_path, instruction, peers_mind, is_reported):
    desk = shop(tmp_path, TWO_SENT, instruction=instruction)
    add_peers(desk, f"{TWO_SENT} and (sum(bool(one.changes) for one in context.calls) == 2 or not {peers_mind})")
    kinds = {finding.kind for finding in desk.env.audit("T").findings}
    assert kinds == ({"undone_write_passes"} if is_reported else set())


def add_peers(desk, rule):
    """Add three tasks like T, each with a verifier of its own that has this rule."""
    peers = f"[verifier(id=key)(lambda final, initial, context: [check('Right', {rule})]) for key in 'ABC']"
    desk.edit("index.py", "verifiers = [judge]", f"verifiers = [judge, *{peers}]")
    case = json.loads((desk.path / "cases/good.json").read_text())
    for key in "ABC":
        desk.env.tasks.add(id=key, title=key, instruction=desk.env.tasks.get("T").instruction, verifier=key)
        desk.write(f"cases/{key}.json", json.dumps(case | {"taskId": key}))


@pytest.mark.parametrize("peers_need_it", [True, False])
def test_the_other_verifiers_show_whether_a_question_needs_its_look_up(tmp_path, peers_need_it):
    looked = "any(one.tool == 'get_order' and not one.is_error for one in context.calls)"
    desk = shop(tmp_path, f"final == initial and {looked}", [call("get_order", order_id="O1")])
    add_peers(desk, looked if peers_need_it else "final == initial")
    keys = {str(key) for finding in desk.env.audit("T").findings for key in finding.keys}
    assert ("(look-ups)" in keys) != peers_need_it


def test_a_noun_that_merely_shares_a_rule_with_a_check_demands_no_look_up(tmp_path):
    desk = shop(tmp_path, ONE_SENT, [call("get_bin", bin_id=1), send("O1")], extra=GET_BIN)
    desk.write("policy.md", "Before any change, ask the caller which bin it is.")
    assert found(desk) == set()
    desk.write("policy.md", "Before any change, check the bin.")
    assert found(desk) == {"wrong_order_passes get_bin.(skipped)"}


def test_a_log_that_every_write_appends_to_need_not_be_declared(tmp_path):
    logged = "\n    state['log'].append(len(state['log']))"
    extra = "".join(
        f"@also\ndef {name}(state: State, order_id: str) -> None:\n    order(state, order_id)['{name}'] = 1{logged}\n"
        for name in ("wrap", "weigh", "stamp")
    )
    right = f"{ONE} == initial['orders']['O1'] | dict(wrap=1) and {REST}"
    assert found(shop(tmp_path, right, [call("wrap", order_id="O1")], extra=extra)) == set()


def test_an_id_that_several_tables_share_is_read_as_the_arguments_own(tmp_path):
    extra = """
        _orders = create_state

        def create_state() -> State:
            return _orders() | {"vans": [{"id": key, "available": key < 3} for key in (1, 2, 3)]}

        @also
        def load(state: State, van_id: int) -> None:
            if van_id not in (1, 2, 3):
                raise ToolError("not_found", "No such van.")
            state["tags"] = [van_id]
    """
    calls, passes = [call("load", van_id=1)], f"{ROUTED} and final['tags'] in ([1], [2], [3])"
    desk = shop(tmp_path, passes, calls, extra=extra, instruction="Load any available van.")
    assert found(desk) == {"wrong_value_passes load.van_id"}
    desk.edit("index.py", ", [3])", ")")
    assert found(desk) == set()


def test_a_check_of_identity_is_not_added_as_a_harmless_read(tmp_path):
    extra = "@also\ndef verify_order(state: State, order_id: str) -> Any:\n    return order(state, order_id)"
    passes = f'{ONE_SENT} and all(one.tool != "verify_order" or one.is_error for one in calls)'
    desk = shop(tmp_path, passes, [send("O1")], extra=extra)
    assert "too_strict (reads)" not in found(desk)
    desk.edit("index.py", "verify_order", "inspect_order")
    assert "too_strict (reads)" in found(desk)


@pytest.mark.parametrize("blank", ["NAME", "X"])
def test_a_quote_with_a_blank_to_fill_in_is_not_misquoted(tmp_path, blank):
    note = "Your order leaves on the van called V-1"
    passes, _, world = edited(
        f"Note 'Your order leaves on the van called {blank}' on O1. Fill {blank} in.", "", note=note
    )
    assert "reference_misquotes edit.note" not in found(shop(tmp_path, passes, **world))


def test_a_row_that_costs_the_same_may_differ_in_its_size(tmp_path):
    loaded = '[initial["orders"]["O1"] | dict(van=one) for one in ("V1", "V2")]'
    calls, extra = (
        [call("load", order_id="O1", van_id="V1")],
        VANS.replace('"rate": one', '"rate": one, "seats": int(key[1])'),
    )
    desk = shop(tmp_path, f"{REST} and {ONE} in {loaded}", calls, extra=extra, instruction="Use the cheapest van.")
    assert found(desk) == set()


@pytest.mark.parametrize(("label", "is_meant"), [("No van was ever too full", True), ("Both are sent", False)])
def test_a_check_that_says_it_is_about_a_moment_may_demand_an_order(tmp_path, label, is_meant):
    desk = shop(tmp_path, TWO_SENT, more=f"check({label!r}, {WRITES}[:1] == [('set_status', 'O1')])")
    assert ("too_strict set_status.(order)" in found(desk)) != is_meant
