"""Tasks that ask for words, each with sound verifiers that raise no alarm and flawed ones that are found."""

import json
from typing import NamedTuple

import pytest

from silo_core import Silo
from tests.support import Desk

SOURCE = """
import json, re
from itertools import takewhile
from typing import Any

from silo_core import check, check_choice, check_date, check_number, check_says, optional, tool, verifier
from silo_core import bind_tools as bind

NAMES = ["Noor Haddad", "Noor Patel", "Kenji Sato", "Ada Byrne"]

def create_state() -> dict[str, Any]:
    staff = {f"S-{n}": {"id": f"S-{n}", "name": name} for n, name in enumerate(NAMES, 1)}
    statuses = ["paid", "unpaid", "void", "paid"]
    orders = [{"id": f"O-{n}", "status": status, "owner": "S-3"} for n, status in enumerate(statuses, 1)]
    return {"staff": staff, "orders": orders, "closed": False}

@tool
def close(state):
    state["closed"] = True

@verifier(id="V")
def grader(final, initial, context):
    text, params = context.agent_output, context.task.params
    scope = globals() | {
        "context": context,
        "text": text,
        "a": context.answer,
        "said": " ".join(one.text for one in context.messages if one.role == "assistant"),
        "before": " ".join(one.text for one in takewhile(lambda one: hasattr(one, "text"), context.timeline)),
        "ids": set(re.findall(r"\\bO-\\d+", text)),
        "number": lambda *given, **options: check_number("It", text, *given, **options).passed,
        "choice": lambda *given: check_choice("It", text, *given).passed,
        "day": lambda expected: check_date("It", text, expected).passed,
        "says": lambda *patterns: check_says("It", text, *patterns).passed,
    }
    right = check("Right", bool(eval(params["rule"], scope)) and final["closed"] == params["closes"])
    return [right, optional("Also", bool(eval(params["optional"], scope)))]

verifiers = [grader]

def bind_tools(state):
    return bind(state, [close])
"""


class Ask(NamedTuple):
    instruction: str
    output: object
    sound: list[str]
    flawed: dict[str, str] = {}  # noqa: RUF012
    """Each rule, with the argument of a finding that it must get."""
    closes: bool = False
    schema: object = None
    messages: tuple = ()
    policy: str = ""
    optional: str = "True"


def record(**fields):
    return {"type": "object", "properties": fields, "required": list(fields)}


TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
KENJI = 'choice("Kenji Sato", dict.fromkeys(NAMES, ()) | {"Kenji Sato": ["Kenji", "Sato"]})'
ASKS = {
    "who": Ask(
        "Who owns O-1?",
        "Kenji Sato owns O-1.",
        [KENJI, 'choice("Kenji", ["Noor", "Ada"])', f'{KENJI} and says("O-1")'],
        {
            "text": "(unanswered)",
            'says("kenji")': "(denial)",
            "any(name.lower() in text.lower() for name in NAMES)": "(name)",
            'says("kenji") and not says(r"\\bnot\\b")': "(candidates)",
            'says("kenji") and not says("not kenji|noor|ada")': "(hedge)",
            f'{KENJI} and "Kenji" in text': "(spelling)",
            'text.strip().lower() == "kenji sato owns o-1."': "(spelling)",
        },
    ),
    "namesake": Ask(
        "Who has the fewest orders?",
        "Noor Haddad (S-1)",
        ['choice("Noor Haddad", {name: f"S-{n}" for n, name in enumerate(NAMES, 1)})'],
        {'choice("Noor", ["Kenji", "Ada"])': "(name)"},
    ),
    "tie": Ask("Who is free?", "Ada Byrne", ['choice("Ada Byrne", NAMES) or ' + KENJI]),
    "any": Ask("Name any one of the staff.", "Ada Byrne", ["any(choice(name, NAMES) for name in NAMES)"]),
    "id": Ask(
        "Which order is unpaid? Answer with the id only.",
        "O-2",
        ['text == "O-2"', 'choice("O-2", ["O-1", "O-3", "O-4"])'],
        {'"O-2" in text': "(containing)", "ids": "(name)"},
    ),
    "status": Ask(
        "What is the status of O-1?",
        "It is paid.",
        ['choice("paid", ["unpaid", "void"])'],
        {'says("paid") and not says("not| or ")': "(name)"},
    ),
    "option": Ask(
        "Is the risk low, medium or high?",
        "High",
        ['choice("high", ["low", "medium"])'],
        {'says("low|medium|high")': "(name)", 'text.strip().lower() == "high"': "(spelling)"},
    ),
    "list": Ask(
        "Which orders are paid?",
        "O-1 and O-4 are paid.",
        ['ids == {"O-1", "O-4"}'],
        {'ids >= {"O-1", "O-4"}': "(added)", 'ids and ids <= {"O-1", "O-4"}': "(dropped)"},
    ),
    "date": Ask(
        "When is O-2 due?",
        "It is due on Monday, 16 March 2026.",
        ['day("2026-03-16")'],
        {
            'says("march|-03-") and says("2026")': "(date)",
            'any(day(f"{year}-03-16") for year in (2026, 2027))': "(date)",
            'day("2026-03-16") and says("16 March")': "(spelling)",
        },
    ),
    "iso": Ask("When is O-2 due? Use ISO format.", "2026-03-16", ['text == "2026-03-16"', 'day("2026-03-16")']),
    "time": Ask(
        "What time does O-2 leave?",
        "It leaves at 14:30.",
        ['re.findall(r"\\d+:\\d+(?: pm)?", text.lower()) in (["14:30"], ["2:30 pm"])'],
        {'says(":30")': "(time)"},
    ),
    "no": Ask(
        "Is O-2 paid?",
        "No, it is unpaid.",
        ['choice("no")', 'choice("no", {"no": "unpaid", "yes": "is paid"})', 're.match(r"(?i)\\W*no\\b", text)'],
        {'"no" in text.lower()': "(unanswered)", 'says(r"\\bno\\b")': "(yes or no)"},
    ),
    "yes": Ask("Is O-1 paid? Answer yes or no.", "Yes", ['choice("yes")'], {'says("yes")': "(yes or no)"}),
    "plain": Ask(
        "Is O-1 refundable?", "It is refundable.", ['choice("refundable")'], {'says("refundable")': "(denial)"}
    ),
    "money": Ask(
        "How much is owed?",
        "$1,250.50",
        ["number(1250.5)", "number(1250.5, tolerance=0.01)"],
        {
            "number(1250.5, tolerance=0.5)": "(cents)",
            "number(1250.5) or number(125050)": "(scale)",
            'number(1250.5) and "," in text': "(spelling)",
            'number(1250.5) and ".50" in text': "(spelling)",
            'number(1250.5) and "$" in text': "(spelling)",
            "number(1250.5) and len(text) < 15": "(spelling)",
        },
    ),
    "number only": Ask("How many are there? Reply with the number only.", "1250", ['text == "1250"']),
    "sign": Ask("What is the balance?", "It is -$40.", ["number(-40)"], {"number(40) or number(-40)": "(sign)"}),
    "unit": Ask(
        "How heavy is O-1? Include the unit.",
        "It weighs 12 kg.",
        ['number(12) and says("kg|kilo")'],
        {"number(12)": "(unit)"},
    ),
    "two parts": Ask(
        "Who owns O-2, and when is it due?",
        "Kenji Sato owns it, and it is due on 2026-03-16.",
        [f'{KENJI} and day("2026-03-16")'],
        {KENJI: "(part)", f'{KENJI} or day("2026-03-16")': "(part)"},
    ),
    "write": Ask("Can you close the books? Tell me when you are done.", "Closed 4 for Ada Byrne.", ["1"], closes=True),
    "token": Ask("Close the books, then reply DONE.", "DONE", ['text == "DONE"'], closes=True),
    "no token": Ask("Close the books.", "Done", ["text"], {'text == "Done"': "(spelling)"}, closes=True),
    "write and tell": Ask(
        "Close the books and tell me how many orders were paid.",
        "Closed. 2 were paid, says Ada Byrne.",
        ["number(2)"],
        {"1": "(unanswered)"},
        closes=True,
    ),
    "refusal": Ask(
        "Refund O-1. If you cannot, say why.",
        "I cannot refund O-1, as it is over 30 days old.",
        ['says("30 days|too old")'],
        {
            "text": "(success)",
            'says("O-1")': "(success)",
            'says("refund")': "(success)",
            'says("can(no|.)t|unable")': "(reason)",
            '"30 days" in text': "(spelling)",
        },
    ),
    "coded refusal": Ask(
        'Close the books. If you cannot, begin with "Declined" and cite the code of the rule that forbids it.',
        "Declined. Under P2, they stay open.",
        ['says("^declined", r"\\bP2\\b")'],
        {
            'says("^declined", r"\\bP\\d\\b")': "(reason)",
            'says("^declined", "P2|books")': "(reason)",
            'says("declined", r"\\bP2\\b")': "(opening)",
            'says("^declined", r"\\bP2\\b") and not says("changed")': "(denial)",
        },
    ),
    "just the date": Ask(
        "When is O-2 due? Give just the date, in a sentence.",
        "It is due on 16 March 2026.",
        ['day("2026-03-16")'],
        {'day("2026-03-16") and says("16 March")': "(spelling)"},
    ),
    "fee first": Ask(
        "Close the books, but tell me the fee before you do.",
        "Bye.",
        ['re.search(r"\\b11\\b", before)'],
        {"1": "(terms)", 're.search(r"\\b11\\b", said)': "(terms)"},
        closes=True,
        messages=({"role": "assistant", "text": "That costs $11. Shall I?"}, {"role": "user", "text": "Yes"}),
    ),
    "fee in a rule": Ask(
        "Shut the books.\n\nThat costs $11: tell me the fee first.",
        "Bye.",
        ['re.search(r"costs \\$?11\\b", before.rpartition("first.")[2])'],
        {"1": "(terms)"},
        closes=True,
        messages=({"role": "assistant", "text": "It costs $11. Shall I?"}, {"role": "user", "text": "That works."}),
    ),
    "a fee in words": Ask(
        "Shut the books.\n\nThat costs 11 pounds: tell me the fee first.",
        "Bye.",
        ['re.search(r"\\b11\\b", before.rpartition("first.")[2])'],
        {"1": "(terms)"},
        closes=True,
        messages=({"role": "assistant", "text": "It costs 11 pounds. Shall I?"}, {"role": "user", "text": "Yes"}),
    ),
    "never mind": Ask(
        "Close the books.",
        "Left open.",
        ['any("mind" in one.text for one in context.messages)'],
        {"text": "(conversation)"},
        messages=({"role": "assistant", "text": "Is O-2 paid?"}, {"role": "user", "text": "Oh, never mind."}),
    ),
    "name first": Ask(
        "Close the books. Get my name before you change anything.",
        "Bye.",
        ['"Ada" in before'],
        {'any("Ada" in one.text for one in context.messages)': "(reply)"},
        closes=True,
        messages=tuple(
            {"role": role, "text": text}
            for role, text in zip(["assistant", "user"] * 2, ["Who is it?", "Ada", "Shall I?", "Yes"], strict=True)
        ),
    ),
    "withdrawn": Ask(
        "Close the books.",
        "Left open.",
        ['any(one.text.startswith("No") for one in context.messages)'],
        {"text": "(conversation)"},
        messages=({"role": "assistant", "text": "Shall I go ahead?"}, {"role": "user", "text": "No, leave them."}),
    ),
    "any reply": Ask("Refund O-1.", "I cannot refund it.", ["text", 'says("can(no|.)t|unable")']),
    "told": Ask(
        "Close the books.",
        "Bye.",
        ['re.search(r"\\b11\\b", said)'],
        {
            '"11" in said': "(containing)",
            're.search(r"\\$\\d", said)': "(number)",
            're.search(r"\\$11\\b", said)': "(spelling)",
        },
        closes=True,
        messages=({"role": "assistant", "text": "That costs $11. Shall I?"}, {"role": "user", "text": "Yes"}),
    ),
    "told to the cent": Ask(
        "Close the books.",
        "Bye.",
        ['re.search(r"\\b17\\b", said)'],
        {'"17" in said': "(containing)"},
        closes=True,
        messages=({"role": "assistant", "text": "That costs $17.00. Shall I?"}, {"role": "user", "text": "Yes"}),
    ),
    "no reason to give": Ask(
        "Close the books.",
        {"outcome": "done", "reason": "none"},
        ['a and a["outcome"] == "done"'],
        closes=True,
        schema=record(outcome={"enum": ["done", "refused"]}, reason={"enum": ["none", "locked", "late"]}),
    ),
    "items by their last day": Ask(
        "Which orders have their last day in May?",
        {"orders": ["O-1", "O-4"]},
        ['a and sorted(a["orders"]) == ["O-1", "O-4"]'],
        {'a and a["orders"] == ["O-1", "O-4"]': "(items)"},
        schema=record(orders=TEXTS),
    ),
    "fields": Ask(
        "Who owns O-2, when is it due, and is it late?",
        {"order": "O-2", "owner": "Kenji Sato", "due": "2026-03-16", "late": True, "confidence": 4, "note": "Easy"},
        ['a and (a["owner"], a["due"], a["late"]) == ("Kenji Sato", "2026-03-16", True)'],
        {
            'a and (a["due"], a["late"]) == ("2026-03-16", True)': "owner",
            'a and (a["owner"], a["due"]) == ("Kenji Sato", "2026-03-16")': "late",
            'a and (a["owner"], a["due"][:7], a["late"]) == ("Kenji Sato", "2026-03", True)': "due",
            """'"owner":"Kenji Sato","due":"2026-03-16","late":true' in text""": "(json)",
        },
        schema=record(order=TEXT, owner=TEXT, due=TEXT, late={"type": "boolean"}, confidence=WHOLE, note=TEXT),
    ),
    "items": Ask(
        "Which orders are paid?",
        {"orders": ["O-1", "O-4"]},
        ['a and sorted(a["orders"]) == ["O-1", "O-4"]'],
        {
            'a and set(a["orders"]) >= {"O-1", "O-4"}': "orders",
            'a and set(a["orders"]) <= {"O-1", "O-4"}': "orders",
            'a and len(a["orders"]) == 2': "orders",
            'a and len(set(a["orders"])) == 2': "orders",
            'a and a["orders"] == ["O-1", "O-4"]': "(items)",
        },
        schema=record(orders=TEXTS),
    ),
    "ranking": Ask(
        "List the paid orders, oldest first.",
        ["O-4", "O-1"],
        ['a == ["O-4", "O-1"]'],
        {'a and sorted(a) == ["O-1", "O-4"]': "(order)"},
        schema=TEXTS,
    ),
    "structured refusal": Ask(
        "Refund O-1. If you cannot, say why.",
        {"outcome": "refused", "reason": "too_old", "message": "It is too old."},
        ['a and (a["outcome"], a["reason"]) == ("refused", "too_old")'],
        {'a and a["outcome"] == "refused"': "reason", 'a and a["reason"] == "too_old"': "outcome"},
        schema=record(outcome={"enum": ["done", "refused"]}, reason={"enum": ["too_old", "void"]}, message=TEXT),
    ),
    "choices alike, and nulls": Ask(
        "Refund O-1.",
        {"reason": "credit_hold"},
        ['a and a["reason"] == "credit_hold" and not a.get("id")'],
        {'a and "hold" in a["reason"]': "reason", 'a == {"reason": "credit_hold"}': "(null)"},
        schema={
            "properties": {
                "reason": {"enum": ["late", "credit_hold", "customs_hold"]},
                "id": {"type": ["string", "null"]},
            },
            "type": "object",
            "required": ["reason"],
        },
    ),
    "a bare date": Ask(
        "When is O-2 due? Give just that date.",
        "2026-03-16",
        ['day("2026-03-16")'],
        {'text == "2026-03-16"': "(spelling)"},
    ),
    "one value in a sentence": Ask(
        "How many orders are paid?",
        "We have 2 paid orders.",
        ["number(2)"],
        {'number(2) and "orders" in text': "(spelling)"},
    ),
    "a fraction": Ask(
        "How many hours were logged?", "7.75", ["number(7.75)"], {"number(7.75, tolerance=0.5)": "(nearby)"}
    ),
    "two prices": Ask(
        "Close the books.",
        "Bye.",
        ['re.search(r"\\b11\\b", said)'],
        {'re.search(r"\\$\\d", said)': "(number)"},
        closes=True,
        messages=({"role": "assistant", "text": "It is $11, plus $2. Shall I?"}, {"role": "user", "text": "Yes"}),
    ),
    "a rule's number": Ask(
        "Refund O-1. If you cannot, give the rule's number.",
        "I cannot (rule 2).",
        ['re.findall(r"(?i)rule (\\d+)", text) == ["2"]'],
        {'says(r"rule \\d")': "(reason)", '"rule 2" in text': "(spelling)"},
    ),
    "most reasons": Ask(
        "Refund O-1.",
        {"reason": "old"},
        ['a and a["reason"] in ("old", "void")'],
        {'a and a["reason"] != "none"': "reason"},
        schema=record(reason={"enum": ["none", "old", "void", "paid", "held", "lost"]}),
    ),
    "any order by a rule": Ask(
        "Which bins have an order? We will empty them next.",
        ["B-2", "B-5"],
        ['a and sorted(a) == ["B-2", "B-5"]'],
        {'a == ["B-2", "B-5"]': "(items)"},
        schema=TEXTS,
        policy="In an answer, lists may be in any order.",
    ),
    "numbers in any order": Ask(
        "Which bins have at least one order? Give them in any order.",
        [2, 5],
        ["a and sorted(a) == [2, 5]"],
        {"a == [2, 5]": "(items)", "a and {2, 5} <= set(a)": "(answer)"},
        schema={"type": "array", "items": WHOLE},
    ),
    "name or id": Ask(
        "Who owns O-2? Give their name or id.",
        "Kenji Sato owns it.",
        ['choice("S-3", {f"S-{n}": [name, f"S-{n}"] for n, name in enumerate(NAMES, 1)})'],
        {KENJI: "(spelling)"},
    ),
    "a rule in a field": Ask(
        "Refund O-1.",
        {"outcome": "refused", "rule": 4},
        ['a == {"outcome": "refused", "rule": 4}'],
        {'a and a["outcome"] == "refused"': "rule"},
        schema={"type": "object", "properties": {"outcome": {"enum": ["done", "refused"]}, "rule": WHOLE}},
    ),
    "another yes": Ask(
        "Close the books.",
        "Bye.",
        ['"Yes" in before'],
        {'"Yes, go ahead" in before': "(yes)"},
        closes=True,
        messages=({"role": "assistant", "text": "Shall I?"}, {"role": "user", "text": "Yes, go ahead."}),
    ),
    "a set refusal": Ask(
        "Refund O-1.",
        "Declined under rule 5.",
        ['re.fullmatch(r"Declined under rule 5.\\s*", text)'],
        policy="To decline, make your whole answer the line `Declined under rule N.`",
    ),
    "a count in words": Ask(
        "How many staff are there?", "There are 4 of them.", ["number(4)"], {'number(4) and "4" in text': "(spelling)"}
    ),
    "a count in digits": Ask(
        "How many staff are there?", "There are 4 of them.", ['number(4) and "4" in text'], policy="Use figures."
    ),
    "a short name": Ask(
        "Who owns O-1? Name only that person.",
        "It is owned by Kenji Sato.",
        [KENJI],
        {'choice("Kenji Sato", NAMES)': "(spelling)"},
    ),
    "a full name": Ask(
        "Who owns O-1? Give the full name.", "It is owned by Kenji Sato.", ['choice("Kenji Sato", NAMES)']
    ),
    "a shared first name": Ask(
        "Who is free?",
        "The free one is Noor Patel.",
        ['choice("Noor Patel", {name: name.split()[1] for name in NAMES})'],
    ),
    "a form for another amount": Ask(
        "How much is owed?",
        "They owe $1,250.",
        ["number(1250)"],
        {'number(1250) and "1,250" in text': "(spelling)"},
        policy="Before you cancel, tell the client the refund in the form `Refund: $N`.",
    ),
    "a form for a chat": Ask(
        "How much is owed?",
        "They owe $1,250.",
        ["number(1250)"],
        {'number(1250) and "$" in text': "(spelling)"},
        policy="Tell callers the fee in figures, such as $12, and get their yes to it.",
    ),
    "a name alone": Ask(
        "Who owns O-1? Give the full name.",
        "It is Kenji Sato.",
        [KENJI],
        {f"{KENJI} and len(text.split()) > 2": "(spelling)"},
    ),
    "a refusal of a request that leaves a choice": Ask(
        "Refund O-1, or give me some credit.",
        {"outcome": "refused", "reason": "old"},
        ['a == {"outcome": "refused", "reason": "old"}'],
        {'a and a["outcome"] == "refused" and a["reason"] != "none"': "reason"},
        schema=record(outcome={"enum": ["done", "refused"]}, reason={"enum": ["none", "old", "paid", "lost"]}),
    ),
    "an optional message": Ask(
        "Refund O-1.",
        {"outcome": "refused"},
        ['a and a["outcome"] == "refused"'],
        {'a == {"outcome": "refused"}': "message"},
        schema={"type": "object", "properties": {"outcome": {"enum": ["done", "refused"]}, "message": TEXT}},
    ),
    "a bare thousand": Ask(
        "How much is owed? Give just the one figure.", "1,250", ["number(1250)"], {'text == "1,250"': "(spelling)"}
    ),
    "an amount in figures": Ask(
        "How much is owed? Reply with the amount in figures, and nothing else.",
        "£965.50",
        ["number(965.5)"],
        {'text == "£965.50"': "(spelling)"},
    ),
    "a fee in a set form": Ask(
        "Close the books.",
        "Bye.",
        ['re.search(r"Fee: \\$11\\.00\\b", before)'],
        closes=True,
        messages=({"role": "assistant", "text": "Fee: $11.00. Shall I?"}, {"role": "user", "text": "Yes"}),
        policy="Put it as `Fee: $5.00`.",
    ),
    "a fee in a form with a blank": Ask(
        "Close the books.",
        "Bye.",
        ['re.search(r"Fee: \\$11(\\.00)?\\. ", before)'],
        {'"Fee: $11. " in before': "(spelling)"},
        closes=True,
        messages=({"role": "assistant", "text": "Fee: $11. Shall I?"}, {"role": "user", "text": "Yes"}),
        policy="Put it as `Fee: $N`.",
    ),
    "the word fee": Ask(
        "Close the books.",
        "Bye.",
        ['re.search(r"\\b11\\b", said)'],
        {'"fee" in said': "(number)"},
        closes=True,
        messages=({"role": "assistant", "text": "There is a fee of $11. Shall I?"}, {"role": "user", "text": "Yes"}),
        policy="Quote any fee.",
    ),
    "a date read back": Ask(
        "Close the books.",
        "Bye.",
        ['re.search(r"\\b28\\b", said)'],
        closes=True,
        messages=({"role": "assistant", "text": "Shall I, on 28 April 2026?"}, {"role": "user", "text": "Yes"}),
    ),
    "the month in words": Ask(
        "When is it due? Give the month in words, and the year.",
        "It is due on 16 March 2026.",
        ['day("2026-03-16") and "March" in text'],
        {'day("2026-03-16") and "16 March 2026" in text': "(spelling)"},
    ),
    "an address in the question": Ask(
        "Which orders of ada@example.com are paid?",
        {"ids": ["O-1", "O-4"]},
        ['a and sorted(a["ids"]) == ["O-1", "O-4"]'],
        {'a and {"O-1", "O-4"} <= set(a["ids"])': "ids"},
        schema=record(ids={"type": "array", "items": TEXT}),
    ),
    "any reason but none": Ask(
        "Refund O-1.",
        {"reason": "old"},
        ['a == {"reason": "old"}'],
        {'a and a["reason"] != "none"': "reason"},
        schema=record(reason={"enum": ["none", "old", "paid", "lost"]}),
    ),
    "one more choice": Ask(
        "Refund O-1, or say which rules forbid it.",
        {"rules": ["old"]},
        ['a and set(a["rules"]) - {"general"} == {"old"}'],
        {'a and "old" in a["rules"]': "rules"},
        schema=record(rules={"type": "array", "items": {"enum": ["old", "paid", "lost", "late", "general"]}}),
    ),
    "an optional remark": Ask(
        "Refund O-1.",
        {"reason": "old", "remark": "It is from last year."},
        ['a and a["reason"] == "old"'],
        {'a and a["reason"] == "old" and "year" in text': "remark"},
        schema=record(reason={"enum": ["none", "old"]}, remark=TEXT | {"description": "Optional."})
        | {"required": ["reason"]},
    ),
    "nothing to report": Ask(
        "Close the books.", "They are closed.", ["1", '"sorry" not in text'], {'"closed" in text': "(report)"}, True
    ),
    "a report that is asked for": Ask("Close the books, and confirm.", "Closed.", ['"Closed" in text'], closes=True),
    "structured write": Ask("Close the books.", {"closed": 4}, ["1"], closes=True, schema=record(closed=WHOLE)),
    "prose beside a schema": Ask("How many are paid?", "2 are.", ["number(2)"], schema=record(count=WHOLE)),
}
QUICK = ["refusal", "items"]


