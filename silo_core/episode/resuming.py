"""Play many scripts at one task, and make only the calls whose results are not known yet.

A call's result is remembered under the writes that came before it. A script that differs from an earlier one in one
call gets the results before that call for nothing. To make a new call, the writes before it are made again,
without tracking, so rows are shared and ordered just as in a replay.

This holds while tools depend only on their arguments and the world. Otherwise `CannotResume` is raised.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from silo_core.authoring.agents import ToolResult
from silo_core.authoring.verifiers import takes_context
from silo_core.episode.calling import run_tool
from silo_core.episode.episode import Episode
from silo_core.episode.grading import first_grade
from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.outside_state import ModuleState, OutsideState
from silo_core.episode.starting import Start, start_task
from silo_core.errors import SiloError
from silo_core.jsondata.values import Json, encode, same
from silo_core.project.scripts import Actor
from silo_core.project.tasks import Task
from silo_core.scoring.grade import Grade
from silo_core.store.events import Event, Log, ToolCall, ToolReturn
from silo_core.text import starts_with_reading_verb
from silo_core.world.exact_bytes import exact_bytes
from silo_core.world.members import members
from silo_core.world.shared_worlds import SharedWorlds
from silo_core.world.sharing import has_aliases

# In bytes of JSON. As objects, they take about six times as much.
_MOST_REMEMBERED = 8_000_000
_BYTES_PER_CALL = 200


class CannotResume(Exception):
    """A result may differ from that of a replay. Play the script again in an ordinary Episode."""


class _KnownCall(NamedTuple):
    call: ToolCall
    printed: list[str]
    result: ToolReturn
    after: "_Moment"


@dataclass(eq=False)
class _Moment:
    """The world after some writes, with what is known to follow from it."""

    calls: dict[bytes, _KnownCall] = field(default_factory=dict)
    grades: dict[str, Grade] = field(default_factory=dict)
    """By task. Kept only if the verifier takes no context, and so sees nothing but the world."""


class _LiveWorld:
    """A task's start, on which calls are made. A plain world can be put back, which is cheaper than a new one."""

    def __init__(self, environment: LoadedEnvironment, task: Task, modules: ModuleState) -> None:
        self.start = start = start_task(environment, task)
        self._members = members(start.state) or {}
        own = [tool for tool in start.tools.values() if id(tool.__wrapped__) not in modules.seen]
        world = map(id, (start.state, *self._members.values()))
        self.closures = OutsideState(own, {*world, *modules.seen} if own else ())
        self._snapshot = start.tracker.snapshot
        self.may_have_aliases = False
        self.moment: _Moment | None = None
        """Where the calls made on it have led."""
        start.tracker.sorts_rows = True  # The order of access depends on the attempts that came before.
        if self._snapshot and has_aliases(start.state):
            self._snapshot = None

    def reset(self) -> bool:
        """Put the world back as it started. Return False if that cannot be done exactly."""
        state, tracker = self.start.state, self.start.tracker
        if not (self._snapshot and tracker.snapshot and list(state) == list(self._members)):
            return False
        for name, was in self._members.items():
            if state[name] is not was and (isinstance(was, dict | list) or isinstance(state[name], dict | list)):
                return False
        tracker.restore(self._snapshot)
        is_doubtful, self.may_have_aliases = self.may_have_aliases, False
        return not (is_doubtful and has_aliases(state))


def _start_of(task: Task) -> bytes:
    return encode([task.initial_changes, task.allowed_tools])


class Resumer:
    """Makes the episodes of tasks that start alike, and holds what they have learned."""

    def __init__(self, environment: LoadedEnvironment, task: Task, modules: ModuleState) -> None:
        self.environment, self.task, self.modules = environment, task, modules
        self.live = _LiveWorld(environment, task, modules)
        self.size = 0
        initial = self.live.start.tracker.initial
        self.shared: SharedWorlds | None = SharedWorlds(initial, environment.rebuilder, environment.codec.plain)
        self._first = _Moment()
        self._is_used = False

    def for_task(self, task: Task) -> "Resumer":
        """Return the Resumer for a task. It is this one, with all that it knows, if the task starts in the same way."""
        if task.id != self.task.id and (self.environment.prepare_task or _start_of(task) != _start_of(self.task)):
            return Resumer(self.environment, task, self.modules)
        self.task = task
        return self

    def episode(self, on_progress: Callable[[], None]) -> "ResumedEpisode":
        """Start an episode. `on_progress` is called now and then while it makes many calls that it does not record."""
        if self.size > _MOST_REMEMBERED:
            self._first, self.size = _Moment(), 0
        return ResumedEpisode(self, self._first, on_progress)

    def take_start(self) -> Start:
        """Return the task's start, with no call made on it."""
        if self._is_used and not self.live.reset():
            initial, changes = self.live.start.tracker.initial, self.live.start.changes
            self.live = _LiveWorld(self.environment, self.task, self.modules)
            if self.live.start.tracker.initial is not initial or self.live.start.changes != changes:
                raise CannotResume
        self._is_used = True
        return self.live.start


