"""Making the world that a verifier's reference calls leave, for `context.world_after`."""

import threading
import traceback
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pydantic import ValidationError

from silo_core.authoring.context import Call
from silo_core.authoring.tools import BoundTool
from silo_core.episode.calling import describe_invalid, error_output, run_tool
from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.tracebacks import is_user_file
from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.patch import Change, apply
from silo_core.jsondata.values import Json, KeyPath, decode, encode, lookup, pointer
from silo_core.store.recording import Recording, Step
from silo_core.world.freezing import FrozenWorld
from silo_core.world.paths import Skeleton
from silo_core.world.payloads import to_payload
from silo_core.world.table import Table
from silo_core.world.tracking import StartCache, Tracker

_MOST_WORLDS = 256
_MOST_BYTES = 32_000_000
_FORM = 'A call is {"tool": NAME, "input": {...}}, with an optional "actor", or one of context.calls.'


class _Outcome(NamedTuple):
    world: FrozenWorld
    first_error: Problem | None
    steps: list[Step]
    """The calls with their changes. Empty until `reference_steps` is asked, since tracking them takes time."""


class _Cache:
    """The outcomes that one loaded environment computed most recently. A reload starts with none."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.outcomes: dict[tuple[str, bytes, bytes], _Outcome] = {}
        self.starts = StartCache()
        self.table_paths: list[KeyPath] | None = None
        self.agent_tools: set[str] = set()

    def keep(self, key: tuple[str, bytes, bytes], outcome: _Outcome) -> None:
        self.outcomes[key] = outcome
        size = sum(kept.world.size for kept in self.outcomes.values())
        while len(self.outcomes) > 1 and (len(self.outcomes) > _MOST_WORLDS or size > _MOST_BYTES):
            size -= self.outcomes.pop(next(iter(self.outcomes))).world.size


_caches: WeakKeyDictionary[LoadedEnvironment, _Cache] = WeakKeyDictionary()

graded_runs: ContextVar["list[GradedRun] | None"] = ContextVar("graded_runs", default=None)
"""Set it to a list, to be given each GradedRun that is made."""


class GradedRun:
    """The run behind one VerifierContext.

    Attributes:
        environment: Today's environment, which grades it.
        worlds: The final and initial States that the verifier was given.
        problem: The first fault in the verifier's reference calls. It counts even if the verifier caught the error.
    """

    def __init__(self, environment: LoadedEnvironment, recording: Recording, worlds: tuple[Any, Any]) -> None:
        self.environment = environment
        self._recording = recording
        self.worlds = worlds
        self.problem: Problem | None = None
        self._references: dict[bytes, _Outcome] = {}
        if (collected := graded_runs.get()) is not None:
            collected.append(self)

    def __deepcopy__(self, memo: object) -> "GradedRun":
        return self  # A copy of the context is still about this run.

    def world_after(self, calls: Iterable[Mapping[str, Any] | Call], allow_errors: bool) -> Any:
        """Return a new State, as the calls leave it. Raises SiloError, and keeps its problem, if they are at fault."""
        try:
            written = _as_json(calls)
            outcome = self._references[written] = self._outcome(written)
            if outcome.first_error and not allow_errors:
                raise SiloError.of(outcome.first_error)
            return _thawed(outcome.world)
        except SiloError as error:
            problem = error.problem
            frames = [frame for frame in traceback.extract_stack() if is_user_file(frame.filename)]
            if frames and not problem.file:
                problem = Problem(problem.code, problem.message, frames[-1].filename, frames[-1].lineno)
            self.problem = self.problem or problem
            raise SiloError.of(problem) from None

    def world_at(self, step: int) -> Json:
        return self._recording.world(step)

    @property
    def has_reference(self) -> bool:
        """True if the verifier has made an expected world."""
        return bool(self._references)

    def reference_steps(self) -> list[list[Step]]:
        """Return the calls behind each world that the verifier has asked for, with what each call changed."""
        cache = _caches.setdefault(self.environment, _Cache())
        with cache.lock:
            for calls, outcome in self._references.items():
                if not outcome.steps:
                    outcome.steps.extend(self._track(decode(calls), cache))
        return [outcome.steps for outcome in self._references.values()]

    def _track(self, calls: list[Json], cache: _Cache) -> list[Step]:
        if not calls:
            return []
        state, steps = self._start(cache), []
        tools, tracker = self.environment.usable_tools(state), Tracker(state, self.environment.codec, cache.starts)
        for number, (name, arguments, actor) in enumerate(calls, 1):
            _, is_error, _ = _call(tools, name, arguments, actor)
            made_by = tools[name].actor if name in tools else "agent"
            steps.append(Step(number, name, arguments, None, is_error, 0, tracker.poll().changes, [], None, made_by))
        return steps

    def require_agent_tools(self, names: Sequence[str]) -> None:
        """Raise ValueError for a name that is no tool of the agent's, whatever the task's `allowedTools`."""
        cache = _caches.setdefault(self.environment, _Cache())
        with cache.lock:
            if cache.agent_tools.issuperset(names):
                return
            tools = self.environment.usable_tools(self._start(cache))
            cache.agent_tools = {name for name, tool in tools.items() if tool.actor == "agent"}
        for name in names:
            if name not in tools:
                raise ValueError(f'There is no tool "{name}".{did_you_mean(name, tools)}')
            if tools[name].actor != "agent":
                raise ValueError(f'"{name}" is the user\'s tool, so the agent never calls it. Leave it out.')

    def _outcome(self, calls: bytes) -> _Outcome:
        assert self._recording.initial
        key = self._recording.initial.digest, encode(self._recording.initial_changes), calls
        cache = _caches.setdefault(self.environment, _Cache())
        with cache.lock:
            cache.keep(key, outcome := cache.outcomes.pop(key, None) or self._run(decode(calls), cache))
        return outcome

    def _run(self, calls: list[Json], cache: _Cache) -> _Outcome:
        state = self._start(cache)
        tools, first_error = self.environment.usable_tools(state), None
        for number, (name, arguments, actor) in enumerate(calls, 1):
            output, is_error, crash = _call(tools, name, arguments, actor)
            if is_error and not first_error:
                first_error = _describe_error(f"Call {number} of world_after, {name},", output, crash)
        return _Outcome(FrozenWorld(state, self.environment.codec), first_error, [])

    def _start(self, cache: _Cache) -> Any:
        """Return the run's step 0, in the form that the tools expect."""
        environment, recording = self.environment, self._recording
        assert recording.initial
        state = environment.rebuilder.build(recording.world(0), recording.initial)
        if not environment.codec.plain:
            return state
        # A plain State is rebuilt as dicts, but a tool may rely on a Table, as by deleting from it in a loop.
        if cache.table_paths is None:
            cache.table_paths = []
            with suppress(SiloError):  # A run can be graded while today's data is broken.
                cache.table_paths = list(Skeleton(environment.create_state()).tables)
        found = ((key_path, lookup(state, key_path)) for key_path in cache.table_paths)
        return apply(state, [Change("replace", pointer(at), Table(rows)) for at, rows in found if type(rows) is dict])


