"""The events in `trace.jsonl`, one per line."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias, get_args

import msgspec
from msgspec import UNSET, Struct, UnsetType

from silo_core.errors import Problem
from silo_core.jsondata.patch import Change
from silo_core.jsondata.values import Json, decode
from silo_core.project.models import ModelOptions
from silo_core.project.scripts import Actor, intern_actor
from silo_core.project.scripts import Reason as Reason
from silo_core.project.tasks import Task
from silo_core.scoring.grade import Check, Grade


def timestamp() -> str:
    second, millisecond = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_format_second(second)}.{millisecond:03}Z"


@lru_cache(maxsize=1)
def _format_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


class SweepTrial(Struct, frozen=True, rename="camel"):
    eval_id: str
    trial: int
    planned_task: str | UnsetType = UNSET
    """The task's id in the sweep's plan, if it has been renamed since. It keeps apart the trials of merged tasks."""


class Config(Struct, frozen=True, rename="camel"):
    max_tool_calls: int = 100
    timeout_ms: int = 120_000
    agent_path: str = ""
    model: ModelOptions | UnsetType = UNSET
    sweep: SweepTrial | UnsetType = UNSET
    user: str | UnsetType = UNSET
    user_model: ModelOptions | UnsetType = UNSET


class Flag(Struct, frozen=True):
    """A warning about a call that probably shows a bug in the tool, such as a write by a read-only tool."""

    code: str
    message: str
    path: str = ""


class _EventFields(Struct, tag_field="type", rename="camel", omit_defaults=True):
    seq: int
    at: str


class RunStart(_EventFields, tag="run_start"):
    run_id: str
    environment: str
    task: Task
    config: Config
    tools: list[str]
    policy: str = ""
    initial_changes: list[Change] = []
    """What turns `initial-state.json`, the base world, into the task's."""


class ToolCall(_EventFields, tag="tool_call"):
    call_id: int
    tool: str
    input: Json
    actor: Actor = "agent"

    def __post_init__(self) -> None:
        intern_actor(self)


class ToolReturn(_EventFields, tag="tool_result"):
    call_id: int
    tool: str
    output: Json
    is_error: bool
    duration_ms: float
    changes: list[Change] | None = None  # The TypeScript Silo recorded none.
    flags: list[Flag] = []
    problem: Problem | None = None


class LateChanges(_EventFields, tag="late_changes"):
    """Changes that no call was seen to make, found by the comparison before a grade or the end of the run."""

    changes: list[Change]
    flags: list[Flag]


class MessageEvent(_EventFields, tag="message"):
    role: str
    text: str


class UserLeft(_EventFields, tag="user_left"):
    """The user has left the conversation. Its last words, if any, are the message before this."""


class UnheardMessage(_EventFields, tag="unheard_message"):
    """What the agent said after the user had left."""

    text: str


class ModelStep(_EventFields, tag="model_step"):
    """One turn of a model. The calls that follow it are those that it asked for."""

    text: str = ""
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_ms: float | None = None
    stop_reason: str | None = None
    actor: Actor = "agent"

    def __post_init__(self) -> None:
        intern_actor(self)

    @property
    def role(self) -> str:
        return "assistant" if self.actor == "agent" else "user"


class ResultMismatch(_EventFields, tag="result_mismatch"):
    """The preceding call's result differs from the one recorded in the imported conversation."""

    call_id: int
    recorded: str


class Log(_EventFields, tag="log"):
    text: str


class AnswerRefused(_EventFields, tag="answer_refused"):
    """A call of `submit_answer` that was refused, with what the agent was told."""

    input: Json
    message: str


class AgentOutput(_EventFields, tag="agent_output"):
    output: Json


class RunEnd(_EventFields, tag="run_end"):
    termination_reason: str
    error: str | None
    tool_calls: int
    tool_errors: int
    duration_ms: float
    problem: Problem | None = None


class VerifierResult(_EventFields, tag="verifier_result"):
    verifier_id: str
    passed: bool
    reward: float
    checks: list[Check]
    problem: Problem | None = None
    printed: str = ""

    @classmethod
    def of(cls, stamp: tuple[int, str], verifier_id: str, grade: Grade) -> "VerifierResult":
        return cls(*stamp, verifier_id, grade.passed, grade.reward, grade.checks, grade.problem, grade.printed)


Event: TypeAlias = (
    RunStart
    | ToolCall
    | ToolReturn
    | LateChanges
    | MessageEvent
    | UserLeft
    | UnheardMessage
    | ModelStep
    | ResultMismatch
    | Log
    | AnswerRefused
    | AgentOutput
    | RunEnd
    | VerifierResult
)

decode_event: Callable[[bytes], Event] = msgspec.json.Decoder(Event).decode
_KNOWN_TYPES = [kind.__struct_config__.tag for kind in get_args(Event)]


def parse_event(line: bytes) -> Event | None:
    """Parse one line of a trace. Return None for an unknown event type, and raise ValueError for a damaged line."""
    try:
        return decode_event(line)
    except msgspec.ValidationError:
        value = decode(line)
        if isinstance(value, dict) and "type" in value and value["type"] not in _KNOWN_TYPES:
            return None
        raise
