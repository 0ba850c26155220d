import re
from decimal import Decimal
from pathlib import Path

import pytest

from silo_core import check_number, read_number


def table():
    for line in Path(__file__).with_name("numbers.txt").read_text(encoding="utf-8").splitlines()[1:]:
        if line.startswith("= "):
            number = None if line == "= none" else Decimal(line[2:])
        else:
            yield re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), line.replace("\\n", "\n")), number


def test_hard_answers():
    assert [(text, read) for text, number in table() if (read := read_number(text)) != number] == []


@pytest.mark.parametrize(
    ("text", "got"),
    [
        ("It is not 23.", "“23”, but it is denied"),
        ("Over 23.", "“23”, but it is only a bound or a comparison"),
        ("23 cents", "0.23"),
        ("Ticket 23", "no number"),
        ("23 " * 5001, "more than 5,000 numbers"),
        # Stored cases hold the details below.
        ("It is 24, not 23.", "several numbers: 23, 24"),
        ("It is not 24.", "24"),
        ("24kg", "no number"),
    ],
    ids=lambda text: text[:20],
)
def test_a_failure_says_why(text, got):
    found = check_number("", text, 23)
    assert (found.passed, found.detail) == (False, f"expected 23, got {got}")


def test_a_number_of_the_question_is_no_way_to_offer_two():
    assert not check_number("", "12 or 30", 12, ignore=[30]).passed
    assert not check_number("", "I checked 12 rows. The answer is 30.", 12, ignore=[30]).passed
    assert not check_number("", "None are older than 30 days.", 30, ignore=[30]).passed
    assert check_number("", "None are older than 30 days.", 0, ignore=[30]).passed


@pytest.mark.parametrize("unit", ["MB", "GB", "kg", "g", "hrs", "h", "d", "s", "in"])
def test_a_number_with_any_unit_yields_to_a_plain_count(unit):
    assert read_number(f"There are 12 items. The largest is 5{unit}.") == 12
    assert read_number(f"It is 5{unit}.") == 5


def test_a_currency_code_is_no_such_unit():
    assert read_number("There are 12 items. The largest is 5usd.") is None
