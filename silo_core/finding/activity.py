"""What happened in each run, for `called:`, `refused:`, `changed:` and `said:`. A trace is read once, and cached."""

import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile

from silo_core.errors import SiloError
from silo_core.jsondata.values import Json, as_text, children, pointer, storable
from silo_core.project.layout import Project
from silo_core.project.renames import renames_stamp
from silo_core.reading.typography import plain_characters
from silo_core.store import formats
from silo_core.store.cache import WRITE_BATCH_SIZE, Cache, Row
from silo_core.store.current_grade import file_stamp
from silo_core.store.events import MessageEvent, ModelStep, UnheardMessage
from silo_core.store.index import RunSummary
from silo_core.store.recording import Recording
from silo_core.store.run import Run
from silo_core.workers.worker import Cancelled

KEYS = ("called", "refused", "changed", "said")
_PATHS_PER_CHANGE = 500
_BYTES_IN_MEMORY = 24_000_000


class ActivityIndex:
    """One text for each run, which the words of one key search. Any thread may use it.

    Texts stay in memory up to a limit. The rest are read from the cache for each search.
    """

    def __init__(self, project: Project, key: str) -> None:
        self._project, self._key = project, key
        self._cache = _cache_of(project, key)
        self._lock = threading.Lock()
        self._indexed: dict[str, RunSummary] = {}
        self._texts: dict[str, bytes] = {}
        self._distinct: dict[bytes, bytes] = {}
        self._size = 0

    def matching(self, value: str, runs: Sequence[RunSummary], cancel: threading.Event) -> set[str]:
        """Return the ids of the runs that match `key:value`."""
        test = _test(self._key, value)
        with self._lock:
            unread = self._unread(runs, cancel)
            found = {text for text in self._distinct if test(text)}
            ids = {run_id for run_id, text in self._texts.items() if text in found and run_id not in unread}
            return ids | {run_id for run_id, text in self._read(unread, cancel) if test(text)}

    def lines(self, runs: Sequence[RunSummary], cancel: threading.Event) -> set[str]:
        """Return the tools or paths that occur in the runs, as far as they fit in memory."""
        with self._lock:
            unread = {
                run_id: run for run_id, run in self._unread(runs, cancel).items() if self._indexed.get(run_id) != run
            }
            for _ in self._read(unread, cancel):
                pass
            return {line.decode() for line in {line for text in self._distinct for line in text.split(b"\n")} if line}

    def _unread(self, runs: Sequence[RunSummary], cancel: threading.Event) -> dict[str, RunSummary]:
        if cancel.is_set():  # It may have waited long for the lock.
            raise Cancelled
        indexed, texts = self._indexed, self._texts
        return {run.run_id: run for run in runs if indexed.get(run.run_id) is not run or run.run_id not in texts}

    def _read(self, runs: dict[str, RunSummary], cancel: threading.Event) -> Iterator[tuple[str, bytes]]:
        """Yield the runs' texts, from the cache or else from their traces. If cancelled, keep what has been read."""
        renames = renames_stamp(self._project)  # A run is read under today's names.
        ended = {run_id: run for run_id, run in runs.items() if run.status != "running"}
        for run_id, stamp, text in self._cache.rows() if ended else ():
            if cancel.is_set():
                raise Cancelled
            if (run := ended.get(run_id)) and (
                self._indexed.get(run_id) is run or stamp == self._stamp(run_id, renames)
            ):
                del runs[run_id]
                yield run.run_id, self._remember(run, text)
        waiting = iter(runs.values())
        while batch := list(islice(waiting, WRITE_BATCH_SIZE)):
            fresh: dict[str, list[Row]] = {key: [] for key in KEYS}
            for run in takewhile(lambda _: not cancel.is_set(), batch):
                stamp, texts = self._stamp(run.run_id, renames), _texts_of(self._project, run.run_id)
                if stamp and run.fingerprints and run.status != "running":
                    for key, text in texts.items():
                        fresh[key].append((run.run_id, stamp, text))
                yield run.run_id, self._remember(run, texts.get(self._key, b""))
            for key, rows in fresh.items():
                if rows:
                    _cache_of(self._project, key).write(rows)
            if cancel.is_set():
                raise Cancelled

    def _remember(self, run: RunSummary, text: bytes) -> bytes:
        self._texts.pop(run.run_id, None)
        if run.status != "running":
            self._indexed[run.run_id] = run
            if text not in self._distinct and self._size + len(text) < _BYTES_IN_MEMORY:
                self._distinct[text] = text
                self._size += len(text)
            if text in self._distinct:
                self._texts[run.run_id] = self._distinct[text]
        return text

    def _stamp(self, run_id: str, renames: str) -> str:
        trace = file_stamp(f"{self._project.runs}/{run_id}/{formats.TRACE}")
        return trace and f"{trace} {renames}"


def forget_activity(project: Project, run_ids: Sequence[str]) -> None:
    """Drop what is cached of deleted runs, which includes what was said in them."""
    for key in KEYS:
        _cache_of(project, key).write(gone=run_ids)


def _cache_of(project: Project, key: str) -> Cache:
    return Cache(project, f"{key}-2")


def _test(key: str, value: str) -> Callable[[bytes], object]:
    value = folded(value) if key == "said" else _one_line(value)
    if key == "changed":
        keys = [rb"[^/\n]*" if part == "*" else re.escape(_bytes(part)) for part in value.strip("/").split("/")]
        return re.compile(b"\n/" + (b"/".join(keys) + rb"[/\n]" if value.strip("/") else b"")).search
    needle = _bytes(value if key == "said" else f"\n{value}\n")
    return lambda text: needle in text


def _texts_of(project: Project, run_id: str) -> dict[str, bytes]:
    """Return each key's text for a run: its tools, paths or messages, each between two newlines."""
    try:
        recording = Run(project.runs / run_id).recording
    except SiloError:
        return {}
    steps = recording.steps
    changes = (change for step in steps for change in step.changes)
    lines = {
        "called": {step.tool for step in steps} | ({recording.pending.tool} if recording.pending else set()),
        "refused": {step.tool for step in steps if step.is_error},
        "changed": {
            path
            for change in changes
            for value in (change.before, change.value)
            for path in islice(_leaves(change.path, value), _PATHS_PER_CHANGE)
        },
        "said": set(map(folded, _agent_words(recording))),
    }
    return {key: _bytes("\n".join(["", *sorted(map(_one_line, lines[key])), ""])) for key in KEYS}


def _leaves(path: str, value: Json) -> Iterator[str]:
    """Yield the path of each scalar in a value, so that a new row counts as a change of each of its fields.

    The outer ones come first, so that a long list within a row does not crowd out the row's other fields.
    """
    waiting = deque([(path, value)])
    while waiting:
        path, value = waiting.popleft()
        if not (value and isinstance(value, dict | list)):
            yield path
        waiting += ((path + pointer([key]), part) for key, part in children(value))


def _agent_words(recording: Recording) -> Iterator[str]:
    yield as_text(recording.output)
    for event in recording.events:
        if isinstance(event, UnheardMessage) or (
            isinstance(event, MessageEvent | ModelStep) and event.role == "assistant"
        ):
            yield event.text


def folded(text: str) -> str:
    """Return text without differences of case, spacing or typography."""
    return " ".join(plain_characters(text).casefold().split())


def _one_line(name: str) -> str:
    """Escape newlines, so that a tool's name or a key that holds one does not read as two names."""
    return name.replace("\n", "\\n")


def _bytes(text: str) -> bytes:
    return storable(text).encode()
