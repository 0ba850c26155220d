"""Checking that every fresh world is the same, whatever the process and the day."""

import threading
from collections.abc import Iterator
from pathlib import Path

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.values import Json, KeyPath, decode, pointer, same
from silo_core.project.manifest import entrypoint_of
from silo_core.workers.fork_server import HASH_SEEDS, shared_fork_server
from silo_core.workers.fresh import fresh_worker
from silo_core.workers.jobs import MakeWorlds, SourceLine
from silo_core.workers.worker import Cancelled

_PATHS_REPORTED = 5
_REMEDY = "Use a fixed date instead of the clock, a random.Random(seed) made in create_state, and sorted() on sets."


def check_determinism(environment: Path, cancel: threading.Event | None = None) -> list[Problem]:
    """Compare fresh worlds from other processes. Raises Cancelled once `cancel` is set.

    An environment that makes no world at all gives no finding here: `check_environment` says why.
    """
    cancel = cancel or threading.Event()
    try:
        entrypoint_of(environment)
        for seed in HASH_SEEDS:
            shared_fork_server(seed)  # So that they warm up side by side.
        worlds, source = _make(environment, HASH_SEEDS[0], False, cancel)
    except SiloError:
        return []
    found = []
    for seed, later in [*((seed, False) for seed in HASH_SEEDS[1:]), (HASH_SEEDS[0], True)]:
        try:
            worlds += _make(environment, seed, later, cancel)[0]
        except SiloError as error:
            when = "with the clock moved on" if later else "in another process"
            message = f"create_state worked once, but failed {when} ({error.problem.message}). {_REMEDY}"
            place = (error.problem.file, error.problem.line) if error.problem.file else source
            found.append(Problem("state_nondeterministic", message, *place, error.problem.traceback))
            break
    if len(distinct := dict.fromkeys(worlds)) > 1:
        key_paths = _differences([decode(raw) for raw in distinct], ())
        by_field: dict[KeyPath, KeyPath] = {}
        for key_path in key_paths:
            by_field.setdefault(key_path[:1], key_path)
        for key_path in list(by_field.values())[:_PATHS_REPORTED]:
            message = f"Two fresh worlds differ at {pointer(key_path) or '/'}. {_REMEDY}"
            found.append(Problem("state_nondeterministic", message, *source))
    return found


def _make(environment: Path, seed: int, later: bool, cancel: threading.Event) -> tuple[list[bytes], SourceLine]:
    if cancel.is_set():
        raise Cancelled
    with fresh_worker(environment, seed, cancel.is_set) as worker:
        return worker.run(MakeWorlds(later), "create_state")


def _differences(values: list[Json], key_path: KeyPath) -> Iterator[KeyPath]:
    """Yield the paths at which the values differ. It stops above differing keys, so no path holds a random id."""
    first = values[0]
    if all(same(first, value) for value in values):
        return
    if all(isinstance(value, dict) and value.keys() == first.keys() for value in values):
        for key in sorted(first):
            yield from _differences([value[key] for value in values], (*key_path, key))
    elif all(_is_rows(value) and len(value) == len(first) for value in values):
        for index, items in enumerate(zip(*values, strict=True)):
            yield from _differences(list(items), (*key_path, str(index)))
    else:
        yield key_path


def _is_rows(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
