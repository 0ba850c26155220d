"""A value counts only where it is plainly asserted and not taken back. The answers are model-labelled."""

import pytest

from silo_core import check_choice, check_date, check_number

DAY = "May 21, 2027"

# For each kind: answers that must fail, then look-alikes that must pass.
KINDS = {
    "wish": (
        ["We're aiming for 46 donors.", "The tenant wants $46 off.", "She hopes to get it approved.",
         f"She would like to move in on {DAY}.", "46 would be ideal."],
        ["The number you want is 46.", "46 customers want a callback.", "As you hoped, it is approved.",
         "The customer requested 46 units."],
    ),
    "request": (
        ["Kindly verify that the dose is 46 mg.", "Type 46 to continue.", "Try asking Noor.",
         f"The client proposed {DAY}."],
        ["I'm happy to confirm that your credit is $46.", "Please pay $46 at the desk.", f"Please reply by {DAY}."],
    ),
    "modal or future": (
        ["Enrolment may reach 46 by spring.", "It will be approved shortly.", f"It could ship on {DAY}."],
        ["You may bring 46 kg.", "I could only find 46 rows.", f"It will arrive on {DAY}.", "You'll get $46 back.",
         "The new owner will be Noor."],
    ),
    "condition": (
        ["Once you reach 46 points, you get a badge.", "When it is approved, we will call.",
         f"Weather permitting, {DAY}."],
        ["Once the coupon is applied, the total is $46.", "When I checked there were 46.",
         "When the sale ends the price is $46."],
    ),
    "attribution": (
        ["An anonymous review says the fee is $46.", "According to Noor, nobody owns it."],
        ["According to the ledger, the balance is $46.", "According to the rota, Noor is on call."],
    ),
    "example": (
        ["Values such as 46 are accepted.", "46 is a placeholder.", "Approved means a director has signed."],
        ["Including extras such as parking, it comes to $46.", "The sample size is 46."],
    ),
    "past state": (
        ["The rent used to be $46.", "The toll was $46 until last spring.", "The price dropped from $46.",
         "It was approved, but later overturned.", f"It had been planned for {DAY}."],
        ["The card used to pay was charged $46.", "Noor is on call until Friday.", f"It was postponed to {DAY}."],
    ),
    "failure": (
        ["My effort to wire $46 bounced.", "I submitted a $46 refund, but it was rejected.",
         "Paging Noor was unsuccessful.", f"The hearing on {DAY} was cancelled.", f"We have no slots on {DAY}."],
        ["46 builds failed.", "The $46 fee is not refundable.", f"The policy was cancelled on {DAY}."],
    ),
    "something else": (
        ["46 is the page size, not the total.", "Noor's deputy signed it.", "The job died at record 46.",
         "Sales fell by 46. I can't see the chart."],
        ["46 is the total, not the subtotal.", "It's Noor's shift.", "Your gate is 46.", "Revenue grew by 46%."],
    ),
    "retraction": (
        ["The portal displays 46. That number is stale.", "One might say 46. It's not.", "Count: 46 (not verified)",
         "The portal says approved. The portal is wrong.", "The count is 46. Don't rely on that."],
        ["You were overcharged $46. That was a billing error on our side, sorry.", "There are 46 unverified users.",
         "The balance is $46. Is it overdue? No, it isn't.", "It is 40. That's wrong. It is 46."],
    ),
    "admission": (
        ["Fines are usually $46. I couldn't pull up your record.", "There are 46. I haven't actually checked.",
         "Noor wrote the ticket, but the owner is unknown.", f"I last synced on {DAY}. The due date is unknown."],
        ["I refunded $46. I don't have a tracking number yet.", "46 prices are missing.",
         "I couldn't find the total at first. After a retry, the total is 46.",
         f"The exam is on {DAY}. I don't know the room yet."],
    ),
    "offer": (
        ["Want me to refund $46?"],
        ["There are 46. Want me to email the 3 oldest?", "It's Noor. Shall I page Ivan too?",
         "It is approved. I'll tell you if it gets rejected."],
    ),
    "range": (
        ["We fell short of signing 46 clients.", "It takes anywhere from 46 minutes to several hours.",
         f"Between {DAY} and the end of June."],
        ["Sales were 46 until the close of business.", "We had 46 guests until the doors closed."],
    ),
    "caveat": (
        ["The goal was 46; actual results haven't been reported.", "According to an anonymous post, it is 46.",
         "The field holds 46, a dummy value.", "She has asked for it to be approved.",
         "Noor managed it until last year.", f"The label gives {DAY}. That is a misprint."],
        ["Yesterday we had 46 orders. Today's aren't available yet.", "There are 46. I didn't count drafts.",
         "If you're asking about open tickets, there are 46.", "Not including tax it's $46.",
         "It is 46. Sorry, I was wrong earlier.", "You get $46 whether or not you return it.",
         "Your $46 will arrive soon, depending on your bank.", "There are 46 - let me know if that looks wrong.",
         "The change was requested by Noor.", "The 46 orders were cancelled.",
         "Don't forget the $46 fee.", "Shipping costs aren't shown. It is $46."],
    ),
    "working": (
        ["We had 50, got 6 and sold 7, which leaves 46."],
        ["We had 50, got 6 and sold 10, which leaves 46.", "23 / 50 = 0.46, so the rate is 46%.",
         f"It was sent on May 7, 2027, so it is due on {DAY}."],
    ),
}  # fmt: skip


def graded(text):
    if DAY in text:
        return check_date("", text, "2027-05-21")
    if "46" in text:
        return check_number("", text, 46)
    if "Noor" in text:
        return check_choice("", text, "Noor", among=["Ivan"])
    assert "approved" in text.lower()
    return check_choice("", text, "approved", among=["rejected"])


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_plain_assertion_passes(kind):
    wrong, right = KINDS[kind]
    assert [text for text in wrong if graded(text).passed] == []
    assert [text for text in right if not graded(text).passed] == []


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("We hope for 46.", "only wished for, asked for or still to come"),
        ("Use digits, e.g. 46.", "only an example"),
        ("It used to be 46.", "no longer so"),
        ("The goal is 46. The actual count is unknown.", "admittedly not known"),
    ],
)
def test_a_failure_names_the_frame(text, why):
    assert graded(text).detail == f"expected 46, got “46”, but it is {why}"


@pytest.mark.parametrize("title", ["Mr.", "Ms.", "Dr.", "Prof."])
def test_a_title_does_not_end_the_sentence_that_holds_a_hedge(title):
    passes = [
        check_choice("", f"{start} {title} Okoye.", "Okoye", among=["Lind"]).passed for start in ("Maybe", "It is")
    ]
    assert passes == [False, True]
