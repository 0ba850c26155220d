"""What the audit makes of a task's words, ids and fellow tasks, and so which findings it reports."""

import json

import pytest

from tests.audit.shop import (
    LISTING,
    LOOK_AND_SEND,
    LOOKED_FIRST,
    ONE,
    ONE_SENT,
    PACK,
    PACKED_LAST,
    REST,
    ROUTED,
    SEND_TWO,
    TWO_SENT,
    WRITES,
    call,
    edited,
    found,
    send,
    shop,
)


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
        VANS.replace('"rate": one', '"rate": one, "square_feet": int(key[1]), "site": "Northgate"'),
    )
    desk = shop(
        tmp_path, f"{REST} and {ONE} in {loaded}", calls, extra=extra, instruction="Use the cheapest van at Northgate."
    )
    assert found(desk) == set()


@pytest.mark.parametrize(("label", "is_meant"), [("No van was ever too full", True), ("Both are sent", False)])
def test_a_check_that_says_it_is_about_a_moment_may_demand_an_order(tmp_path, label, is_meant):
    desk = shop(tmp_path, TWO_SENT, more=f"check({label!r}, {WRITES}[:1] == [('set_status', 'O1')])")
    assert ("too_strict set_status.(order)" in found(desk)) != is_meant


@pytest.mark.parametrize(("allowed", "findings"), [("V1 V2", set()), ("V1", STRICT)])
def test_like_rows_that_a_filtered_look_up_shows_are_equally_right(tmp_path, allowed, findings):
    extra = f"""{VANS}
    @also
    def list_vans(state: State, most: int) -> Any:
        return [van for van in state["vans"].values() if van["rate"] <= most]
    """
    loaded = f'[initial["orders"]["O1"] | dict(van=one) for one in "{allowed}".split()]'
    calls = [call("list_vans", most=30), call("load", order_id="O1", van_id="V1")]
    desk = shop(tmp_path, f"{REST} and {ONE} in {loaded}", calls, extra=extra, instruction="Put O1 on a cheap van.")
    assert found(desk) == findings


@pytest.mark.parametrize("peers_need_it", [True, False])
def test_the_other_verifiers_show_whether_the_report_is_graded(tmp_path, peers_need_it):
    desk = shop(tmp_path, TWO_SENT, output={"outcome": "done"})
    add_peers(desk, f"{TWO_SENT} and ('done' in context.agent_output or not {peers_need_it})")
    keys = {str(key) for finding in desk.env.audit("T").findings for key in finding.keys}
    assert ("(unanswered)" in keys) == peers_need_it


def test_a_new_row_with_a_numeric_id_may_be_completed_by_another_tool(tmp_path):
    extra = """
        @also
        def add_bin(state: State, cold: bool = False) -> None:
            state["bins"].append({"id": len(state["bins"]) + 1, "lines": [], "cold": cold})

        @also
        def edit_bin(state: State, bin_id: int, cold: bool = False) -> None:
            if type(bin_id) is not int or not 0 < bin_id <= len(state["bins"]):
                raise ToolError("not_found", "No such bin.")
            state["bins"][bin_id - 1]["cold"] = cold
    """
    passes = 'same(final, initial, "bins") and final["bins"] == [*initial["bins"], dict(id=4, lines=[], cold=True)]'
    strict = f'{passes} and any(one.tool == "add_bin" and one.input.get("cold") for one in calls)'
    desk = shop(tmp_path, strict, [call("add_bin", cold=True)], extra=extra)
    assert found(desk) == {"too_strict add_bin.(two calls)"}


def test_a_described_row_may_be_replaced_in_every_call(tmp_path):
    extra = (
        f"{VANS}\n    @also\n    def get_van(state: State, van_id: str) -> Any:\n        return state['vans'][van_id]"
    )
    loaded = '[initial["orders"]["O1"] | dict(van=one) for one in ("V1", "V2")]'
    looked = f'any(one.input == dict(van_id={ONE}["van"]) for one in calls)'
    calls = [call("get_van", van_id="V1"), call("load", order_id="O1", van_id="V1")]
    instruction = "Put O1 on another van. Check it first."
    desk = shop(tmp_path, f"{REST} and {ONE} in {loaded} and {looked}", calls, extra=extra, instruction=instruction)
    assert "wrong_value_passes load.van_id" not in found(desk)


@pytest.mark.parametrize(
    "rule", ["Before any change, get a yes.", "If it is fragile, use get_order before you pack it."]
)
def test_a_rule_about_something_else_puts_no_look_up_before_a_write(tmp_path, rule):
    calls = [call("get_order", order_id="O1"), call("pack", order_id="O1"), send("O1")]
    desk = shop(tmp_path, f"{ONE_SENT} and {LOOKED_FIRST}", calls, extra=PACK, policy=rule)
    assert "wrong_order_passes get_order.(late)" not in found(desk)


@pytest.mark.parametrize(
    ("allowed", "findings"), [("P1 P2", set()), ("P1 P2 P3", {"wrong_value_passes assign.packer_id"})]
)
def test_rows_that_differ_only_in_name_are_no_wrong_value(tmp_path, allowed, findings):
    assigned = f'[initial["orders"]["O1"] | dict(packer=one) for one in "{allowed}".split()]'
    calls, extra = [call("assign", order_id="O1", packer_id="P1")], STAFF.replace('"id": key,', '"id": key, "tier": 2,')
    assert (
        found(shop(tmp_path, f"{REST} and {ONE} in {assigned}", calls, extra=extra, instruction="Escalate O1."))
        == findings
    )


def test_a_described_value_may_be_any_that_the_verifier_singles_out(tmp_path):
    extra = """
        _orders = create_state

        def create_state() -> State:
            return _orders() | {"seats": ["A3", "A4", "A5"]}

        @also
        def reserve(state: State, seat: str) -> None:
            state["tags"] = [seat]
    """
    passes, calls = f'{ROUTED} and final["tags"] in (["A3"], ["A5"])', [call("reserve", seat="A3")]
    assert found(shop(tmp_path, passes, calls, extra=extra, instruction="Reserve a window seat.")) == set()


@pytest.mark.parametrize(("rule", "findings"), [('.replace(" ", "")', set()), ("", {"too_strict edit.email"})])
def test_free_spacing_allows_no_other_punctuation(tmp_path, rule, findings):
    right = f'{ONE}.get("email", ""){rule} == "07700 900482"{rule}'
    passes, _, world = edited("Set 07700 900482 on O1. Spaces do not matter.", right, email="07700 900482")
    assert found(shop(tmp_path, passes, **world)) == findings
