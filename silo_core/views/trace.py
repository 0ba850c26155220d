"""A run in reading order: its calls, and what was said and printed between them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from silo_core.runner.wording import NonCallEvent, describe_event, unusual_ending
from silo_core.store.events import (
    AnswerRefused,
    Log,
    MessageEvent,
    ModelStep,
    RunStart,
    ToolReturn,
    UnheardMessage,
    UserLeft,
)
from silo_core.store.recording import Recording, Step


class Remark(NamedTuple):
    """Anything in a trace that is not a call.

    An "aside" is what a model wrote without saying it to the other side. If the same words are then delivered, the
    aside becomes "repeated", and is not to be shown.
    """

    kind: Literal["message", "aside", "repeated", "unheard", "left", "print", "mismatch", "refused"]
    step: int
    """The number of calls before it."""
    speaker: str
    text: str
    model: ModelStep | None = None
    """The model's turn that wrote it."""

    @property
    def facts(self) -> str:
        """The model's tokens and latency, or "" if no model wrote it."""
        return describe_event(self.model)[0] if self.model else ""

    @property
    def warning(self) -> str:
        return unusual_ending(self.model) if self.model else ""


Entry: TypeAlias = Step | Remark


def step_of(entry: Entry) -> int:
    return entry.number if isinstance(entry, Step) else entry.step


class Trace:
    """Reads each event of a recording once, as the recording grows."""

    def __init__(self, recording: Recording) -> None:
        self.entries: list[Entry] = []
        self.index_of_step = [-1]
        self.revised: list[int] = []
        """The indexes of the entries that were replaced after being added, in the order of their replacement."""
        self.is_conversation = False
        self.last_agent_text: str | None = None
        self._recording = recording
        self._events_read = 0
        self._asides: dict[str, tuple[int, Remark]] = {}

    def catch_up(self, last: int) -> "Trace":
        """Read the new events, but no call after step `last`."""
        events = self._recording.events
        while self._events_read < len(events):
            event, step = events[self._events_read], len(self.index_of_step) - 1
            if isinstance(event, ToolReturn):
                if step >= last:
                    break
                self.index_of_step.append(len(self.entries))
                self.entries.append(self._recording.steps[step])
            elif isinstance(event, RunStart):
                self.is_conversation = self._recording.has_user
                if opening := self._recording.opening:
                    self.entries.append(Remark("message", 0, "user", opening.text))
            elif isinstance(event, NonCallEvent):
                self._add(self._remark(event, step))
            self._events_read += 1
        return self

    def remarks_after(self, step: int) -> Iterator[Remark]:
        """Yield what is to be shown between this call and the next."""
        for index in range(self.index_of_step[step] + 1, len(self.entries)):
            if isinstance(entry := self.entries[index], Step):
                return
            if entry.kind != "repeated":
                yield entry

    def _remark(self, event: NonCallEvent, step: int) -> Remark:
        match event:
            case MessageEvent():
                return Remark("message", step, "agent" if event.role == "assistant" else event.role, event.text)
            case ModelStep(actor=actor, text=text):
                return Remark("message" if self._recording.is_message(event) else "aside", step, actor, text, event)
            case UnheardMessage():
                return Remark("unheard", step, "agent", event.text)
            case AnswerRefused():
                return Remark("refused", step, *describe_event(event))
            case UserLeft():
                return Remark("left", step, *describe_event(event))
        return Remark("print" if isinstance(event, Log) else "mismatch", step, *describe_event(event))

    def _add(self, remark: Remark) -> None:
        if remark.kind == "aside" and remark.text.strip():
            self._asides[remark.speaker] = len(self.entries), remark
        elif remark.kind in ("message", "unheard"):
            index, aside = self._asides.pop(remark.speaker, (0, None))
            # A leaving model may add a line of last words to what it wrote.
            if aside and f"{remark.text.strip()}\n".startswith(f"{aside.text.strip()}\n"):
                self.entries[index] = aside._replace(kind="repeated")
                self.revised.append(index)
                remark = remark._replace(model=aside.model)
            self.is_conversation |= remark.speaker == "user"
            if remark.speaker == "agent":
                self.last_agent_text = remark.text
        self.entries.append(remark)
