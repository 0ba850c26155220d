"""Verifiers read the bookkeeping paths that audit.json lists."""

import json

import pytest

from silo_core.project.fingerprints import fingerprints_of
from tests.building import build, do

GRADER = """
from silo_core import check_unchanged

@verifier(id="V")
def grader(final, initial, context):
    return [check_unchanged("Nothing else changed", final, initial, outside=OUTSIDE)]
"""


def counted(blank, outside, settings):
    """Grade an episode that changes only `count`."""
    env = build(blank, GRADER.replace("OUTSIDE", outside))
    if settings:
        blank.write("audit.json", settings)
    do(episode := env.episode("T"), "state['count'] = 7")
    return episode.save()


def test_a_verifier_gets_the_paths_and_a_regrade_follows_the_file(blank):
    assert counted(blank, "context.bookkeeping", None).verdict == "fail"
    blank.write("audit.json", '{"bookkeeping": ["/count"], "accepted": "a fault that only the audit minds"}')
    assert len(blank.silo.runs.regrade().flipped) == 1


@pytest.mark.parametrize("settings", ["{", '{"bookkeeping": "/count"}', '{"bookkeeping": ["/"]}', "[]"])
def test_an_invalid_file_fails_only_a_verifier_that_uses_it(blank, settings):
    assert counted(blank, '["count"]', settings).verdict == "pass"
    run = counted(blank, "[*context.bookkeeping]", settings)
    assert run.verdict == "error"
    assert "audit.json:1" in run.grade.error


@pytest.mark.parametrize(("outside", "is_used"), [("context.bookkeeping", True), ("[]", False)])
def test_the_paths_count_in_the_verifier_fingerprint_only_if_they_are_used(blank, outside, is_used):
    def fingerprints(**settings):
        blank.write("audit.json", json.dumps(settings))
        return fingerprints_of(blank.path)

    build(blank, GRADER.replace("OUTSIDE", outside))
    before, after = fingerprints(), fingerprints(bookkeeping=["/count"])
    assert (before.verifier != after.verifier) == is_used
    assert not before.is_older_than(after, None)
    assert fingerprints(bookkeeping=["/count"], accepted=[]) == after
