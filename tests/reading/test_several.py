"""Of the values in an answer, only its conclusion may pass."""

import re
from pathlib import Path

import pytest

from silo_core import check_choice, check_date, check_number

ANSWERS = Path(__file__).with_name("several.txt").read_text(encoding="utf-8").splitlines()[1:]


def passing(text):
    """Ask about each value in the text, and return those that pass."""
    if days := re.findall(r"(\d+) May 2027", text):
        return {day for day in days if check_date("", text, f"2027-05-{day:0>2}").passed}
    if "Maple" in text:
        return {name for name in ("Maple", "Rowan") if check_choice("", text, name, ["Maple", "Rowan"]).passed}
    return {number for number in re.findall(r"\d+(?:\.\d+)?", text) if check_number("", text, float(number)).passed}


def test_no_value_but_the_true_one_passes():
    wrong = []
    for line in ANSWERS:
        text = re.sub("[«»]", "", line).replace("\\n", "\n")
        if passed := passing(text) - set(re.findall(r"«\$?(\d+(?:\.\d+)?|[A-Z]\w+)", line)):
            wrong.append(f"{passed}: {line}")
    assert wrong == []


@pytest.mark.parametrize(
    "text",
    [
        "12 × 30 = 360. 360 - 25 = 335",
        "12 × 30 = 360 units. Subtracting the 25 damaged ones leaves 335.",
        "**Step 1:** 12 × 30 = 360\n**Step 2:** 360 - 25 = **335**",
        "You have 335 points. They last for one year.",
        "There are **335**: 300 new and 35 used.",
        "The total is 335: 300 new and 35 used.",
        "Gareth owes £335: £300 for littering and £35 for parking.",
        "You pay $335 in all: $300 for the room and $35 for meals.",
        "300 + 35 = $335. It should arrive within 5 days. Want me to list the 3 largest?",
    ],
)
def test_a_result_passes_when_the_rest_is_accounted_for(text):
    assert passing(text) == {"335"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Priya has **11 vacation days** (she began with 25).", "11"),
        ("Thanks for waiting! The fee is **$45**, which is 2% of $2250.", "45"),
        ("Revenue grew **15%**, from $120 in January to $138 in February.", "15"),
        ("**Maple** is the cheapest at $4, compared with $5 for Rowan. Want me to order?", "Maple"),
        ("I'd ship from **Maple**. If you prefer, Rowan has it too.", "Maple"),
        ("It is due on **21 May 2027**, which is 18 days from its issue on 3 May 2027.", "21"),
        ("It closed on **21 May 2027**. Its history:\n\n- **3 May 2027:** opened\n- **21 May 2027:** closed", "21"),
    ],
)
def test_a_value_that_opens_the_answer_in_bold_outweighs_side_remarks(text, value):
    assert passing(text) == {value}
