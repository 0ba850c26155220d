"""The person at the workbench, as the user of a run in progress."""

import queue
import threading
from contextlib import suppress
from functools import partial

from silo_core.errors import SiloError
from silo_core.live.background import Inbox, Topic
from silo_core.project.scripts import ScriptedCall
from silo_core.project.tasks import Task
from silo_core.workers.jobs import UserPrompt, UserReply
from silo_core.workers.worker import Cancelled


class ManualUser:
    """Passes a worker's prompts to the session's thread, and the person's moves back."""

    def __init__(self, task: Task, inbox: Inbox, stop: threading.Event) -> None:
        self.task = task
        self.run_id = ""
        self.prompt: UserPrompt | None = None
        """Set while the run waits for a move."""
        self.is_seen = False
        """Whether the prompt has been shown."""
        self._inbox, self._stop = inbox, stop
        self._moves: queue.SimpleQueue[ScriptedCall | UserReply] = queue.SimpleQueue()

    def ask(self, prompt: UserPrompt) -> ScriptedCall | UserReply:
        """Wait, in the run's thread, for the next move. Raise Cancelled if the run is stopped first."""
        self._inbox.post(Topic.TRACE, partial(self._take, prompt))
        while not self._stop.is_set():
            with suppress(queue.Empty):
                return self._moves.get(timeout=0.05)
        raise Cancelled

    def make(self, move: ScriptedCall | UserReply) -> None:
        if self.prompt is None:
            raise SiloError("not_your_turn", "The run is not waiting for the user.")
        self.prompt = None
        self._moves.put(move)
        self._inbox.post(Topic.TRACE)

    def _take(self, prompt: UserPrompt) -> None:
        self.prompt, self.is_seen = prompt, False
