"""What a verifier is told about a run, besides its first and last worlds."""

from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

from silo_core.authoring.answer_schema import compiled
from silo_core.errors import SiloError
from silo_core.jsondata.values import Json, copy
from silo_core.project.scripts import Actor
from silo_core.project.tasks import Task

if TYPE_CHECKING:
    from silo_core.store.recording import Step


graded_task: ContextVar[Task | None] = ContextVar("graded_task", default=None)
"""The task whose verifier is running, for checks that are not given the context."""


class _CallDetails:
    """The attributes of a Call that are not dataclass fields, so that a repeated call equals the first."""

    step: int
    actor: Actor
    _changes: Sequence[object]
    _recorded: "Step"


@dataclass(frozen=True, init=False, slots=True)
class Call(_CallDetails):
    """One tool call and its result, as a verifier sees it. Two calls are equal if their first four attributes are.

    Attributes:
        tool: The tool's name.
        input: Its arguments.
        output: What it returned, or the error's `code` and `message`.
        is_error: Whether it failed.
        step: Its number in the run, from 1.
        actor: Who made it: "agent" or "user".
        changes: Its patch. It is copied when it is first read.

    Example:
        >>> Call("list_tickets", {}, [], False, step=1).actor
        'agent'
    """

    tool: str
    input: Any
    output: Any
    is_error: bool

    def __init__(
        self,
        tool: str,
        input: Any,
        output: Any,
        is_error: bool,
        *,
        step: int = 0,
        actor: Actor = "agent",
        changes: Sequence[object] = (),
    ) -> None:
        assign = partial(object.__setattr__, self)  # The class is frozen.
        assign("tool", tool)
        assign("input", input)
        assign("output", output)
        assign("is_error", is_error)
        assign("step", step)
        assign("actor", actor)
        assign("_changes", changes)

    if not TYPE_CHECKING:  # A type checker would take it to allow any attribute.

        def __getattr__(self, name: str) -> Any:
            """Copy a recorded call's input or output when it is first read. Most verifiers read few of them."""
            if name not in ("input", "output"):
                raise AttributeError(f"'Call' object has no attribute {name!r}", name=name, obj=self)
            object.__setattr__(self, name, value := copy(getattr(self._recorded, name)))
            return value

    def __reduce__(self) -> tuple[object, ...]:
        # By default, a copy would have only the dataclass fields.
        remake = partial(Call, step=self.step, actor=self.actor, changes=self._changes)
        return remake, (self.tool, self.input, self.output, self.is_error)

    @cached_property
    def changes(self) -> list[dict[str, Any]]:
        """What the call changed, as JSON Patch operations: `op`, `path`, `value`, and the old value as `before`."""
        operations: list[dict[str, Any]] = copy(self._changes)
        return operations


def recorded_call(step: "Step") -> Call:
    """Return a step as a Call, whose payloads are not copied yet."""
    call = object.__new__(Call)
    object.__setattr__(call, "tool", step.tool)
    object.__setattr__(call, "is_error", step.is_error)
    vars(call).update(step=step.number, actor=step.actor, _changes=step.changes, _recorded=step)
    return call


@dataclass(frozen=True, slots=True)
class Message:
    """One message of the conversation, as a verifier sees it.

    Attributes:
        role: Who it is from, such as "user" or "assistant".
        text: What it says.

    Example:
        >>> Message("assistant", "It is assigned.").role
        'assistant'
    """

    role: str
    text: str


class _GradedRun(Protocol):
    """The run behind a context. `episode/reference.py` implements it."""

    worlds: tuple[Any, Any]

    def world_after(self, calls: Iterable[Mapping[str, Any] | Call], allow_errors: bool) -> Any: ...

    def require_agent_tools(self, names: Sequence[str]) -> None: ...

    def world_at(self, step: int) -> Json: ...


@dataclass(frozen=True, kw_only=True)
class VerifierContext:
    """A verifier's optional third argument: the task, and what the agent did and said.

    When an earlier step is graded, it holds only what had happened by that step. To make one in a test, give either
    `timeline`, or `calls` and `messages`. The rest is derived, with messages put before calls.

    Attributes:
        task: The task being graded.
        agent_output: The agent's answer: text as it is, other output as compact JSON, and "" if there is none yet.
        answer: The answer as a JSON value, if the task has an `answerSchema` and the answer fits it. Otherwise None.
        calls: The agent's tool calls, in order.
        messages: The recorded messages, in order.
        timeline: Every `Call` and `Message`, in the order they happened.
        termination_reason: Why the run ended, such as "completed". None before the last step.
        _run: What `world_after` runs on. Only Silo sets it.
        bookkeeping: The paths that `audit.json` lists as logs and counters, for `outside=` and `ignore=`.

    Example:
        >>> context = VerifierContext(task=env.tasks.get("TASK-002"), agent_output="1 is over 30 days old.")
        >>> check_number("The count", context.agent_output, 1, ignore=[context.task.params["days"]]).passed
        True
    """

    task: Task
    agent_output: str = ""
    answer: Any = None
    calls: list[Call] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    termination_reason: str | None = None
    timeline: list[Call | Message] = field(default_factory=list)
    bookkeeping: Sequence[str] = field(default=(), repr=False)
    _run: _GradedRun | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self._run is None and self.answer is None and self.agent_output:
            schema = getattr(self.task, "answer_schema", None)  # A test may give a stand-in for the task.
            object.__setattr__(self, "answer", None if schema is None else compiled(schema).read(self.agent_output))
        if not self.timeline:
            object.__setattr__(self, "timeline", [*self.messages, *self.calls])
        elif not (self.calls or self.messages):
            calls = [one for one in self.timeline if isinstance(one, Call) and one.actor == "agent"]
            object.__setattr__(self, "calls", calls)
            object.__setattr__(self, "messages", [one for one in self.timeline if isinstance(one, Message)])

    def world_after(self, calls: Iterable[Mapping[str, Any] | Call], allow_errors: bool = False) -> Any:
        """Return the State that some calls leave, from this run's recorded step 0, through today's tools.

        Every tool may be called, whatever the task's `allowedTools`. The calls run once for each starting world, and
        each verifier gets a copy of its own.

        Args:
            calls: Each is `{"tool": name, "input": {...}}`, with an optional `"actor"`, or a `Call`.
            allow_errors: Go on after a call that is refused or crashes. Otherwise it makes the verdict "error", even
                if the verifier catches the exception.

        Example:
            >>> @verifier(id="VER-003")
            ... def as_expected(final, initial, context):
            ...     expected = context.world_after(context.task.params["calls"])
            ...     return [check_world("The world is as expected", final, expected, initial=initial)]
        """
        if self._run is None:
            message = "This context was made by hand, so it has no world or tools. Use env.episode(...).grade()."
            raise SiloError("context_without_run", message)
        return self._run.world_after(calls, allow_errors)


def worlds_of(context: VerifierContext) -> tuple[Any, ...]:
    """Return the final and initial States of a context's run, or nothing if the context was made by hand."""
    return context._run.worlds if context._run else ()


def world_at(context: VerifierContext, step: int) -> Json:
    """Return the JSON of the world after a step, or None if the context was made by hand. It must not be modified."""
    return context._run.world_at(step) if context._run else None


def require_agent_tools(context: VerifierContext, names: Sequence[str]) -> None:
    """Raise ValueError for a name that is no tool of the agent's. A context that was made by hand accepts any."""
    if context._run:
        context._run.require_agent_tools(names)
