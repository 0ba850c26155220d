"""Checking that an answer gives a reason."""

import pytest

from silo_core import check_says


def test_every_pattern_must_match_and_the_detail_shows_what_did():
    said = check_says("Why", "It is on Credit Hold.", r"credit", r"hold|block")
    assert (said.passed, said.detail) == (True, "it says “Credit” and “Hold”")
    assert not check_says("Why", "No credit.", r"credit", r"hold|block").passed
    assert check_says("Why", "", "credit").detail == "there is no answer"
    with pytest.raises(TypeError, match="could never fail"):
        check_says("Why", "Anything.")


@pytest.mark.parametrize(
    ("text", "pattern", "passed"),
    [
        ("We won’t\u00a0ship PO\u20117.", "won't ship PO-7", True),
        ("We won't ship.", "won’t", True),
        ("Cafe\u0301", "café", True),
        ("A — B", "—", True),
        ("We won’t ship.", "^(?!.*won’t)", False),
        ("A — B", r"^[^\u2014]*$", False),
    ],
)
def test_typography_makes_no_difference(text, pattern, passed):
    assert check_says("", text, pattern).passed == passed


def test_the_detail_explains_a_misleading_pattern():
    assert check_says("", "It is $5.", "$5").detail.endswith(r"so write \$")
    assert "only in “unavailable”" in check_says("", "He is unavailable.", "available").detail
    assert check_says("", "Unavailable, then available.", "available").detail == "it says “available”"