class ResumedEpisode(Episode):
    """An episode that plays a script. Its `state` means nothing, and `call_tool` gives no output."""

    def __init__(self, resumer: Resumer, moment: _Moment, on_progress: Callable[[], None]) -> None:
        self._resumer, self._moment, self._on_progress = resumer, moment, on_progress
        self._first = moment
        self._is_live = self._is_catching_up = False
        self._skipped_writes: list[_KnownCall] = []
        super().__init__(resumer.environment, resumer.task)

    def _start(self) -> Start:
        return self._resumer.live.start

    def call_as(self, actor: Actor, name: str, arguments: Mapping[str, Any] | None) -> ToolResult:
        try:
            key = exact_bytes([actor, name, arguments])
        except TypeError:
            raise CannotResume from None
        if known := self._moment.calls.get(key):
            self._repeat(known)
        else:
            known = self._moment.calls[key] = self._make(actor, name, arguments)
            self._resumer.size += len(key) + len(encode(known.result)) + _BYTES_PER_CALL
        self._moment = known.after
        return ToolResult(None, known.result.is_error)

    def _repeat(self, known: _KnownCall) -> None:
        call, result, number = known.call, known.result, len(self.recording.steps) + 1
        self.emit(ToolCall, number, call.tool, call.input, call.actor)
        for text in known.printed:
            self.log(text)
        outcome = result.output, result.is_error, result.duration_ms, result.changes, result.flags, result.problem
        self.emit(ToolReturn, number, call.tool, *outcome)
        if known.after is not self._moment:
            self._skipped_writes.append(known)

    def _make(self, actor: Actor, name: str, arguments: Json) -> _KnownCall:
        self._catch_up()
        resumer, version, first = self._resumer, self._tracker.version, len(self.recording.events)
        super().call_as(actor, name, arguments)
        if resumer.modules.may_have_changed() or resumer.live.closures.may_have_changed():
            raise CannotResume
        call, *printed, result = self.recording.events[first:]
        assert isinstance(call, ToolCall) and isinstance(result, ToolReturn)
        is_write = bool(result.changes) or self._tracker.version != version
        if not (is_write or result.is_error or self._tools[actor][name].read_only or starts_with_reading_verb(name)):
            # It may have made two equal values into one shared value, which no comparison shows.
            is_write = resumer.live.may_have_aliases = True
        resumer.live.moment = _Moment() if is_write else self._moment
        return _KnownCall(call, _texts(printed), result, resumer.live.moment)

    def _catch_up(self) -> None:
        """Bring the live world to where the recording is."""
        self._is_catching_up = True
        if not self._is_live:
            # After an attempt whose last calls only read or were refused, the world is often on this one's way.
            live, passed = self._resumer.live, [self._first, *(known.after for known in self._skipped_writes)]
            if live.moment in passed:
                del self._skipped_writes[: passed.index(live.moment)]
                self._use(live.start)
            else:
                self._use(self._resumer.take_start())
            self._is_live = True
        for number, (call, _, result, _) in enumerate(self._skipped_writes, 1):
            if number % 20 == 0:
                self._on_progress()
            tool = self._tools[call.actor].get(call.tool)
            if tool is None or not same(run_tool(tool, call.input)[0], result.output):
                raise CannotResume
            if not result.changes:
                self._resumer.live.may_have_aliases = True
        if self._skipped_writes:
            self._skipped_writes.clear()
            self._tracker.poll()
        self._is_catching_up = False

    def log(self, text: str) -> None:
        if not self._is_catching_up:
            super().log(text)

    def _record_late_changes(self) -> None:
        if self._is_live and not self._tracker.watches_every_loaded_row:
            found = self._tracker.poll(every_loaded_row=True)
            if found.changes or found.losses:
                raise CannotResume

    def final_grade(self, with_printed: Callable[[Callable[[], Grade]], Grade]) -> Grade:
        """Grade the episode, which has ended. `with_printed` adds to a function's grade what it printed."""
        if known := self._moment.grades.get(self.task.id):
            return known
        resumer, grade = self._resumer, None
        grade_now = partial(first_grade, self._environment, self.task, self.recording)
        if shared := resumer.shared:
            first = self.recording.initial_changes
            later = [change for step in self.recording.steps for change in step.changes]
            with suppress(SiloError):  # An ordinary grade will report it.
                grade = with_printed(partial(grade_now, worlds=(shared.after(first + later), shared.after(first))))
            if shared.was_modified():
                grade = resumer.shared = None
        grade = grade or with_printed(grade_now)
        if not takes_context(self._verifier):
            self._moment.grades[self.task.id] = grade
            resumer.size += _BYTES_PER_CALL + len(repr(grade))
        return grade


def _texts(events: list[Event]) -> list[str]:
    return [event.text for event in events if isinstance(event, Log)]
