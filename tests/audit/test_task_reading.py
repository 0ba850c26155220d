"""What the audit makes of a task's words, ids and fellow tasks, and so which findings it reports."""

import json

import pytest

from silo_core.audit.task_text import TaskText
from tests.audit.shop import (
    EDIT,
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
        (None, "Send O1. I still want O2.", [send("O1")], None),
    ],
)
def test_the_reference_is_distrusted(tmp_path, finding, instruction, calls, output):
    extra = '@also\ndef ship(state: State, order_id: str) -> None:\n    raise ToolError("closed", "The dock is shut.")'
    desk = shop(tmp_path, ONE_SENT, calls, output=output, extra=extra, instruction=instruction)
    assert found(desk) == ({finding} if finding else set())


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


@pytest.mark.parametrize(("policy", "is_found"), [("", True), ("You may always add a note to an order.", False)])
def test_a_note_that_the_policy_always_allows_may_be_made_twice(tmp_path, policy, is_found):
    extra = "\n    @also\n    def add_note(state: State) -> None:\n        state['tags'].append('seen')\n"
    desk = shop(
        tmp_path, 'same(final, initial, "tags") and final["tags"]', [call("add_note")], extra=extra, policy=policy
    )
    assert ("wrong_value_passes add_note.(twice)" in found(desk)) == is_found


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


@pytest.mark.parametrize(("peers_rule", "is_reported"), [('"can" in {}', True), ('"cannot" in {}', False)])
def test_the_other_verifiers_show_whether_a_refusal_needs_its_keyword(tmp_path, peers_rule, is_reported):
    desk = shop(tmp_path, 'final == initial and "cannot" in answer', [], output="I cannot do that.")
    add_peers(desk, peers_rule.format("context.agent_output"))
    keys = {key.argument for finding in desk.env.audit("T").findings for key in finding.keys}
    assert ("(refusal)" in keys) == is_reported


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


@pytest.mark.parametrize(("label", "is_meant"), [("No van was ever too full", True), ("Both are sent", False)])
def test_a_check_that_says_it_is_about_a_moment_may_demand_an_order(tmp_path, label, is_meant):
    desk = shop(tmp_path, TWO_SENT, more=f"check({label!r}, {WRITES}[:1] == [('set_status', 'O1')])")
    assert ("too_strict set_status.(order)" in found(desk)) != is_meant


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


@pytest.mark.parametrize(
    "rule", ["Before any change, get a yes.", "If it is fragile, use get_order before you pack it."]
)
def test_a_rule_about_something_else_puts_no_look_up_before_a_write(tmp_path, rule):
    calls = [call("get_order", order_id="O1"), call("pack", order_id="O1"), send("O1")]
    desk = shop(tmp_path, f"{ONE_SENT} and {LOOKED_FIRST}", calls, extra=PACK, policy=rule)
    assert "wrong_order_passes get_order.(late)" not in found(desk)


@pytest.mark.parametrize(("rule", "findings"), [('.replace(" ", "")', set()), ("", {"too_strict edit.email"})])
def test_free_spacing_allows_no_other_punctuation(tmp_path, rule, findings):
    right = f'{ONE}.get("email", ""){rule} == "07700 900482"{rule}'
    passes, _, world = edited("Set 07700 900482 on O1. Spaces do not matter.", right, email="07700 900482")
    assert found(shop(tmp_path, passes, **world)) == findings


@pytest.mark.parametrize(
    ("instruction", "findings"),
    [
        ("Notiere auf O1 wörtlich, dass das Gerät getauscht ist.", set()),
        ("O1にメモを残してください。", set()),
        ("Leave a note on O1 for La Rochelle.", {"too_strict edit.note"}),
    ],
)
def test_what_another_language_dictates_is_not_taken_as_free(tmp_path, instruction, findings):
    passes, _, world = edited(instruction, "", note="Gerät wurde getauscht")
    assert found(shop(tmp_path, passes, **world)) == findings