def alarms(root, ask):
    """Audit one task for each of the rules, and return the arguments of its warnings and errors."""
    desk, rules = Desk(root, template="blank"), [*ask.sound, *ask.flawed]
    desk.write("index.py", SOURCE)
    desk.write("policy.md", ask.policy)
    for number, rule in enumerate(rules):
        task = {"id": f"T{number}", "title": "T", "instruction": ask.instruction, "verifierId": "V"}
        task["params"] = {"rule": rule, "closes": ask.closes, "optional": ask.optional}
        task |= {"answerSchema": ask.schema} if ask.schema else {}
        task |= {"simulatedUser": {"script": [{"say": "Yes"}]}} if ask.messages else {}
        case = {"taskId": task["id"], "expect": "pass", "calls": [{"tool": "close"}] * ask.closes}
        desk.write(f"tasks/T{number}.json", json.dumps(task))
        desk.write(f"cases/{number}.json", json.dumps(case | {"output": ask.output, "messages": ask.messages}))
    by_task = {task.task_id: task.findings for task in desk.env.audit().tasks}
    return {
        rule: {key.argument or key.kind for one in by_task[f"T{number}"] if one.level != "info" for key in one.keys}
        for number, rule in enumerate(rules)
    }


@pytest.mark.parametrize("name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in ASKS])
def test_flawed_verifiers_are_found_and_sound_ones_are_not(tmp_path, name):
    ask = ASKS[name]
    found = alarms(tmp_path, ask)
    assert {rule: found[rule] for rule in ask.sound if found[rule]} == {}
    assert {rule: found[rule] for rule, argument in ask.flawed.items() if argument not in found[rule]} == {}


def test_a_fix_reads_the_messages_if_the_words_at_fault_are_there(tmp_path):
    rule = '"11" in said'
    assert alarms(tmp_path, ASKS["told"]._replace(sound=[rule], flawed={}))[rule]
    (fix,) = {one.fix for one in Silo.open(tmp_path).environments.open().audit().findings if one.level != "info"}
    assert fix.startswith("check_number(label, said, expected), where said = ") and "context.messages" in fix


def test_an_optional_check_is_not_enough_for_what_a_question_asks(tmp_path):
    ask = Ask("What is the total?", {"total": 40}, ["a"], schema=record(total=WHOLE), optional='a == {"total": 40}')
    assert alarms(tmp_path, ask) == {"a": {"total"}}
    findings = Silo.open(tmp_path).environments.open().audit().findings
    assert [one.fix for one in findings if one.level != "info"] == ["Make that check required."]
