"""Iterators that a tool or an agent returns."""

import pytest

from silo_core import SiloError
from tests.building import build, do


def test_an_endless_iterator_meets_the_size_limit(blank):
    episode = build(blank).episode("T")
    step = do(episode, "import itertools; result = itertools.repeat('x' * 1000)")
    assert step.output["code"] == "internal_error"
    assert "larger than the limit" in step.problem.message
    with pytest.raises(SiloError, match="Return less"):
        episode.grade(output=iter(lambda: "x" * 1000, None))


def test_an_iterator_gives_all_its_items_with_their_sets_sorted(blank):
    step = do(build(blank).episode("T"), "result = ({8, 1, n + 9} for n in range(600))")
    assert step.output == [[1, 8, n + 9] for n in range(600)]
