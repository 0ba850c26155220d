"""Decide which new id of one world stands for which of another.

This is graph isomorphism. The nodes are the ids and the items of unordered lists, and each value of the world is a
*fact* about the nodes on its path. Connected parts are matched by colour refinement, with no backtracking, so the time
is polynomial. The caller compares the renamed worlds, so a wrong pairing can never make different worlds pass.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import count, islice, product
from typing import NamedTuple, TypeAlias

from silo_core.jsondata.unordered import Unordered
from silo_core.jsondata.values import Json, identity
from silo_core.world.new_ids import as_id, is_id_field
from silo_core.world.numbered_ids import collection_of

_Node: TypeAlias = str | int
"""An id, or the number of an item of an unordered list."""
_Colours: TypeAlias = dict[_Node, int]

_FEW_PAIRS = 900
_MOST_RANKED = 100


class _Fact(NamedTuple):
    shape: tuple[Hashable, ...]
    """A path and the value at its end, with None for each node."""
    nodes: tuple[_Node, ...]


class _Part:
    """Facts that are connected through their nodes."""

    def __init__(self, facts: list[_Fact]) -> None:
        self.facts = facts
        nodes = dict.fromkeys((node for fact in facts for node in fact.nodes), 0)
        self.ids = sorted(node for node in nodes if isinstance(node, str))
        self.colours = self.refined(nodes)
        # Refinement cannot tell two small rings from a large one, but the size of each group of look-alikes can.
        counts = Counter(self.colours.values())
        links = [[node for node in fact.nodes if counts[self.colours[node]] > 1] for fact in facts]
        sizes = {node: len(group) for group in _connected(links) for index in group for node in links[index]}
        if sizes:
            self.colours = self.refined({node: hash((own, sizes.get(node, 0))) for node, own in self.colours.items()})

    def refined(self, colours: _Colours) -> _Colours:
        """Recolour each node by its facts and its neighbours' colours, until that tells no more nodes apart."""
        while True:
            seen: dict[_Node, list[int]] = {node: [] for node in colours}
            for shape, nodes in self.facts:
                fact = hash((shape, *map(colours.__getitem__, nodes)))
                for position, node in enumerate(nodes):
                    seen[node].append(fact + position)
            finer = {node: hash((colours[node], *sorted(facts))) for node, facts in seen.items()}
            if len(set(finer.values())) <= len(set(colours.values())):
                return finer
            colours = finer

    def singled_out(self, colours: _Colours, ids: list[str]) -> _Colours:
        """Give each of these ids a colour of its own, and refine."""
        return self.refined(colours | {one: hash((colours[one], rank)) for rank, one in enumerate(ids)})

    def classes(self, colours: _Colours) -> dict[int, list[str]]:
        """Return the ids of each colour."""
        classes = defaultdict(list)
        for one in self.ids:
            classes[colours[one]].append(one)
        return classes


def pair_ids(expected: Json, actual: Json, ids: Collection[str]) -> dict[str, str]:
    """Return a permutation of `ids` that makes `expected` equal to `actual`, or failing that, close to it."""
    ours, theirs = _parts(expected, ids), _parts(actual, ids)
    waiting = defaultdict(list)
    for part in theirs:
        waiting[_signature(part.colours)].append(part)
    names: dict[str, str] = {}
    for part in ours:
        alike = waiting[_signature(part.colours)]
        for other in alike:
            if pairs := _match(part, other):
                names |= pairs
                alike.remove(other)
                break
    unmatched = [part for parts in waiting.values() for part in parts]
    _pair_closest([part for part in ours if part.ids[0] not in names], unmatched, names)
    names = {one: other for one, other in names.items() if collection_of(one) == collection_of(other)}
    # An id with no partner keeps its name if that is free, and otherwise takes one that its collection gave up.
    taken = set(names.values())
    displaced, freed = (
        sorted(sorted(some), key=collection_of) for some in (taken - names.keys(), names.keys() - taken)
    )
    names |= zip(displaced, freed, strict=True)
    return {one: names.get(one, one) for one in ids}


def _facts(world: Json, ids: Collection[str]) -> Iterator[_Fact]:
    items = count()

    def walk(value: Json, shape: tuple[Hashable, ...], nodes: tuple[_Node, ...], in_id_field: bool) -> Iterator[_Fact]:
        if isinstance(value, dict) and value:
            for key, part in value.items():
                if key in ids:
                    yield from walk(part, (*shape, None), (*nodes, key), False)
                else:
                    yield from walk(part, (*shape, key), nodes, is_id_field(key))
        elif isinstance(value, list) and value:
            for index, item in enumerate(value):
                if isinstance(value, Unordered):
                    yield from walk(item, (*shape, None), (*nodes, next(items)), in_id_field)
                else:
                    yield from walk(item, (*shape, index), nodes, in_id_field)
        elif (found := as_id(value, in_id_field)) is not None and found in ids:
            yield _Fact((*shape, None), (*nodes, found))
        elif nodes:
            yield _Fact((*shape, (identity(value),)), nodes)

    return walk(world, (), (), False)


