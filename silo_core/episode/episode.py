"""An episode: a fresh world, the calls made on it, and its grade. Every kind of agent runs through one."""

import reprlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from silo_core.authoring.agents import ToolResult, ToolSpec
from silo_core.authoring.tools import BoundTool
from silo_core.episode.calling import describe_invalid, error_output, run_tool
from silo_core.episode.conversation import Conversation, User, checked_text
from silo_core.episode.grading import Ending, first_grade
from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.outputs import agent_output
from silo_core.episode.starting import Start, start_task
from silo_core.episode.submit_answer import is_out_of_tries, refusal_output, refusals_note
from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.limits import LimitExceeded
from silo_core.jsondata.patch import diff
from silo_core.jsondata.values import ABSENT, Json, copy, pointer, storable
from silo_core.project.fingerprints import with_task
from silo_core.project.layout import project_of
from silo_core.project.scripts import Actor, RefusedAnswer, ScriptedCall
from silo_core.project.tasks import Task, copy_task
from silo_core.scoring.grade import Grade
from silo_core.scoring.judge_rounds import Fetch, grade_with_judge
from silo_core.store.events import (
    AgentOutput,
    AnswerRefused,
    Config,
    Event,
    Flag,
    LateChanges,
    Log,
    ModelStep,
    Reason,
    RunStart,
    ToolCall,
    ToolReturn,
)
from silo_core.store.formats import Imported, Parent, RunInfo
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.store.run_locks import lock_new_run
from silo_core.store.writer import RunWriter
from silo_core.world.payloads import to_payload
from silo_core.world.plain_tracking import PlainSnapshot
from silo_core.world.tracking import PollResult

_PREVIEW_LENGTH = 10_000
_REPEATED_MS = 200
_NO_TOOLS = " The registry, tools/__init__.py, lists none."


