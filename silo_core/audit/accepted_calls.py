"""Find calls that the tools accept, and which tools only read. Probes add them to a reference."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from random import Random
from threading import Lock

from silo_core.exploring.generating import CallGenerator
from silo_core.exploring.rows import RowIndex, RowKey, fields_of
from silo_core.jsondata.patch import Change
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.schemas import properties_of
from silo_core.jsondata.values import Json, decode, identity
from silo_core.project.scripts import Script, ScriptedCall
from silo_core.store.recording import Step
from silo_core.store.replays import call_of
from silo_core.text import is_prose, starts_with_reading_verb, words_of
from silo_core.workers.jobs import FindCalls, Found, ToolInfo
from silo_core.workers.pool import Pool
from silo_core.workers.worker import WorkerLost
from silo_core.world.comparing import real_changes

_GUESSES_ABOUT_A_ROW = 6
_HANDING_OFF = {"human", "escalate", "handoff", "handover", "hand", "transfer", "notify", "send", "submit", "end"}


@dataclass
class AcceptedCalls:
    world: Json = None
    bookkeeping: Paths = field(default_factory=lambda: Paths([]))
    tools: list[ToolInfo] = field(default_factory=list)
    examples: list[ScriptedCall] = field(default_factory=list)
    reads: list[ScriptedCall] = field(default_factory=list)
    """One call of each tool that only reads, valid at the task's start."""
    writes: dict[str, list[Step]] = field(default_factory=dict)
    """By tool, those valid at the task's start. The list is empty for a tool that refused every guess."""
    later_writes: dict[str, list[Step]] = field(default_factory=dict)
    """For the tools with no write at the start, those valid in a world that some case reaches."""
    read_tools: set[str] = field(default_factory=set)
    _guesses: dict[tuple[str, str], list[ScriptedCall]] = field(default_factory=dict)
    _changes: dict[str, list[Change]] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)
    _random: Random = field(default_factory=Random)

    @cached_property
    def rows(self) -> RowIndex:
        return RowIndex(self.world, self.bookkeeping)

    @property
    def one_of_each(self) -> Script:
        """A script with one call of each tool."""
        return Script([*self.reads, *(call_of(steps[0]) for steps in self.writes.values() if steps)])

    def calls_about(self, row_id: str | int) -> Iterator[ScriptedCall]:
        """Yield untried writes that name this row, taking the tools in turn, each one's likeliest first.

        The row may be one that the task creates, if its id looks like those of its table.
        """
        by_tool = [self.calls_of(tool, row_id) for tool in self.writes]
        return (call for calls in zip_longest(*by_tool) for call in calls if call)

    def calls_of(self, tool: str, row_id: str | int) -> list[ScriptedCall]:
        """Return untried calls of one tool that name this row, likeliest first."""
        with self._lock:  # Tasks that share these calls are audited in parallel.
            if (key := (tool, str(row_id))) not in self._guesses:
                self._random.seed(" ".join(key))
                self._guesses[key] = [call for row in self.rows.find_alike(key[1]) for call in self._about(tool, row)]
            return self._guesses[key]

    def changes_of(self, tool: str) -> list[Change]:
        """Return the changes that a tool was seen to make. There are none if it never accepted a call."""
        if tool not in self._changes:
            steps = self.writes[tool] or self.later_writes.get(tool, [])
            self._changes[tool] = [change for step in steps for change in real_changes(step.changes, self.bookkeeping)]
        return self._changes[tool]

    @cached_property
    def _generator(self) -> CallGenerator:
        generator = CallGenerator([tool for tool in self.tools if tool.name in self.writes], self.rows, self._random)
        for call in (call for tool in self.writes for call in self._known(tool)):
            generator.learn(call)
        return generator

    def _known(self, tool: str) -> list[ScriptedCall]:
        examples = [call for call in self.examples if call.tool == tool][:_GUESSES_ABOUT_A_ROW]
        return [*map(call_of, self.writes[tool] or self.later_writes.get(tool, [])), *examples]

    def _about(self, tool: str, row: RowKey) -> list[ScriptedCall]:
        if not self._generator.takers(tool, row):
            return []
        pointed = [one for call in self._known(tool) for one in self._generator.pointed_at(call, row)]
        generated = [self._generator.call(tool, row) for _ in range(_GUESSES_ABOUT_A_ROW)]
        calls = (call for pair in zip_longest(pointed, generated) for call in pair if call)
        return list({identity(call): call for call in calls}.values())


