"""The results of tau-bench and tau2-bench."""

import re
from typing import Literal

from msgspec import Struct

from silo_core.jsondata.values import Json, as_text, lookup
from silo_core.project.scripts import Reason, ScriptedCall, UserLeaves
from silo_core.store.formats import Imported
from silo_core.transcripts.messages import MessageReader, Unreadable
from silo_core.transcripts.records import Record
from silo_core.transcripts.transcript import Transcript, TranscriptBuilder, verdict_of

_LEAVING = re.compile(r"\s*###(STOP|TRANSFER|OUT-OF-SCOPE)###")
_REASONS: dict[str, Reason] = {
    "user_stop": "completed",
    "agent_stop": "completed",
    "max_steps": "max_turns",
    "timeout": "timeout",
    "too_many_errors": "agent_error",
    "agent_error": "agent_error",
    "context_window_exceeded": "agent_error",
    "user_error": "user_error",
    "infrastructure_error": "provider_error",
    "unexpected_error": "provider_error",
}


class _Result(Struct):
    traj: list[dict[str, Json]]
    task_id: int | str | None = None
    reward: float | None = None
    trial: int | None = None
    info: dict[str, Json] = {}


class _Call(Struct):
    name: str
    arguments: dict[str, Json]
    id: str = ""


class _Message(Struct):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[_Call] | None = None
    id: str = ""
    tool_messages: "list[_Message] | None" = None


class _RewardInfo(Struct):
    reward: float | None = None


class _Simulation(Struct):
    task_id: int | str
    termination_reason: str = "user_stop"
    messages: list[_Message] | None = None
    ticks: Json = None
    reward_info: _RewardInfo | None = None
    trial: int | None = None


def read_tau_bench(record: Record) -> Transcript:
    result, builder = record.parse(_Result, "a tau-bench result"), TranscriptBuilder(record, may_call_in_text=False)
    builder.read_each(result.traj, _read_tau_bench_message, "traj")
    # It has no word for an ending, so tau2's are used. It fills in `reward_info` only if the episode came to its end.
    if "error" in result.info:
        ending = "unexpected_error"
    elif UserLeaves() in builder.timeline:
        ending = "user_stop"
    else:
        ending = "max_steps" if lookup(result.info, ["reward_info"]) is None else "agent_stop"
    imported = Imported(verdict_of(result.reward), result.reward, result.trial, ending)
    return builder.finish(_REASONS[ending], source_id=result.task_id, imported=imported)


def read_tau2(record: Record) -> Transcript:
    run, builder = record.parse(_Simulation, "a tau2 simulation"), TranscriptBuilder(record, may_call_in_text=False)
    if run.ticks and not run.messages:
        raise record.error('It is a tau2 voice simulation. Write its get_messages() into "messages".', "ticks")
    if run.termination_reason not in _REASONS:
        message = f'Its termination_reason, "{run.termination_reason}", is unknown. Use one of {", ".join(_REASONS)}.'
        raise record.error(message, "termination_reason")
    builder.read_each(run.messages or [], _read_tau2_message, "messages")
    reward = run.reward_info.reward if run.reward_info else None
    imported = Imported(verdict_of(reward), reward, run.trial, run.termination_reason)
    model = lookup(record.header, ["info", "agent_info", "llm"])
    return builder.finish(_REASONS[run.termination_reason], source_id=run.task_id, imported=imported, model=model)


def _read_tau_bench_message(reader: MessageReader, message: dict[str, Json]) -> None:
    role, content = message.get("role"), message.get("content")
    if role == "user" and isinstance(content, str):
        _add_user_text(reader, content)
    elif role == "assistant" and not message.get("tool_calls") and re.search(r"Action:\s*\{", as_text(content)):
        raise Unreadable("is from tau-bench's act or react agent, whose calls are text. Use its tool-calling agent.")
    else:
        reader.read(message)


def _read_tau2_message(reader: MessageReader, message: _Message) -> None:
    text, calls = message.content or "", message.tool_calls or []
    if message.role == "tool":
        for one in message.tool_messages or [message]:
            reader.add_result(one.id, one.content)
    elif message.role == "assistant":
        # The greeting is tau2's own, and in Silo the user speaks first.
        is_greeting = not (reader.timeline or calls)
        reader.is_heard = not is_greeting
        reader.add_reply(_LEAVING.sub("", text), [(one.id, ScriptedCall(one.name, one.arguments)) for one in calls])
        if is_greeting:
            reader.answer = None
    elif message.role == "system":
        reader.add_text("system", text)
    elif calls:  # The agent is not given the text that comes with them.
        reader.add_calls([(one.id, ScriptedCall(one.name, one.arguments, "user")) for one in calls])
    else:
        _add_user_text(reader, text)


def _add_user_text(reader: MessageReader, text: str) -> None:
    reader.add_text("user", _LEAVING.sub("", text))
    if _LEAVING.search(text):
        reader.timeline.append(UserLeaves())
