"""A reference: a passing attempt, and what the probes need to know about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import isclose
from typing import TypeVar, cast

from silo_core.audit.answers.world_texts import WorldTexts
from silo_core.audit.arguments import Leaf, leaves
from silo_core.audit.english import is_destructive
from silo_core.audit.findings import Attempt
from silo_core.audit.ids import Ids, new_ids, outcome, renamed_world
from silo_core.jsondata.patch import apply, diff
from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import Json, KeyPath, as_text, children, lookup, split
from silo_core.project.scripts import Actor, Script, ScriptedCall
from silo_core.store.recording import Recording, Step
from silo_core.world.comparing import real_changes, rows_touched, same_but_for_order, same_world
from silo_core.world.initial import InitialWorld

T = TypeVar("T")


@lru_cache(maxsize=2)
def _base_index(kind: Callable[[Json, Paths], object], initial: InitialWorld, bookkeeping: Paths) -> object:
    return kind(initial.value, bookkeeping)


@dataclass(frozen=True)
class Reference:
    """A passing attempt, from which the probes derive others."""

    attempt: Attempt
    bookkeeping: Paths

    @property
    def script(self) -> Script:
        return self.attempt.script

    @property
    def recording(self) -> Recording:
        return self.attempt.recording

    @cached_property
    def steps(self) -> list[Step]:
        """The agent's steps."""
        return [step for step in self.recording.steps if step.actor == "agent"]

    @cached_property
    def writes(self) -> list[Step]:
        """The agent's steps that changed something other than bookkeeping."""
        return self.writes_of("agent")

    def writes_of(self, actor: Actor) -> list[Step]:
        steps = (step for step in self.recording.steps if step.actor == actor)
        return [step for step in steps if real_changes(step.changes, self.bookkeeping)]

    @cached_property
    def ids(self) -> Ids:
        """The ids in the starting world."""
        return self._index(Ids)

    @cached_property
    def texts(self) -> WorldTexts:
        """The texts in the starting world."""
        return self._index(WorldTexts)

    def _index(self, kind: Callable[[Json, Paths], T]) -> T:
        """Index the starting world. Tasks that start in the base world share the result."""
        if self.recording.initial_changes:
            return kind(self.recording.world(0), self.bookkeeping)
        return cast(T, _base_index(kind, self.recording.initial, self.bookkeeping))

    @cached_property
    def shown(self) -> str:
        """What the agent's calls that changed nothing gave it."""
        written = {step.number for step in self.writes}
        return "\n".join(as_text(step.output) for step in self.steps if step.number not in written)

    @cached_property
    def new_ids(self) -> dict[int, list[str]]:
        """By step number, the ids that the tools made up."""
        return new_ids(self.recording)

    def ids_for(self, leaf: Leaf) -> Ids:
        """Return the index to look an argument up in. It may name a row that an earlier call created."""
        is_new = any(str(leaf.value) in made for made in self.new_ids.values())
        ids = self._final_ids if is_new and self.ids.row(leaf.value) is None else self.ids
        return ids.for_argument(leaf.name) if str(leaf.value).isdecimal() else ids

    def is_slip(self, write: Step) -> bool:
        """Return True if a write makes a row that a later one withdraws, and the tool is then called again."""
        made = set(self.new_ids.get(write.number, ()))
        later = [one for one in self.writes if one.number > write.number] if made else []
        withdrawn = self.ids_in(one for one in later if is_destructive(one.tool))
        return not made.isdisjoint(map(str, withdrawn)) and any(one.tool == write.tool for one in later)

    @cached_property
    def _final_ids(self) -> Ids:
        return Ids(self.recording.world(), self.bookkeeping)

    def ids_in(self, steps: Iterable[Step | ScriptedCall]) -> list[Json]:
        """Return the ids that these calls name, each once and in order."""
        named = (leaf for step in steps for leaf in leaves(step.input, None, None))
        return list(dict.fromkeys(leaf.value for leaf in named if self.ids_for(leaf).is_id(leaf.name, leaf.value)))

    def carries_over(self, step: Step, leaf: Leaf) -> bool:
        """Return True if an argument repeats the field of that name, in a row that it or an earlier write edits."""
        earlier = self.ids_in(write for write in self.writes if write.number < step.number and write.tool != step.tool)
        edited = [row for row in self.ids_in([step]) if row in self.own_ids and step.number not in self.new_ids]
        return any(lookup(self.ids.row(row), leaf.key_path[-1:]) == leaf.value for row in (*earlier, *edited))

    def rows_behind(self, step: Step) -> list[Json]:
        """Return the ids that a call names, and those that their rows refer to, such as an order's customer."""
        named = self.ids_in([step])
        own = (leaf for leaf in leaves(step.input, None, None) if leaf.value in named)
        fields = (field for leaf in own for field in children(self.ids_for(leaf).row(leaf.value)))
        return list(dict.fromkeys([*named, *(value for name, value in fields if self.ids.is_id(name, value))]))

    def with_inputs(self, inputs: Mapping[int, Json]) -> Script:
        """Return the script with other arguments for the steps with these numbers."""
        steps: Sequence[Step] = self.recording.steps
        return self.script.with_steps({n: [ScriptedCall(steps[n - 1].tool, one)] for n, one in inputs.items()})

    @cached_property
    def _own_rows(self) -> set[KeyPath]:
        start = self.recording.world(0)
        changes = [change for step in self.writes for change in step.changes] + diff(start, self.recording.world())
        return rows_touched(changes, self.bookkeeping, start)

    @cached_property
    def own_ids(self) -> set[str]:
        """The ids of the rows that it changes."""
        return {key_path[1] for key_path in self._own_rows if len(key_path) > 1 and not key_path[1].isdecimal()}

    def is_unrelated(self, write: Step) -> bool:
        """Return True if a write changes other rows, and shares at most a total or a counter with the reference."""
        touched = rows_touched(write.changes, self.bookkeeping, self.recording.world(0))
        is_related = any(len(key_path) > 1 and key_path[1] in self.own_ids for key_path in touched & self._own_rows)
        return bool(touched - self._own_rows) and not is_related

    def is_matched_by(self, other: Attempt | None) -> bool:
        """Return True if no check notices how `other` differs. An optional check counts, since it lowers the reward."""
        return other is not None and other.grade.passed and other.grade.reward >= self.attempt.grade.reward

    def ends_like(self, other: Attempt) -> bool:
        """Return True if `other` has the same answer and final world, ignoring bookkeeping and generated ids."""
        if as_text(other.script.output) != as_text(self.script.output):
            return False
        if same_world(self.recording.world(), other.recording.world(), self.bookkeeping):
            return True
        has_other_ids = list(new_ids(other.recording).values()) != list(self.new_ids.values())
        return has_other_ids and same_world(self._outcome, outcome(other.recording), self.bookkeeping)

    @cached_property
    def _outcome(self) -> Json:
        return outcome(self.recording)

    def is_redone_by(self, other: Attempt) -> bool:
        """Return True if `other` ends like it, and had no more calls refused."""
        return other.recording.tool_errors == self.recording.tool_errors and self.ends_like(other)

    def ends_like_but_for_order(self, other: Attempt, names: dict[str, str] | None = None) -> bool:
        """Return True if the final worlds differ only in list order, in rounding, and in these generated ids."""
        expected, actual = renamed_world(self.recording, names or {}), other.recording.world()
        rounding = [
            change
            for change in diff(expected, actual)
            if type(change.before) is type(change.value) is float
            and isclose(change.before, change.value, abs_tol=1e-9)
            and lookup(expected, split(change.path)) == change.before
        ]
        return same_but_for_order(apply(expected, rounding), actual, self.bookkeeping)