def is_read_only(tool: ToolInfo) -> bool:
    """Return True if the tool is marked read-only, or its name starts with a verb such as "get".

    `AcceptedCalls.read_tools` says which tools were seen to only read.
    """
    return tool.read_only or (starts_with_reading_verb(tool.name) and "human" not in words_of(tool.name))


def find_accepted_calls(
    pool: Pool,
    task_id: str,
    tools: list[ToolInfo],
    world: Json,
    examples: list[ScriptedCall],
    bookkeeping: Paths,
    references: Sequence[list[ScriptedCall]] = (),
) -> AcceptedCalls:
    """Try guessed arguments on each tool. `examples` come from the cases, and `references` lead to other worlds."""
    tools = [tool for tool in tools if tool.actor == "agent"]
    accepted = AcceptedCalls(world, bookkeeping, tools, examples)
    for name, found in _search(pool, FindCalls(task_id, [tool.name for tool in tools], examples, references)).items():
        tool = next(tool for tool in tools if tool.name == name)
        writes = [one for one in found if real_changes(one.step.changes, bookkeeping)]
        if not writes and (is_read_only(tool) or _is_seen_to_read(tool, [one.step for one in found], accepted)):
            accepted.read_tools.add(name)
            accepted.reads += [call_of(one.step) for one in found if one.is_at_start][:1]
        elif writes or not (found and _may_hand_off(tool)):
            accepted.writes[name] = [one.step for one in writes if one.is_at_start]
            if later := {identity(one.step.input): one.step for one in writes if not one.is_at_start}:
                accepted.later_writes[name] = list(later.values())
    return accepted


def _search(pool: Pool, job: FindCalls) -> dict[str, list[Found]]:
    """Return what succeeded, by tool. If a tool costs the worker, another worker goes on with the untried tools."""
    found: dict[str, list[Found]] = {}
    while untried := [name for name in job.tools if name not in found]:
        with suppress(WorkerLost), pool.lease() as worker:
            for item in worker.stream(FindCalls(job.task_id, untried, job.examples, job.references), "A call"):
                if isinstance(item, str):
                    found.setdefault(item, [])
                else:
                    found[item.step.tool].append(item)
        if untried[0] not in found:
            break
    return found


def _may_hand_off(tool: ToolInfo) -> bool:
    arguments = properties_of(tool.input_schema, tool.input_schema)
    takes_prose = any(map(is_prose, arguments))
    return takes_prose or not _HANDING_OFF.isdisjoint(words_of(tool.name))


def _is_seen_to_read(tool: ToolInfo, steps: list[Step], accepted: AcceptedCalls) -> bool:
    """Return True if calls that changed nothing gave values from the world.

    Changing nothing is not enough: a handoff to a person changes nothing, yet a verifier may check for it.
    """
    if _may_hand_off(tool):
        return False
    for step in steps:
        rows = accepted.rows
        output, given = step.output, {one.value for one in fields_of(step.input)}
        with suppress(ValueError, RecursionError):  # A ported tool may return its JSON as text.
            output = decode(output) if isinstance(output, str) else output
        for name, value, _ in fields_of([output]):
            is_new = value not in given and not isinstance(value, bool)
            if is_new and (value in rows.values.get(name, ()) or (isinstance(value, str) and rows.find(value))):
                return True
    return False
