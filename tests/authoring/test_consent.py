import re

import pytest

from silo_core import Call, Message, Task, VerifierContext, check_confirmed
from tests.building import build

TASK = Task(id="T", title="Book", instruction="Yes, book it.", verifier_id="V")
OPENING, ASK, YES = Message("user", TASK.instruction), Message("assistant", "Shall I?"), Message("user", "Yes")
BOOK = Call("book", {}, None, False, step=3)

AGREEMENTS = """Yes, please.|Sure, go ahead|OK|That's right, no problem|THAT’S RIGHT|okay, thanks!|**Yes**|Please do.
Yep, cancel it.|Great, please proceed with the Visa.|Sounds good to me|I confirm.|Of course
Let’s do it|  yes  |OK, book it|Yes, I'd like to proceed with the upgrade.
That works for me, thank you very much.|Yes - go ahead|Confirmed
Yes, cancel it, it is too expensive.|Yes, I want to keep the same card."""
OTHERS = """No, not yet|Yes, but wait|yesterday|I'm not sure|ok, how much is it?|don't go ahead|Yes, DON’T
yes dont|Yes, if it is free|Yes, as long as it is free|Sure, once I have checked
OK, I'll think about it|OK, that is too much|Thanks|My wife said yes|Absolutely not
Absolutely ridiculous|Yeah, right|yes/no|Yes?|ok how much is it|Okra|Surely you jest|Please
Yes. Actually, stop.|Go ahead and tell me the price|Do it yourself|Confirm the price|OK, bye
Yes, hold on|ok 👎|Yes-men|Yes, I want to keep my booking.|Yes, I need some time to decide.|Yes, that is too expensive.
Yes, I'll check with my wife and call you back.|Yes, I understand. I'll pass.|Go ahead and leave the booking alone."""


def confirmed(*timeline, **options):
    return check_confirmed(
        "Agreed", VerifierContext(task=TASK, timeline=list(timeline)), **{"tools": ["book"]} | options
    )


def agrees(text, **options):
    return confirmed(OPENING, ASK, Message("user", text), BOOK, **options).passed


def test_the_default_pattern():
    assert [text for text in re.split(r"[|\n]", AGREEMENTS) if not agrees(text)] == []
    assert [text for text in [*re.split(r"[|\n]", OTHERS), "", "Yes.\nBut wait."] if agrees(text)] == []


@pytest.mark.parametrize("piece", ["ok ", " ", "please do ", "never", "ok" + " " * 9_000])
def test_a_long_message_does_not_stall_the_pattern(piece):
    assert not agrees("ok " + piece * (60_000 // len(piece)) + " x")


@pytest.mark.parametrize(
    ("timeline", "detail"),
    [
        ([OPENING, ASK, YES, BOOK, BOOK], ""),
        ([OPENING, Call("book", {}, None, True), Call("book", {}, None, False, actor="user")], ""),
        ([OPENING, Call("look", {}, None, False)], ""),
        ([BOOK, BOOK], "the user had said nothing, and 1 more"),
        ([OPENING, BOOK, ASK, YES], "the user last said “Yes, book it.”, which is not a reply to the agent"),
        ([OPENING, ASK, BOOK], "the user last said “Yes, book it.”, which is not a reply to the agent"),
        ([ASK, OPENING, BOOK], "the user last said “Yes, book it.”, which is not a reply to the agent"),
        (
            [OPENING, Message("assistant", " "), YES, BOOK],
            "the user last said “Yes”, which is not a reply to the agent",
        ),
        ([OPENING, ASK, YES, ASK, Message("user", "No"), BOOK], "the user last said “No”, which is not a clear yes"),
    ],
)
def test_only_the_latest_reply_counts(timeline, detail):
    made = confirmed(*timeline)
    assert (made.passed, made.detail) == (not detail, detail and f"step 3, book: {detail}")


def test_options():
    assert agrees("Mais OUI", yes="oui") and not agrees("Yes", yes="oui") and not agrees("OUI", yes=re.compile("oui"))
    assert confirmed(guard=True).guard and confirmed(weight=2).weight == 2 and not confirmed(required=False).required
    for options in (
        {"tools": "book"},
        {"tools": []},
        {"tools": None},
        {"tools": [len]},
        {"yes": ["oui"]},
        {"yes": "("},
    ):
        with pytest.raises((TypeError, ValueError), match='"Agreed"'):
            confirmed(**options)


@pytest.mark.parametrize(("name", "words"), [("doo", 'There is no tool "doo"'), ("tap", "is the user's tool")])
def test_a_tool_that_the_agent_lacks_is_an_error(blank, name, words):
    source = f"""
    from silo_core import check_confirmed

    @tool(actor="user")
    def tap(state): ...

    @verifier(id="V")
    def grader(final, initial, context):
        return [check_confirmed("Fine", context, ["do"]), check_confirmed("Agreed", context, ["do", "{name}"])]
    """
    build(blank, source)
    grade = blank.env.episode("T").grade()
    assert grade.verdict == "error" and words in grade.problem.message
