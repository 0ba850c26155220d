"""Asking an environment's judge, and storing what it says. Only a host does this, never a worker."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from silo_core.agents.quirks import meaning
from silo_core.authoring.agents import ProviderError
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.values import storable
from silo_core.project.judgements import Claim, Judgement, Judgements, JudgeSettings
from silo_core.redaction import redact
from silo_core.settings import judge_seconds
from silo_core.text import one_line

if TYPE_CHECKING:
    from silo_core.agents.model import Model

_AT_ONCE = 8
_LONGEST_REASON = 1000
_POLL_SECONDS = 0.05
_OUTAGE = "judge_unreachable"

# One lock for each claim that is being asked, so that parallel runs with the same answer share one request.
_asking: WeakValueDictionary[tuple[Path, Claim], threading.Lock] = WeakValueDictionary()
_lock = threading.Lock()


class Judge:
    """An environment's judge. It connects when it is first asked."""

    def __init__(self, environment: Path, is_cancelled: Callable[[], bool] = lambda: False) -> None:
        self.stored = Judgements(environment)
        self._environment = environment
        self._is_cancelled = is_cancelled
        self._model: Model | None = None

    def fetch(self, claims: Sequence[Claim]) -> Problem | None:
        """Have the claims judged. Return why one of them was not, or None."""
        try:
            with closing(self.fetch_each(claims)) as outcomes:
                return next(iter([failure for failure in outcomes if failure]), None)
        except SiloError as error:
            return error.problem

    def fetch_each(self, claims: Sequence[Claim]) -> Generator[Problem | None, None, None]:
        """Ask about several claims at once. Yield None for each judgement once it is stored, or else the failure.

        It stops early when it is cancelled, or when the judge seems to be down.

        Raises:
            SiloError: There is no judge in the manifest, no API key or no SDK, or the file cannot be written.
        """
        settings, seconds = self.require_settings(), judge_seconds()
        model = self._connected(settings, seconds)
        waiting, outcomes = deque(claims), queue.SimpleQueue[Problem | Exception | None]()

        def work() -> None:
            for claim in _drained(waiting):
                try:
                    outcomes.put(self._judge(model, settings.model, claim))
                except Exception as error:
                    outcomes.put(error)

        try:
            for _ in claims[:_AT_ONCE]:
                threading.Thread(target=work, daemon=True).start()  # An executor's threads would hold up Ctrl+C.
            expected, outages, heard_at = len(claims), 0, time.monotonic()
            while expected and not self._is_cancelled():
                try:
                    outcome = outcomes.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    if time.monotonic() - heard_at < seconds:
                        continue
                    remedy = "If it needs longer, raise SILO_JUDGE_SECONDS."
                    yield Problem(_OUTAGE, f"The judge did not reply within {seconds:g} s. {remedy}")
                    return
                if isinstance(outcome, Exception):
                    raise outcome
                outages = outages + 1 if outcome and outcome.code == _OUTAGE else 0
                expected -= 1 + (len(list(_drained(waiting))) if outages >= _AT_ONCE else 0)
                yield outcome
                heard_at = time.monotonic()
        finally:
            waiting.clear()

    def require_settings(self) -> JudgeSettings:
        """Return the manifest's judge, or raise SiloError."""
        if isinstance(self.stored.judge, Problem):
            raise SiloError.of(self.stored.judge)
        return self.stored.judge

    def _connected(self, settings: JudgeSettings, seconds: float) -> "Model":
        from silo_core.agents.model import Model

        try:
            with _lock:
                self._model = self._model or Model(settings.agent, request_seconds=seconds)
        except SiloError:
            raise
        except Exception as error:  # The SDKs raise many types for a bad setting, and a run must still get its grade.
            message = f"The judge could not be set up: {redact(str(error))}. Check its base URL, and any proxy."
            raise SiloError(_OUTAGE, message) from None
        return self._model

    def _judge(self, model: "Model", name: str, claim: Claim) -> Problem | None:
        from silo_core.agents.judge_prompt import RULES, prompt_for, read_reply

        with _lock:
            asking = _asking.setdefault((self._environment, claim), threading.Lock())
        with asking:
            if self.stored.find(claim):
                return None
            chat = model.start_chat(RULES)
            chat.add_user(prompt_for(claim))
            try:
                reply = model.ask(chat)
            except ProviderError as error:
                return Problem(_OUTAGE, f"The judge could not be asked: {error}")
            except SiloError as error:
                return Problem("judge_unclear", f"The judge gave no reply. {error.message}")
            said = redact(storable(reply.text))
            is_whole = meaning("stop_reason", reply.stop_reason or "") not in ("cut_off", "withdrawn", "paused")
            if not (is_whole and (read := read_reply(said))):
                fault = "is no clear yes or no" if is_whole else "was cut short"
                message = f"The judge's reply {fault}: “{one_line(said, 200)}”. Try again, or name a stronger model."
                return Problem("judge_unclear", message)
            self.stored.add(Judgement(name, *claim, read[0], read[1][:_LONGEST_REASON]))
            return None


def _drained(waiting: deque[Claim]) -> Iterator[Claim]:
    """Take claims from a queue that other threads take from too, until it is empty."""
    while True:
        try:
            yield waiting.popleft()
        except IndexError:
            return
