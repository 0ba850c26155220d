"""Handlers of the validation jobs that check the base world and its data."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from silo_core.authoring.data import Data
from silo_core.episode.loading import LoadedEnvironment
from silo_core.errors import Problem, SiloError
from silo_core.in_worker.context import WorkerContext, advance_clock, handles
from silo_core.in_worker.type_validation import lost_behaviour
from silo_core.jsondata.files import decode_text
from silo_core.jsondata.misreadings import Misreading, Readings, leaves
from silo_core.jsondata.source_lines import line_of
from silo_core.jsondata.values import Json, pointer
from silo_core.project.datasets import dataset_files, read_dataset
from silo_core.text import count
from silo_core.workers.jobs import (
    InspectTables,
    InspectWorld,
    LocateState,
    MakeWorlds,
    SourceLine,
)
from silo_core.world.paths import Skeleton
from silo_core.world.sharing import shared_parts
from silo_core.world.table import Table, added_ids
from silo_core.world.tracking import StartCache, Tracker

_PATHS_REPORTED = 5
_FIELDS_REPORTED = 20
_MANY_ROWS = 200


def _tracked(environment: LoadedEnvironment, state: object) -> Tracker:
    return Tracker(state, environment.codec, StartCache())


@handles(LocateState)
def locate_state(job: LocateState, context: WorkerContext) -> SourceLine:
    return context.environment.state_source


@handles(InspectTables)
def inspect_tables(job: InspectTables, context: WorkerContext) -> list[Problem]:
    from unittest.mock import patch

    problems, read = [], Data.table

    def read_or_note(*args: Any, **kwargs: Any) -> Table[Any]:
        try:
            return read(*args, **kwargs)
        except SiloError as error:
            problems.append(error.problem)
            return Table()

    with patch.object(Data, "table", read_or_note), suppress(SiloError):
        context.environment.create_state()
    return [problem for problem in problems if problem.file]


@handles(InspectWorld)
def inspect_world(job: InspectWorld, context: WorkerContext) -> list[Problem]:
    environment = context.environment
    first = environment.create_state()
    context.set_deadline()
    second = environment.create_state()
    context.set_deadline()
    shared = [
        f"Two worlds share one {kind} at {pointer(key_path)}, so a run would change the next one's world. "
        "Create it in create_state, or deep-copy it."
        if key_path
        else "create_state returns the same object each time, so every run shares one world. Build a new one."
        for key_path, kind in shared_parts(first, second)
    ]
    tracker = _tracked(environment, first)
    lost = [
        f"The world does not survive JSON at {pointer(loss.key_path) or '/'}: {loss.cause}. "
        "Give the value a type in State, or store it as plain JSON."
        for loss in tracker.initial_losses
    ]
    advice = [] if lost else _slow_tables(environment, second) + lost_behaviour(environment, first, tracker.initial)
    return (
        _misread_data(environment.path / "data", tracker.initial.value)
        + advice
        + [
            Problem(code, message, *environment.state_source)
            for code, messages in (("state_shared", shared), ("state_not_serializable", lost))
            for message in _first_few(messages)
        ]
    )


def _slow_tables(environment: LoadedEnvironment, state: object) -> list[Problem]:
    """Point out the large Tables whose rows are all made anew for each world, and so compared after every call."""
    made = {pointer(at): len(added_ids(table)) for at, (table, _) in Skeleton(state).tables.items()}
    if not (large := [path for path, rows in made.items() if rows >= _MANY_ROWS]):
        return []
    message = (
        f"The rows of {', '.join(large)} are made anew for each world, so runs and audits are many times slower. "
        "Load them with Data(__file__).table(NAME, Row), from one Data that is made on import."
    )
    return [Problem("table_slow", message, *environment.state_source, level="info")]


def _misread_data(folder: Path, world: Json) -> list[Problem]:
    """Warn once for each field of a data file that holds a number which the world has as something else."""
    problems, readings = [], Readings(leaves(world))
    for file in dataset_files(folder) if readings else ():
        try:
            value = read_dataset(file)
        except SiloError:  # The check of the data files reports it.
            continue
        by_field: dict[str, list[Misreading]] = {}
        for found in readings.misread(leaves(value, (file.stem,))):
            by_field.setdefault(found.field, []).append(found)
        for first, *others in list(by_field.values())[:_FIELDS_REPORTED]:
            text = decode_text(file.read_bytes(), file)
            is_lines = isinstance(value, list) and not text.lstrip().startswith("[")
            line = line_of(f"[{text}]" if is_lines else text, first.key_path[1:])
            more = f" The same goes for {count(len(others), 'more value')} of that field." if others else ""
            message = f'"{first.field}" {first.explanation}{more}'
            problems.append(Problem("value_misread", message, str(file), line, level="warning"))
    return problems


def _first_few(messages: list[str]) -> list[str]:
    """Keep a few messages and count the rest, since one mistake can reach every row of a table."""
    shown = messages[:_PATHS_REPORTED]
    if more := len(messages) - len(shown):
        shown[-1] += f" The same goes for {more:,} more."
    return shown


@handles(MakeWorlds)
def make_worlds(job: MakeWorlds, context: WorkerContext) -> tuple[list[bytes], SourceLine]:
    if job.later:
        advance_clock()
    environment, worlds = context.environment, []
    for _ in range(2):  # The second shows a counter or a generator that outlives create_state.
        context.set_deadline()
        worlds.append(_tracked(environment, environment.create_state()).initial.raw)
    return worlds, environment.state_source