def _parts(world: Json, ids: Collection[str]) -> list[_Part]:
    """Split a world's facts into connected parts, and return those that have an id."""
    facts = list(_facts(world, ids))
    groups = ([facts[index] for index in group] for group in _connected([fact.nodes for fact in facts]))
    with_ids = (group for group in groups if any(isinstance(node, str) for fact in group for node in fact.nodes))
    return sorted(map(_Part, with_ids), key=lambda part: part.ids[0])


def _connected(links: Sequence[Sequence[_Node]]) -> Iterator[list[int]]:
    """Yield the indexes of each group of links that are connected through their nodes."""
    about = defaultdict(list)
    for index, nodes in enumerate(links):
        for node in nodes:
            about[node].append(index)
    for start in list(about):
        reached, waiting = set[int](), [start]
        while waiting:
            for index in about.pop(waiting.pop(), ()):
                reached.add(index)
                waiting += links[index]
        if reached:
            yield sorted(reached)


def _signature(colours: _Colours) -> tuple[int, ...]:
    return tuple(sorted(colours.values()))


def _match(ours: _Part, theirs: _Part) -> dict[str, str] | None:
    """Pair the ids of two parts that have the same colours. Return None if the parts turn out to differ."""
    left, right = ours.colours, theirs.colours
    while True:
        own, other = ours.classes(left), theirs.classes(right)
        if {colour: len(ids) for colour, ids in own.items()} != {colour: len(ids) for colour, ids in other.items()}:
            return None
        tied = min((ids for ids in own.values() if len(ids) > 1), key=len, default=None)
        if tied is None:
            return {ids[0]: other[colour][0] for colour, ids in own.items()}
        rivals = other[left[tied[0]]]
        # Look-alikes are usually interchangeable, so try pairing them all at once before trying one at a time.
        for chosen, partners in [(tied, rivals), *((tied[:1], [rival]) for rival in rivals)]:
            finer, other_finer = ours.singled_out(left, chosen), theirs.singled_out(right, partners)
            if _signature(finer) == _signature(other_finer):
                left, right = finer, other_finer
                break
        else:
            return None


def _pair_closest(ours: list[_Part], theirs: list[_Part], names: dict[str, str]) -> None:
    """Add to `names` the pairs that have the most facts in common, so that few differences are reported."""
    while True:
        left, right = _traits(ours, names), _traits(theirs, {name: name for name in names.values()})
        if len(left) * len(right) > _FEW_PAIRS and (twins := _twins(left, right)):
            names |= twins
            continue
        ranked = sorted(
            (-shared / len(left[a] | right[b]), a != b, a, b)
            for a, b in product(islice(left, _MOST_RANKED), islice(right, _MOST_RANKED))
            if (shared := len(left[a] & right[b]))
        )
        if not ranked:
            return
        # Each pair tells its neighbours apart, so while it is cheap, the rest are ranked again after every one.
        for *_, a, b in ranked[: 1 if len(ranked) <= _FEW_PAIRS else None]:
            if a in left and b in right:
                names[a] = b
                del left[a], right[b]


def _twins(left: dict[str, set[Hashable]], right: dict[str, set[Hashable]]) -> dict[str, str]:
    """Pair the ids that have the very same traits, which is much quicker than ranking every pair."""
    waiting = defaultdict(list)
    for one, traits in reversed(right.items()):
        waiting[frozenset(traits)].append(one)
    return {one: alike.pop() for one, traits in left.items() if (alike := waiting[frozenset(traits)])}


def _traits(parts: list[_Part], names: dict[str, str]) -> dict[str, set[Hashable]]:
    """Describe each unpaired id by its places and values, and the paired ids beside it. List indexes are left out."""
    traits: dict[str, set[Hashable]] = defaultdict(set)
    for shape, nodes in (fact for part in parts for fact in part.facts):
        loose = tuple(key for key in shape if not isinstance(key, int))
        neighbours = tuple(names.get(node) for node in nodes if isinstance(node, str))
        for position, node in enumerate(nodes):
            if isinstance(node, str) and node not in names:
                traits[node] |= {(loose[:-1], position), (loose, position, neighbours)}
    return traits