def _call(
    tools: dict[str, BoundTool], name: str, arguments: Json, actor: str | None
) -> tuple[Json, bool, Problem | None]:
    """Like `run_tool`, by name. A tool that is missing, or is the other actor's, gives `tool_not_found`."""
    if name not in tools:
        return error_output("tool_not_found", f'There is no tool "{name}".{did_you_mean(name, tools)}'), True, None
    if actor not in (None, owner := tools[name].actor):
        return error_output("tool_not_found", f"It is the {owner}'s tool."), True, None
    return run_tool(tools[name], arguments)


def _as_json(calls: object) -> bytes:
    """Return each call as its tool, input and actor. With no actor, it is made by whoever has the tool."""
    if not isinstance(calls, Iterable) or isinstance(calls, str | Mapping):
        raise SiloError("reference_invalid", f"world_after takes a list of calls, not {type(calls).__name__}. {_FORM}")
    return encode([_parts_of(call, f"Call {number} of world_after") for number, call in enumerate(calls, 1)])


def _parts_of(call: object, subject: str) -> tuple[str, Json, str | None]:
    if isinstance(call, Call):
        call = {"tool": call.tool, "input": call.input, "actor": call.actor}
    if not isinstance(call, Mapping) or not isinstance(call.get("tool"), str):
        raise SiloError("reference_invalid", f"{subject} names no tool. {_FORM}")
    if "input" not in call and (unknown := [key for key in call if key not in ("tool", "actor")]):
        raise SiloError("reference_invalid", f'{subject} has "{unknown[0]}", but no "input". {_FORM}')
    if (actor := call.get("actor")) not in (None, "agent", "user"):
        raise SiloError("reference_invalid", f'{subject} has the actor {actor!r}. Use "agent" or "user".')
    try:
        return call["tool"], {} if call.get("input") is None else to_payload(call["input"]), actor
    except ValueError as error:
        raise SiloError("reference_invalid", f"{subject} has an input that is {describe_invalid(error)}.") from None


def _describe_error(subject: str, output: Json, crash: Problem | None) -> Problem:
    if crash:
        return Problem(
            "reference_failed", f"{subject} crashed: {crash.message}", crash.file, crash.line, crash.traceback
        )
    refusal = f"{subject} was refused ({output['code']}): {output['message'].removesuffix('.')}."
    return Problem("reference_failed", f"{refusal} Fix the call, or pass allow_errors=True if it is meant to fail.")


def _thawed(world: FrozenWorld) -> Any:
    try:
        return world.thaw()
    except ValidationError as error:
        detail = error.errors()[0]
        message = f"The calls of world_after leave a world that does not fit State at {pointer(detail['loc'])}"
        raise SiloError("reference_failed", f"{message}: {detail['msg']}. Fix the tool that writes it.") from None
