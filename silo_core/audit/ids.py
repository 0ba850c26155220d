"""Find the ids in a world, and renumber those that tools generated."""

from collections import defaultdict

from silo_core.jsondata.patterns import Paths
from silo_core.jsondata.values import Json, KeyPath, children, lookup, split
from silo_core.store.recording import Recording
from silo_core.text import words_of

RowsById = dict[str | int, Json]


def is_id_name(name: str) -> bool:
    return words_of(name)[-1:] in (["id"], ["ids"])


class Ids:
    """Every collection in a world, at any depth, and every value that a field named like an id has."""

    def __init__(self, world: Json, bookkeeping: Paths) -> None:
        self._bookkeeping = bookkeeping
        self._holding: dict[str | int, list[tuple[str, RowsById]]] = defaultdict(list)
        self._fields: dict[str, RowsById] = defaultdict(dict)
        self._walk(world, ())

    def peers(self, name: str, value: Json) -> list[tuple[Json, Json]]:
        """Other ids that the argument `name` could have been given, each with its row. None for what is no id."""
        if type(value) is not str and not (type(value) is int and is_id_name(name)):
            return []
        places = self._holding.get(value) or self._holding.get(str(value), [])
        subject = "".join(words_of(name)[:-1])
        # Small ids such as 1 are in many collections, and then the name tells which is meant.
        rows = next(
            (rows for title, rows in places if subject and subject[:-1] in title), places[0][1] if places else None
        )
        rows = rows or (self.named(name) if is_id_name(name) else {})
        fitting = ((int(key) if type(value) is int and str(key).isdecimal() else key, row) for key, row in rows.items())
        return [(key, row) for key, row in fitting if key != value and type(key) is type(value)]

    def row(self, value: Json) -> Json:
        places = self._holding.get(value, []) if type(value) in (str, int) else []
        return places[0][1][value] if places else None

    def named(self, name: str) -> RowsById:
        return self._fields.get("".join(words_of(name)).removesuffix("s"), {})

    def _walk(self, value: Json, key_path: KeyPath) -> None:
        if self._bookkeeping.cover(key_path):
            return
        if key_path and (rows := _rows(value, at_top=len(key_path) == 1)):
            for key in rows:
                self._holding[key].append(("".join(words_of(key_path[-1])), rows))
        for key, child in children(value):
            if isinstance(child, dict | list):
                self._walk(child, (*key_path, key))
            elif type(child) in (str, int) and key[-2:].lower() == "id":
                self._fields["".join(words_of(key))][child] = None


def _rows(value: Json, *, at_top: bool) -> RowsById:
    if isinstance(value, list):
        return {row["id"]: row for row in value if isinstance(row, dict) and type(row.get("id")) in (str, int)}
    if not isinstance(value, dict):
        return {}
    # Further down, an object is a collection only if its rows repeat their keys. Otherwise it is just a record.
    keyed = at_top or all(isinstance(row, dict) and key in row.values() for key, row in value.items())
    return dict(value) if keyed else {}


def outcome(recording: Recording) -> Json:
    """The final world, with the ids that tools made up numbered in order: a write left out shifts the later ones."""
    world, names = recording.world(), dict[str, str]()
    for step in recording.steps:
        given = set(map(str, _scalars(step.input)))
        for change in step.changes:
            if change.op == "add" and isinstance(change.value, dict) and (key_path := split(change.path)):
                made = change.value.get("id", key_path[-1])
                rows = _rows(lookup(world, key_path[:-1]), at_top=True)
                if type(made) in (str, int) and str(made) not in given and (made in rows or str(made) in rows):
                    names.setdefault(str(made), f"\0{len(names)}")
    return _renamed(world, recording.world(0), names, "") if names else world


def _scalars(value: Json) -> list[Json]:
    if isinstance(value, dict | list):
        return [scalar for _, child in children(value) for scalar in _scalars(child)]
    return [value]


def _renamed(value: Json, initial: Json, names: dict[str, str], field: str) -> Json:
    if value is initial:
        return value  # What no call has touched cannot hold an id that a call made up.
    if isinstance(value, dict):
        return {names.get(key, key): _renamed(item, lookup(initial, [key]), names, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, lookup(initial, [index]), names, field) for index, item in children(value)]
    could_be_id = type(value) is str or (type(value) is int and is_id_name(field))
    return names.get(str(value), value) if could_be_id else value
