from datetime import date, datetime

import pytest

from silo_core import check_date

DAY = date(2027, 5, 21)  # A Friday.

# Model-labelled.
ASSERTED = [
    "2027-05-21", "2027/5/21", "2027-05-21T09:30:00Z", "2027\u201105\u201121", "20270521", "5/21/2027", "21/05/2027",
    "21.05.2027", "21-05-27", "May 21, 2027", "may 21 2027", "21 May 2027", "21-May-2027", "21MAY2027", "May 21, '27",
    "the 21st of May, 2027", "Friday, May 21st, 2027", "Fri 21 May 2027", "May twenty-first, 2027", "2027 May 21",
    "It is due on **May 21, 2027** at 3 pm.", '{"due": "2027-05-21"}', "May 21, 2027 (Friday)", "Pay by 21 May 2027.",
    "It moved from May 3 to May 21, 2027.", "Rescheduled from 2027-05-03 to 2027-05-21.", "2027-05-03 → 2027-05-21",
    "May 21, 2027, not May 22.", "It was May 3, 2027, but is now May 21, 2027.", "May 20, 2027. Sorry, May 21, 2027.",
    "As of May 1, 2027, it is due on May 21, 2027.", "May 21, 2027 (2027-05-21)", "Order 5512 ships May 21, 2027 [1].",
    "Originally due May 3, 2027, it ships on May 21, 2027.", "May 21, 2027 - 3 days late.",
    "It starts from May 21, 2027.", "21ˢᵗ May 2027", "21<sup>st</sup> May 2027",
    "The last day on which it may be returned is 21 May 2027.",
]  # fmt: skip
NOT_ASSERTED = [
    "", "May 2027", "May 21", "May 21, 2026", "May 2, 2027", "Monday, May 21, 2027", "May 21, 2027 (Monday)",
    "Not May 21, 2027.", "Before May 21, 2027.", "After 21 May 2027.", "No later than May 21, 2027.",
    "May 21, 2027 or later.", "Around May 21, 2027.", "Maybe May 21, 2027.", "Is it May 21, 2027?", "20 or 21 May 2027",
    "May 21-23, 2027", "19–21 May 2027", "May 21, 2027 or May 22, 2027", "It moved from May 21, 2027 to June 1, 2027.",
    "Between May 1 and May 21, 2027.", "From May 1, 2027 to May 21, 2027.", "May 21, 2027 is not available.",
    "INV-2027-05-21", "If it ships, May 21, 2027.", "I could not book May 21, 2027.", "May 21, 2027, or the 22nd.",
    "It was moved from May 21, 2027.", "It moved from May 21, 2027 to next week.", "Two days after May 21, 2027.",
    "As of May 21, 2027, I cannot tell.", "May 21, 2027. Actually, the 22nd.",
    "It may be delivered on May 21, 2027.",
]  # fmt: skip


def test_hard_answers():
    assert [text for text in ASSERTED if not check_date("", text, DAY).passed] == []
    assert [text for text in NOT_ASSERTED if check_date("", text, DAY).passed] == []


@pytest.mark.parametrize(
    ("text", "day_first", "got"),
    [
        ("03/04/2026", None, "“03/04/2026”, which is ambiguous: pass day_first=True or False"),
        ("03/04/2026", True, "2026-04-03"),
        ("03/04/2026", False, "2026-03-04"),
        ("April 3", None, "3 Apr with no year"),
        ("30 February 2026", None, "“30 February 2026”, which is not in the calendar"),
        ("Monday 3 April 2026", None, "“Monday 3 April 2026”, but 2026-04-03 is a Friday"),
    ],
)
def test_the_detail_says_what_was_read(text, day_first, got):
    found = check_date("", text, "2026-04-03", day_first=day_first)
    assert (found.passed, found.detail) == (got == "2026-04-03", f"expected 2026-04-03, got {got}")


def test_what_may_be_expected():
    assert check_date("", "21 May 2027", datetime(2027, 5, 21, 9)).passed
    assert check_date("", "21 May 2027", "2027-05-21T09:00:00Z").passed
    with pytest.raises(TypeError, match="is not a date"):
        check_date("", "21 May 2027", "21 May 2027")
