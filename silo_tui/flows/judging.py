"""Fetching the judgements that are missing."""

from silo_tui.flows.selected import refuse, runnable_environment
from silo_tui.workbench import Workbench


def fetch(bench: Workbench) -> None:
    """Judge the environment in view, or if it lacks nothing, one that does."""
    session = bench.session
    lacking = [one for one in session.environments.values() if session.count_unjudged(one)]
    environment = runnable_environment(bench)
    if lacking and environment not in lacking:
        environment = lacking[0]
        refuse(environment.obstacle())
    session.judging.start(environment, bench.attempt)
