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
