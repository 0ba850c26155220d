"""Asking a model for its next reply: sending the request, retrying, and saying who is to blame if it fails."""

import math
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib import import_module
from typing import Any

from silo_core.agents.chat import REQUEST_SECONDS, Chat, Reply, RequestError, raise_reported
from silo_core.agents.quirks import fault_of
from silo_core.authoring.agents import ProviderError, ToolSpec
from silo_core.errors import SiloError
from silo_core.project.models import ModelAgent, require_access
from silo_core.redaction import redact, with_key_of

_ADVICE = {401: "Check the API key.", 403: "Check the API key.", 404: "Check the model's name and the base URL."}
_LONGEST_WAIT_SECONDS = 120


class Model:
    """A model behind an API. All of its chats share one client, and its connections."""

    def __init__(self, agent: ModelAgent, request_seconds: float | None = None) -> None:
        require_access(agent.provider)
        self._agent = agent
        self._sdk = import_module(agent.provider)
        self._chat_type: type[Chat] = import_module(f"silo_core.agents.{agent.provider}_chat").CHAT
        self._client = self._chat_type.connect(
            agent.options.base_url and with_key_of(agent.provider, agent.options.base_url)
        )
        if request_seconds is not None:
            self._client = self._client.with_options(timeout=request_seconds)
        self._wants_new_limit_name = False

    def start_chat(self, system: str, tools: Sequence[ToolSpec] = ()) -> Chat:
        return self._chat_type(self._agent, system, tools)

    def ask(self, chat: Chat, seconds_left: float = math.inf) -> Reply:
        """Return the model's next reply, which is added to the chat.

        Retries end within `seconds_left`, so that an outage is reported as one and not as the agent's timeout.

        Raises:
            SiloError: The model is to blame. The code is `context_exceeded` or `model_output_rejected`.
            ProviderError: The service, the account or the options are.
        """
        try:
            return self._ask_with_retries(chat, time.monotonic() + seconds_left)
        except RequestError as error:
            cause = f"{self._agent.provider} {error}"
            if error.fault == "overflow":
                raise SiloError("context_exceeded", _shown(f"The conversation outgrew the model: {cause}")) from None
            if error.fault == "bad_output":
                raise SiloError("model_output_rejected", _shown(f"The model's output was rejected: {cause}")) from None
            raise ProviderError(_shown(cause)) from None

    def _ask_with_retries(self, chat: Chat, deadline: float) -> Reply:
        """Retry here and not in the SDK, which knows neither the deadline nor an outage inside a 200."""
        client, retries = self._client, 0
        while True:
            response = None
            try:
                response = self._send(client, chat)
                return self._read(chat, response)
            except RequestError as error:
                if self._adapt(error):
                    continue
                is_transient = error.fault == "outage" or (response is not None and response.status_code >= 500)
                if not is_transient or retries >= self._agent.options.max_retries:
                    raise
                delay = _retry_delay({} if response is None else response.headers, retries)
                if (seconds := deadline - time.monotonic() - delay) <= 0:
                    raise RequestError(error.fault, f"{error} The run's timeout left no time to retry.") from None
            time.sleep(delay)
            retries += 1
            if seconds < REQUEST_SECONDS:
                client = self._client.with_options(timeout=seconds)

    def _send(self, client: Any, chat: Chat) -> Any:
        """Return the HTTP response, whatever its status."""
        request = chat.request()
        if self._wants_new_limit_name and "max_tokens" in request:
            request["max_completion_tokens"] = request.pop("max_tokens")
        try:
            return chat.send(client, request).http_response
        except self._sdk.APIStatusError as error:
            return error.response
        except self._sdk.APIError as error:
            raise RequestError("outage", f"could not be reached: {error} Check the base URL.") from None
        except (TypeError, ValueError) as error:
            raise RequestError("setup", f"could not be asked: {error}. Check the API key and the options.") from None

    def _read(self, chat: Chat, response: Any) -> Reply:
        if not response.is_success:
            status, said = response.status_code, response.text
            with suppress(ValueError):
                said = str(response.json())  # Without JSON's escapes, which would hide words from the table.
            message = f"answered {status}: {_shown(said, 1000)} {_ADVICE.get(status, '')}"
            raise RequestError(fault_of(status, said), message.strip())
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
    for name, to_seconds in (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
    ):
        with suppress(ValueError):
            if (asked := to_seconds(headers.get(name, ""))) > 0:
                return min(asked, _LONGEST_WAIT_SECONDS)
    return 0.5 * 2.0 ** min(retries_so_far, 4) * random.SystemRandom().uniform(0.75, 1)