class Episode:
    """One attempt at a task, driven from your own process. Get one from `Environment.episode`.

    Its public members are the attributes below, `policy`, `tools`, `answer_schema`, `call_tool`, `say`,
    `report_step`, `grade` and `save`.

    Attributes:
        task: The task being attempted. It is this episode's own copy.
        state: The live world, for tests to inspect. Agents never get it.

    Example:
        >>> episode = env.episode("TASK-001")
        >>> [spec.name for spec in episode.tools]
        ['list_tickets', 'list_agents', 'assign_ticket']
    """

    def __init__(
        self, environment: LoadedEnvironment, task: Task, user: User | None = None, fetch: Fetch | None = None
    ) -> None:
        self.task = task = copy_task(task)
        self._environment = environment
        self._fetch = fetch
        self._verifier = environment.verifier_for(task)
        self._answer_schema = environment.answer_schema_for(task)
        self._use(start := self._start())
        self.conversation = Conversation(self, task.simulated_user, user) if task.simulated_user else None
        self._turn_lock = threading.RLock()
        self.recording = Recording(self._tracker.initial)
        self._call_lock = threading.RLock()
        self._emit_lock = threading.RLock()
        self._writer: RunWriter | None = None
        self._began = time.perf_counter()
        self.emit(
            RunStart,
            "",
            environment.name,
            task,
            Config(),
            list(self._tools["agent"]),
            environment.policy,
            start.changes,
        )

    def _start(self) -> Start:
        return start_task(self._environment, self.task)

    def _use(self, start: Start) -> None:
        self.state: Any = start.state
        self._tracker = start.tracker
        self._tools = {
            actor: {name: tool for name, tool in start.tools.items() if tool.actor == actor}
            for actor in ("agent", "user")
        }

    @property
    def policy(self) -> str:
        """The text of the environment's `policy.md`, or "" if there is none."""
        return self._environment.policy

    @cached_property
    def tools(self) -> list[ToolSpec]:
        """The tools that the agent may call, each with a `name`, `description` and `input_schema`."""
        return self.tools_of("agent")

    @cached_property
    def answer_schema(self) -> dict[str, Any] | None:
        """The JSON Schema that the answer must fit, or None if the task asks for no structure."""
        return copy(self._answer_schema.value) if self._answer_schema else None

    def tools_of(self, actor: Actor) -> list[ToolSpec]:
        return [
            ToolSpec(tool.name, tool.description, copy(tool.input_schema), tool.read_only)
            for tool in self._tools[actor].values()
        ]

    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None, /) -> ToolResult:
        """Call a tool and record what it changed. A failure is a result with `is_error`, not an exception.

        Args:
            name: The tool's name.
            arguments: Its arguments as JSON values, named as in its schema.

        Example:
            >>> episode = env.episode("TASK-001")
            >>> episode.call_tool("assign_ticket", {"ticketId": "TKT-001", "agentId": "AGT-001"}).is_error
            False
            >>> episode.state.tickets["TKT-001"].assignee_id
            'AGT-001'
        """
        with self._turn_lock:
            return self.call_as("agent", name, arguments)

    def say(self, text: str) -> str | None:
        """Speak to the task's user and return the reply, or None if the user has left or the task has none.

        If the simulated user fails, the episode ends as `user_error`, and this raises SiloError.

        Args:
            text: What to say.

        Example:
            >>> env.episode("TASK-001").say("Is anyone there?") is None
            True
        """
        with self._turn_lock:
            self._require_open()
            return self.conversation.say(checked_text(text)) if self.conversation else None

    def resume_turn(self, made: list[ScriptedCall]) -> str | None:
        """Have the user finish a turn that a script left open. `made` is the script's `open_turn`."""
        with self._turn_lock:
            return self.conversation.resume(made) if self.conversation else None

    def call_as(self, actor: Actor, name: str, arguments: Mapping[str, Any] | None) -> ToolResult:
        """Make and record a call by the agent or the user. Each can reach only its own tools."""
        with self._call_lock:
            self._require_open()
            name, call_id, refusal = _as_storable(name), len(self.recording.steps) + 1, None
            try:
                payload = {} if arguments is None else to_payload(arguments)
            except ValueError as error:
                payload, refusal = _preview(arguments, error), f"The arguments are {describe_invalid(error)}."
            self.emit(ToolCall, call_id, name, payload, actor)

            tools = self._tools[actor]
            tool, began = tools.get(name), time.perf_counter()
            if tool is None:
                hint = did_you_mean(name, tools) or ("" if self._environment.registered_tools else _NO_TOOLS)
                unknown = f'There is no tool "{name}".{hint}'
                output, is_error, problem = error_output("tool_not_found", unknown), True, None
            elif refusal:
                output, is_error, problem = error_output("invalid_input", refusal), True, None
            else:
                output, is_error, problem = run_tool(tool, payload)
            duration = round((time.perf_counter() - began) * 1000, 3)

            found = self._tracker.poll()
            flags = list(flags_of(found, is_error, tool))
            self.emit(ToolReturn, call_id, name, output, is_error, duration, found.changes, flags, problem)
            return ToolResult(copy(output), is_error)

    def grade(self, output: object = None, *, judge: bool = False) -> Grade:
        """Grade the current world, as if the agent had just answered. The episode can continue afterwards.

        If the simulated user has failed, the verdict is "error", and the grade's `error` says why.

        Args:
            output: The agent's answer: text or any JSON value.
            judge: Ask the environment's judge for the judgements that `check_judged` lacks, and store them. If that
                fails, the grade says why.

        Example:
            >>> episode = env.episode("TASK-002")
            >>> episode.grade("There are 3.").reward, episode.grade("There is 1.").reward
            (0.5, 1.0)
        """
        grade, end = self.verify(output, judge=judge), self.recording.end
        return replace(grade, problem=end.problem) if end and end.termination_reason == "user_error" else grade

    def verify(self, output: object = None, *, judge: bool = False) -> Grade:
        """Return the verifier's own grade, as a run stores it. A run tells of a failed user by how it ended."""
        with self._call_lock:
            self._record_late_changes()
            ending = None if self.recording.end else Ending(self.output_of(output), "completed")
            grade_now = partial(first_grade, self._environment, self.task, self.recording, ending)
            return grade_with_judge(grade_now, self._fetch) if judge and self._fetch else grade_now()

    def save(self, output: object = None, *, agent: str = "episode") -> Run:
        """End the episode, grade it, and store it as a run. A judged check asks the judge.

        Args:
            output: The agent's answer: text or any JSON value.
            agent: The agent name to list the run under.

        Example:
            >>> env.episode("TASK-002").save("1", agent="my-policy").verdict
            'pass'
        """
        with self._turn_lock:
            if not self.recording.end:
                self.end(self.output_of(output))
        config = Config(max_tool_calls=0, timeout_ms=0, agent_path=agent)
        try:
            with (
                lock_new_run(project_of(self._environment.path).runs) as folder,
                self.writing(folder, config) as writer,
            ):
                writer.finish(self.recording, self.verify(judge=True))
        except OSError as error:
            raise SiloError.from_os(error) from None
        return Run(folder)

    def output_of(self, returned: object) -> Json:
        return agent_output(returned, self._answer_schema)

    def refuse_answer(self, refused: RefusedAnswer) -> ToolResult:
        """Record a refused call of `submit_answer`, and return what the agent is told."""
        self.emit(AnswerRefused, refused.input, refused.message)
        return ToolResult(refusal_output(refused), True)

    def end(self, output: Json, reason: Reason = "completed", problem: Problem | None = None) -> None:
        with self._call_lock, self._emit_lock:
            self._record_late_changes()
            if problem is None and is_out_of_tries(reason, len(self.recording.refused_answers)):
                problem = Problem("invalid_output", refusals_note(self.recording))
            if output is not None or reason == "completed":
                self.emit(AgentOutput, output)
            self._add(self.recording.ending(reason, (time.perf_counter() - self._began) * 1000, problem))

    def report_step(
        self,
        text: str = "",
        *,
        model: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        latency_ms: float | None = None,
        stop_reason: str | None = None,
    ) -> None:
        """Record one turn of a model in the trace. Call it before making the calls that the turn asked for.

        Args:
            text: What the model said.
            model: The model's name.
            input_tokens: The tokens in the request.
            output_tokens: The tokens in the reply.
            latency_ms: How long the reply took, in milliseconds.
            stop_reason: Why the model stopped, in the provider's words.

        Example:
            >>> episode = env.episode("TASK-002")
            >>> episode.report_step("One ticket is that old.", model="my-model", output_tokens=6)
            >>> saved = episode.save("1")
            >>> silo.runs.list(task="TASK-002")[0].output_tokens
            6
        """
        self.report_step_as("agent", text, model, input_tokens, output_tokens, latency_ms, stop_reason)

    def report_step_as(
        self,
        actor: Actor,
        text: str,
        model: str | None,
        input_tokens: int | None,
        output_tokens: int | None,
        latency_ms: float | None,
        stop_reason: str | None,
    ) -> None:
        names = [None if name is None else _as_storable(name) for name in (model, stop_reason)]
        tokens = [None if number is None else int(number) for number in (input_tokens, output_tokens)]
        latency = None if latency_ms is None else round(float(latency_ms), 3)
        self.emit(ModelStep, _as_storable(text or ""), names[0], *tokens, latency, names[1], actor)

    def log(self, text: str) -> None:
        self.emit(Log, text)

    def emit(self, kind: Callable[..., Event], *fields: object) -> None:
        with self._emit_lock:
            if not self.recording.end:
                self._add(kind(*self.recording.stamp(), *fields))

    @contextmanager
    def writing(
        self, folder: Path, config: Config, parent: Parent | None = None, imported: Imported | None = None
    ) -> Iterator[RunWriter]:
        """Write what has happened so far to a run folder, and then each event as it happens."""
        info = RunInfo(
            run_id=folder.name,
            environment=self._environment.name,
            task_id=self.task.id,
            task=self.task,
            verifier_id=self._verifier.id,
            verifier_name=self._verifier.name,
            config=config,
            started_at=self.recording.events[0].at,
            fingerprints=with_task(self._environment.fingerprints, self.task, bool(self._environment.prepare_task)),
            parent=parent,
            imported=imported or ABSENT,
        )
        with RunWriter(folder, info) as writer:
            writer.begin(self.recording, self._environment.cache)
            with self.appending(writer):
                yield writer

    def continue_from(self, events: list[Event]) -> None:
        """Make this new episode take over from one that recorded these events in another process."""
        recorded = Recording(self._tracker.initial, events)
        # Making the calls again brings back what tools keep outside the world, such as a counter of ids.
        if sum(step.duration_ms for step in recorded.steps) < _REPEATED_MS:
            for step in recorded.steps:
                self.call_as(step.actor, step.tool, step.input)
        self._record_late_changes()
        if diff(held := self.recording.world(), world := recorded.world()):
            state = self._environment.rebuilder.edit(self.state, world, self._tracker.initial, held)
            if state is not self.state:
                self.state = self._tracker.state = state
                bound = self._environment.usable_tools(state)
                for tools in self._tools.values():
                    tools |= {name: bound[name] for name in tools if name in bound}
            self._tracker.poll()
        self.recording = recorded
        self._began -= time.time() - datetime.fromisoformat(events[0].at).timestamp()

    @contextmanager
    def appending(self, writer: RunWriter) -> Iterator[RunWriter]:
        """Write each event of the block as it happens."""
        self._writer = writer
        try:
            yield writer
        finally:
            self._writer = None

    @property
    def plain_snapshot(self) -> PlainSnapshot | None:
        """A copy of the world as of the last call, if it has held only plain JSON values so far."""
        return self._tracker.snapshot

    def locate_task(self, *key_path: str) -> tuple[str | None, int | None]:
        file, line = self._environment.tasks.locate(self.task.id, *key_path)
        return str(file) if file else None, line

    def _require_open(self) -> None:
        if self.recording.end:
            raise SiloError("episode_over", "This episode has ended. Start another.")

    def _record_late_changes(self) -> None:
        """Compare the world once more, with every row ever accessed, and record what the calls did not."""
        if self.recording.end:
            return
        found = self._tracker.poll(every_loaded_row=True)
        flags = list(flags_of(found, False, None))
        if found.changes:
            path = found.changes[0].path
            message = (
                f"{path or 'The world'} changed, but no call was seen to change it, so it may not happen in a replay. "
                "Write to the world only within a tool, and reach rows through the state."
            )
            flags.append(Flag("changed_outside_call", message, path))
        if flags:
            self.emit(LateChanges, found.changes, flags)

    def _add(self, event: Event) -> None:
        self.recording.add(event)
        if self._writer:
            self._writer.append(event)


def _preview(arguments: object, error: ValueError) -> str:
    """Return a shortened repr of rejected arguments, for the trace."""
    with suppress(Exception):  # Their repr may be the agent's own code.
        if not isinstance(error, LimitExceeded):
            return _as_storable(arguments)[:_PREVIEW_LENGTH]
    return _as_storable(reprlib.repr(arguments))


def _as_storable(thing: object) -> str:
    return storable(thing if isinstance(thing, str) else repr(thing))


def flags_of(found: PollResult, is_error: bool, tool: BoundTool | None) -> Iterator[Flag]:
    """Yield warnings about the changes that a call made."""
    for loss in found.losses:
        path = pointer(loss.key_path)
        yield Flag("state_not_serializable", f"{path or 'The world'} would not survive JSON: {loss.cause}.", path)
    if found.changes and is_error:
        message = "The call failed after changing the world, and nothing is rolled back. Check first, then write."
        yield Flag("changed_then_failed", message, found.changes[0].path)
    if found.changes and tool and tool.read_only:
        yield Flag("read_only_changed", f"{tool.name} is read_only, but changed the world.", found.changes[0].path)
