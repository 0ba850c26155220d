"""Asking a model for its next reply: sending the request, retrying, and saying who is to blame if it fails."""

import random
import time
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from silo_core.agents.chat import Chat, Reply, RequestError, raise_reported
from silo_core.agents.quirks import fault_of
from silo_core.authoring.agents import ProviderError, ToolSpec
from silo_core.errors import SiloError
from silo_core.project.models import ModelAgent, require_access
from silo_core.redaction import redact

_ADVICE = {401: "Check the API key.", 403: "Check the API key.", 404: "Check the model's name and the base URL."}


class Model:
    """A model behind an API. All of its chats share one client, and its connections."""

    def __init__(self, agent: ModelAgent, request_seconds: float | None = None) -> None:
        require_access(agent.provider)
        self._agent = agent
        self._sdk = import_module(agent.provider)
        self._chat_type: type[Chat] = import_module(f"silo_core.agents.{agent.provider}_chat").CHAT
        self._client = self._chat_type.connect(agent.options)
        if request_seconds is not None:
            self._client = self._client.with_options(timeout=request_seconds)
        self._wants_new_limit_name = False

    def start_chat(self, system: str, tools: Sequence[ToolSpec] = ()) -> Chat:
        return self._chat_type(self._agent, system, tools)

    def ask(self, chat: Chat) -> Reply:
        """Return the model's next reply, which is added to the chat.

        Raises:
            SiloError: The model is to blame. The code is `context_exceeded` or `model_output_rejected`.
            ProviderError: The service, the account or the options are.
        """
        try:
            return self._ask_with_retries(chat)
        except RequestError as error:
            cause = f"{self._agent.provider} {error}"
            if error.fault == "overflow":
                raise SiloError("context_exceeded", _shown(f"The conversation outgrew the model: {cause}")) from None
            if error.fault == "bad_output":
                raise SiloError("model_output_rejected", _shown(f"The model's output was rejected: {cause}")) from None
            raise ProviderError(_shown(cause)) from None

    def _ask_with_retries(self, chat: Chat) -> Reply:
        """The SDK retries 408, 409, 429, 5xx and lost connections. This retries a failed 200, from the same budget."""
        budget, used = self._agent.options.max_retries, 0
        while True:
            response = self._send(chat, budget - used)
            used += response.retries_taken
            try:
                return self._read(chat, response.http_response)
            except RequestError as error:
                if self._adapt(error):
                    continue
                if error.fault != "outage" or used >= budget:
                    raise
            time.sleep(_retry_delay(response.headers, used))
            used += 1

    def _send(self, chat: Chat, retries: int) -> Any:
        request = chat.request()
        if self._wants_new_limit_name and "max_tokens" in request:
            request["max_completion_tokens"] = request.pop("max_tokens")
        is_first = retries == self._client.max_retries
        try:
            return chat.send(self._client if is_first else self._client.with_options(max_retries=retries), request)
        except self._sdk.APIStatusError as error:
            status = error.status_code
            message = f"answered {status}: {_shown(str(error.message), 1000)} {_ADVICE.get(status, '')}"
            failure = RequestError(fault_of(status, f"{error.message} {error.body}"), message)
        except self._sdk.APIError as error:
            failure = RequestError("outage", f"could not be reached: {error} Check the base URL.")
        except (TypeError, ValueError) as error:
            failure = RequestError("setup", f"could not be asked: {error}. Check the API key and the options.")
        if self._adapt(failure):
            return self._send(chat, retries)
        raise failure

    def _read(self, chat: Chat, response: Any) -> Reply:
        try:
            body = response.json()
            raise_reported(body.get("error") or (body if body.get("object") == "error" else None))
            return chat.read(body)
        except (AttributeError, LookupError, TypeError, ValueError):
            message = f"sent a reply that is not in the form of its API. Check the base URL. It was: {response.text}"
            raise RequestError("outage", message) from None

    def _adapt(self, error: RequestError) -> bool:
        """Change later requests as the error asks. Return whether anything changed."""
        if error.fault != "old_limit_name" or self._agent.provider != "openai" or self._wants_new_limit_name:
            return False
        self._wants_new_limit_name = True
        return True


def _shown(text: str, limit: int = 1200) -> str:
    """Return a server's words as they can be stored: short, valid Unicode, and with no API key."""
    return redact(text, min_length=4)[:limit].strip().encode(errors="replace").decode()


def _retry_delay(headers: Mapping[str, str], retries_so_far: int) -> float:
    """Return the seconds to wait, as the SDKs do: what the server asks for, or else a backoff with jitter."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if (asked := headers.get(name, "")).isdecimal():
            return min(int(asked) / per_second, 60)
    return 0.5 * 2.0 ** min(retries_so_far, 4) * random.SystemRandom().uniform(0.75, 1)
