"""Any value, in any spelling and sentence, reads back as itself, and its denial never passes."""

from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from silo_core import check_choice, check_date, check_number, check_says, read_number

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)
STATEMENTS = st.sampled_from([
    "{}", "It is {}.", "The answer is **{}**.", "<think>Or 7, Zed, 2001-01-01?</think>It's {}", "Result: `{}` [1]",
    "For order #88213, I get {}. Anything else?", "| Field | Value |\n|---|---|\n| Found | {} |",
])  # fmt: skip
DENIALS = st.sampled_from([
    "It is not {}.", "It isn’t **{}**.", "I don't think it is {}.", "{} is wrong.", "Maybe {}.", "Is it {}?",
    "Anything but {}.", "If so and if nothing changes, it is {}.", "It is {}. No, wait, that is wrong.",
])  # fmt: skip
SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NAMES = [*SMALL.split(), "seventeen", "eighteen", "nineteen"]
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def in_words(n):
    for size, name in (
        (10**12, "trillion"),
        (10**9, "billion"),
        (10**6, "million"),
        (1000, "thousand"),
        (100, "hundred"),
    ):
        if n >= size:
            rest = n % size
            return f"{in_words(n // size)} {name}" + (f"{' and' * (rest < 100)} {in_words(rest)}" if rest else "")
    return NAMES[n] if n < 20 else TENS[n // 10] + (f"-{NAMES[n % 10]}" if n % 10 else "")


@st.composite
def numbers(draw):
    whole, cents = draw(st.integers(2, 999) | st.integers(2, 10**14)), draw(st.integers(0, 99))
    exact = whole + Decimal(cents) / 100
    western = f"{exact:,.2f}"
    spelled, value = draw(st.sampled_from([
        (str(whole), whole), (in_words(whole), whole), (f"{whole:,}kg", whole),
        (f"{whole} cents", Decimal(whole) / 100),
        (f"${western}", exact), (f"{western}%", exact), (western.replace(",", "’"), exact), (f"{exact}k", exact * 1000),
        (western.replace(",", "\u202f"), exact), (western.translate(str.maketrans(",.", ".,")) + " €", exact),
        (f"{exact} million", exact * 10**6), (f"{exact} lakh", exact * 10**5),
    ]))  # fmt: skip
    sign = draw(st.sampled_from(["", "", "-", "−", "minus "]))
    return sign + spelled, -value if sign else value


@SEEDED
@given(numbers(), STATEMENTS, DENIALS)
def test_numbers(number, statement, denial):
    spelled, value = number
    assert read_number(statement.format(spelled)) == value
    assert not check_number("", denial.format(spelled), value).passed


@SEEDED
@given(
    st.dates(date(1970, 1, 1), date(2068, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%A, %d %B %Y", "%d/%m/%Y", "%d.%m.%y", "%d-%b-%y", "%b. %d %Y"]
    ),
    STATEMENTS,
    DENIALS,
)
def test_dates(day, spelling, statement, denial):
    assert check_date("", statement.format(day.strftime(spelling)), day, day_first=True).passed
    assert not check_date("", denial.format(day.strftime(spelling)), day, day_first=True).passed


@pytest.mark.slow
@SEEDED
@given(
    st.lists(
        st.from_regex(r"Z[aeé]{2,3}([ -]Q[0-9]{1,2})?", fullmatch=True),
        min_size=2,
        unique_by=lambda name: name.replace("-", " "),
    ),
    STATEMENTS,
    DENIALS,
)
def test_choices(among, statement, denial):
    first, second = among[:2]
    assert [one for one in among if check_choice("", statement.format(first), one, among).passed] == [first]
    assert not check_choice("", denial.format(first), first, among).passed
    assert not check_choice("", statement.format(f"{first} or {second}"), first, among).passed


PIECES = (
    '1 0 12 , . - / ^ e ( ) $ % \\frac{ } ** \n ½ ² İ ſ ٣ half a and one million point not or May 2027 th <think> [ ] "'
)


@SEEDED
@given(st.lists(st.sampled_from([*PIECES.split(" "), " ", " ", " "]), max_size=14).map("".join))
def test_no_text_is_taken_for_what_it_lacks(text):
    assert not check_number("", text, 987.6543).passed
    assert not check_date("", text, "1987-06-05").passed
    assert not check_choice("", text, "yes").passed
    assert not check_says("", text, "Baker’s").passed