@pytest.mark.parametrize(
    ("kind", "value", "instruction"),
    [
        ("tuple[int, int]", [0, 2], "Mark row 0, column 2."),
        ("list[int]", [255, 128, 0], "Set it to [255, 128, 0]."),
        ("list[str]", ["cp", "a", "b"], "Set it to `cp a b`."),
    ],
)
def test_a_list_of_positions_is_not_reordered(tmp_path, kind, value, instruction):
    extra = f"@also\ndef mark(state: State, it: {kind}) -> None:\n    state['tags'] = list(it)"
    passes = f"{ROUTED} and final['tags'] == {value}"
    assert found(shop(tmp_path, passes, [call("mark", it=value)], extra=extra, instruction=instruction)) == set()


def test_a_write_that_only_turns_a_whole_number_into_a_float_is_no_damage(tmp_path):
    extra = "@also\ndef set_quantity(state: State, order_id: str, quantity: float) -> None:"
    extra += "\n    order(state, order_id)['quantity'] = quantity"
    passes = f'{REST} and {ONE} == initial["orders"]["O1"] | dict(status="sent")'
    assert found(shop(tmp_path, passes, [send("O1")], extra=extra)) == set()


def test_a_choice_that_the_policy_quotes_dictates_no_note(tmp_path):
    extra = "@also\ndef flag(state: State, kind: Literal['service', 'fault'], note: str) -> None:"
    extra += "\n    state['notes'] = dict(kind=kind, note=note)"
    calls = [call("flag", kind="service", note="Scheduled service")]
    passes = 'same(final, initial, "notes") and final["notes"].get("kind") == "service"'
    assert found(shop(tmp_path, passes, calls, extra=extra, policy="Use the kind `service`.")) == set()


def test_a_reviewer_who_was_not_asked_before_demands_no_look_up(tmp_path):
    policy = "The reviewer of an order's status must not have set it before."
    assert (
        found(shop(tmp_path, f"{ONE_SENT} and same(final, initial, 'orders')", LOOK_AND_SEND, policy=policy)) == set()
    )


@pytest.mark.parametrize("policy", ["", "Stock may be added in one call or several."])
def test_a_quantity_may_be_given_in_two_parts(tmp_path, policy):
    extra = "@also\ndef add_stock(state: State, quantity: int) -> None:\n    state['next'] += quantity"
    extra += "\n    state['tags'].append(quantity)" if policy else ""
    passes = (
        'same(final, initial, "next", "tags") and final["next"] == 6 and sum(bool(one.changes) for one in calls) == 1'
    )
    desk = shop(tmp_path, passes, [call("add_stock", quantity=5)], extra=extra, policy=policy)
    assert found(desk) == {"too_strict add_stock.(two calls)"}


def test_a_rule_that_says_to_get_something_first_asks_for_that_look_up(tmp_path):
    desk = shop(tmp_path, f"{ONE_SENT} and {LOOKED_FIRST}", LOOK_AND_SEND, policy="Before sending it, get the order.")
    add_peers(desk, ONE_SENT)
    assert "(look-ups)" not in {str(key) for finding in desk.env.audit("T").findings for key in finding.keys}


def test_a_rule_about_what_you_will_change_is_about_every_tool():
    rule = "Say what you will change, and get a yes first."
    assert TaskText("Move it.", rule).paragraphs_about("update_loan") == [f"\n{rule}"]


def test_a_word_that_only_describes_what_is_demanded_is_not_demanded(tmp_path):
    instruction = "Put a note on O1 that gives the id of the one you left open."
    calls = [call("edit", order_id="O1", note="O3 stays open")]
    desk = shop(tmp_path, f'"O3" in {ONE}.get("note", "")', calls, extra=EDIT, instruction=instruction)
    assert "wrong_value_passes edit.note" not in found(desk)
