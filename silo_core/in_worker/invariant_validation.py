"""Checking the invariants on the base world and on each task's start."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from silo_core.authoring.invariants import Invariant
from silo_core.episode.invariants import BROKEN, check_invariant
from silo_core.episode.loading import LoadedEnvironment
from silo_core.errors import Problem
from silo_core.in_worker.context import WorkerContext, handles
from silo_core.in_worker.starts import track_base_world
from silo_core.workers.jobs import InspectInvariants
from silo_core.world.tracking import Tracker


@handles(InspectInvariants)
def inspect_invariants(job: InspectInvariants, context: WorkerContext) -> list[Problem]:
    return list(base_problems(context.environment).values())


def base_problems(environment: LoadedEnvironment) -> dict[Invariant[Any], Problem]:
    return dict(invariant_problems(environment.invariants, lambda: track_base_world(environment), "the base world"))


def invariant_problems(
    invariants: list[Invariant[Any]], track: Callable[[], Tracker], world: str
) -> Iterator[tuple[Invariant[Any], Problem]]:
    """Yield each invariant that does not hold in the world that `track` makes. `world` is its name in a message."""
    tracker = None
    for invariant in invariants:
        tracker = tracker or track()
        if problem := check_invariant(invariant, tracker.state, tracker):
            fails = "does not hold in" if problem.code == BROKEN else "cannot be checked on"
            message = f"The invariant {invariant.name} {fails} {world}: {problem.message}"
            yield invariant, replace(problem, message=message)
            tracker = None  # It may have changed the world.
