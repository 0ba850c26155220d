"""Short names that can still be told apart."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from os.path import commonprefix

from silo_core.project.agents import agent_label


def shorten(name: str, room: int, others: Collection[str] = ()) -> str:
    """Cut a name to `room` characters, keeping a part that none of the `others` has."""
    room = max(room, 4)
    if len(name) <= room:
        return name
    rivals = [other for other in others if other != name]

    def cuts() -> Iterator[tuple[str, bool]]:
        for kept in (room - 1, room // 2, 0):
            head, tail = name[:kept], name[len(name) - (room - 1 - kept) :]
            yield f"{head}…{tail}", any(other.startswith(head) and other.endswith(tail) for other in rivals)
        starts = range(1, len(name) - room + 2)
        for start in sorted(starts, key=lambda start: name[start - 1].isalnum()):  # Whole words first.
            middle = name[start : start + room - 2]
            yield f"…{middle}…", any(middle in other for other in rivals)

    return next(
        (cut for cut, ambiguous in cuts() if not ambiguous), f"{name[: room // 2]}…{name[-((room - 1) // 2) :]}"
    )


class AgentNames:
    """The labels of some agents. Those that would share one, such as `a/main.py` and `b/main.py`, show more."""

    def __init__(self, agents: Collection[str]) -> None:
        namesakes = defaultdict[str, set[str]](set)
        for agent in agents:
            namesakes[agent_label(agent)].add(agent.removeprefix("./"))
        self._labels: dict[str, str] = {}
        for label, group in namesakes.items():
            shared_folders = commonprefix(list(group)).rfind("/") + 1  # noqa: RUF071  Not all are paths.
            self._labels |= {agent: agent[shared_folders:] if len(group) > 1 else label for agent in group}
        self._short: dict[tuple[str, int, str], str] = {}

    def label(self, agent: str) -> str:
        return self._labels.get(agent.removeprefix("./")) or agent_label(agent)

    def short(self, agent: str, room: int, prefix: str = "") -> str:
        """Return the agent's label without `prefix`, cut to `room` characters."""
        if (key := (agent, room, prefix)) not in self._short:
            others = [label.removeprefix(prefix) for label in self._labels.values()]
            self._short[key] = shorten(self.label(agent).removeprefix(prefix), room, others)
        return self._short[key]


@lru_cache(maxsize=4)
def agent_names(agents: frozenset[str]) -> AgentNames:
    return AgentNames(agents)
