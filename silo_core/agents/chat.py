"""A conversation with a model, and what all message formats share. `model.py` sends it."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from silo_core.agents.quirks import Ending, Fault, fault_of, meaning
from silo_core.authoring.agents import ToolResult, ToolSpec
from silo_core.jsondata.chat_forms import without_thinking
from silo_core.jsondata.values import Json, compact
from silo_core.project.models import ModelAgent

# Long, because the run's timeout ends slow requests. Setting it also lifts Anthropic's cap on non-streaming replies.
REQUEST_SECONDS = 3600.0

SILENCE = "(no words)"  # Providers refuse a blank message.


class Request(NamedTuple):
    """A tool call requested by the model. Malformed or truncated arguments are kept as text, which no tool accepts."""

    id: str
    tool: str
    arguments: Json


class Reply(NamedTuple):
    text: str
    requests: list[Request]
    input_tokens: int | None
    output_tokens: int | None
    stop_reason: str | None
    is_paused: bool = False
    """The provider paused the turn, and expects another request to continue it."""


class RequestError(Exception):
    """A request that got no usable reply."""

    def __init__(self, fault: Fault | Ending, message: str) -> None:
        super().__init__(message)
        self.fault = fault


class Chat(ABC):
    """A conversation in one provider's message format."""

    def __init__(self, agent: ModelAgent, system: str, tools: Sequence[ToolSpec]) -> None:
        self._agent, self._tools = agent, tools
        self._system = system if system.strip() else None
        self._messages: list[Any] = []
        self._call_ids: set[str] = set()

    @staticmethod
    @abstractmethod
    def connect(base_url: str | None) -> Any:
        """Return the SDK's client, with its retries turned off."""

    @staticmethod
    @abstractmethod
    def send(client: Any, request: dict[str, Any]) -> Any:
        """Send a request, and return the SDK's raw response."""

    @abstractmethod
    def request(self) -> dict[str, Any]:
        """Return the SDK's arguments for the next request."""

    @abstractmethod
    def read(self, body: Any) -> Reply:
        """Add the reply in a 200's body to the conversation. If it holds none, raise and add nothing."""

    @abstractmethod
    def add_results(self, results: list[tuple[Request, ToolResult]]) -> None: ...

    @abstractmethod
    def _asking_for(self, request: Request, text: str) -> dict[str, Any]:
        """Return the message in which the model would say `text` and make this call."""

    def add_call(self, text: str, tool: str, arguments: Json, result: ToolResult) -> None:
        """Add a call that was made before this chat began, as if the model had made it after saying `text`."""
        sendable = arguments if isinstance(arguments, dict) else {}
        request = Request(self._unique_id(None), self._sendable_name(tool), sendable)
        self._add_assistant(self._asking_for(request, text if text.strip() else ""))
        self.add_results([(request, result)])

    def add_user(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text if text.strip() else SILENCE})

    def add_assistant(self, text: str) -> None:
        self._add_assistant({"content": text if text.strip() else SILENCE})

    def _add_assistant(self, message: dict[str, Any]) -> None:
        # A model can write half of a surrogate pair, which the SDKs cannot encode.
        encoded = json.dumps({**message, "role": "assistant"}, ensure_ascii=False).encode(errors="replace")
        self._messages.append(json.loads(encoded))

    def _unique_id(self, given: object) -> str:
        """Return a call's id, or a new one if it is missing, empty or already used. Results are matched by id."""
        fresh = (f"call{number:05}" for number in count(len(self._call_ids)))  # Mistral takes nine letters or digits.
        if not isinstance(given, str) or not given.strip() or given in self._call_ids:
            given = next(one for one in fresh if one not in self._call_ids)
        self._call_ids.add(given)
        return given

    def _sendable_name(self, name: str) -> str:
        """Return a called tool's name as it can be sent back. Servers reject some names that models make up."""
        if any(tool.name == name for tool in self._tools):
            return name
        return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"


def raise_reported(error: object) -> None:
    """Raise RequestError if `error`, the field of that name in a 200's body, is set."""
    if error:
        code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else None
        raise RequestError(fault_of(status, str(error)), f"reported an error: {error}")


def ending_of(stop_reason: str | None, is_empty: bool) -> Ending:
    """Return how a reply ended. Raise RequestError if it failed, or is empty for no known reason."""
    means = meaning("stop_reason", stop_reason or "") or ("outage" if is_empty else "finished")
    if means in ("finished", "paused", "cut_off", "withdrawn"):
        return means
    raise RequestError(means, f"did not finish the reply. Its stop reason was {compact(stop_reason)}.")


def text_of(content: Any) -> str:
    """Return what a message says, without the thinking. Its content is text, a list of blocks, or None."""
    if isinstance(content, list):
        blocks = [{"text": one} if isinstance(one, str) else one for one in content]
        said = [one for one in blocks if one.get("type", "text") in ("text", "output_text", "refusal")]
        content = "".join(one.get("text") or one.get("refusal") or "" for one in said if not one.get("thought"))
    return without_thinking(content or "")


def usable(requests: list[Request], ending: Ending) -> list[Request]:
    """Return a reply's calls, with those that its ending leaves unfinished made invalid."""
    whole = {"withdrawn": 0, "cut_off": len(requests) - 1}.get(ending, len(requests))
    return [one if index < whole else _cut_short(one) for index, one in enumerate(requests)]


def _cut_short(request: Request) -> Request:
    """Make an unfinished call's arguments invalid, so that it is rejected. They often arrive as valid JSON."""
    if not isinstance(request.arguments, dict | None):
        return request
    return request._replace(arguments=compact(request.arguments or {}).removesuffix("}"))
