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
    """An index of a world's ids: the keys of every collection at any depth, and the values of id-like fields."""

    def __init__(self, world: Json, bookkeeping: Paths) -> None:
        self._bookkeeping = bookkeeping
        self._holders: dict[str | int, list[tuple[str, RowsById]]] = defaultdict(list)
        self._fields: dict[str, RowsById] = defaultdict(dict)
        self._walk(world, ())

    def peers(self, name: str, value: Json) -> list[tuple[Json, Json]]:
        """Return (id, row) for the other ids that argument `name` could take. Return [] if `value` is not an id."""
        if type(value) is not str and not (type(value) is int and is_id_name(name)):
            return []
        holders = self._holders.get(value) or self._holders.get(str(value), [])
        subject = "".join(words_of(name)[:-1])
        # An id such as 1 may be in many collections. Prefer the one that the argument is named after.
        rows = next(
            (rows for title, rows in holders if subject and subject[:-1] in title), holders[0][1] if holders else None
        )
        rows = rows or (self.named(name) if is_id_name(name) else {})
        typed = ((int(key) if type(value) is int and str(key).isdecimal() else key, row) for key, row in rows.items())
        return [(key, row) for key, row in typed if key != value and type(key) is type(value)]

    def row(self, value: Json) -> Json:
        """Return the row with this id, or None."""
        holders = self._holders.get(value, []) if type(value) in (str, int) else []
        return holders[0][1][value] if holders else None

    def named(self, name: str) -> RowsById:
        """Return the values of the fields called `name`, as a dict's keys."""
        return self._fields.get("".join(words_of(name)).removesuffix("s"), {})

    def _walk(self, value: Json, key_path: KeyPath) -> None:
        if self._bookkeeping.cover(key_path):
            return
        if key_path and (rows := _rows(value, at_top=len(key_path) == 1)):
            for key in rows:
                self._holders[key].append(("".join(words_of(key_path[-1])), rows))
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
    # Below the top level, an object is a collection only if each row contains its own key.
    keyed = at_top or all(isinstance(row, dict) and key in row.values() for key, row in value.items())
    return dict(value) if keyed else {}


def outcome(recording: Recording) -> Json:
    """Return the final world, with the ids that tools generated renumbered in order of creation.

    This makes two attempts comparable when one omits a write, which shifts every later id.
    """
    world, names = recording.world(), dict[str, str]()
    for step in recording.steps:
        given = set(map(str, _scalars(step.input)))
        for change in step.changes:
            if change.op == "add" and isinstance(change.value, dict) and (key_path := split(change.path)):
                new_id = change.value.get("id", key_path[-1])
                rows = _rows(lookup(world, key_path[:-1]), at_top=True)
                if type(new_id) in (str, int) and str(new_id) not in given and (new_id in rows or str(new_id) in rows):
                    names.setdefault(str(new_id), f"\0{len(names)}")
    return _rename(world, recording.world(0), names, "") if names else world


def _scalars(value: Json) -> list[Json]:
    if isinstance(value, dict | list):
        return [scalar for _, child in children(value) for scalar in _scalars(child)]
    return [value]


def _rename(value: Json, initial: Json, names: dict[str, str], field: str) -> Json:
    if value is initial:
        return value  # An untouched value cannot hold a generated id.
    if isinstance(value, dict):
        return {names.get(key, key): _rename(item, lookup(initial, [key]), names, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_rename(item, lookup(initial, [index]), names, field) for index, item in children(value)]
    could_be_id = type(value) is str or (type(value) is int and is_id_name(field))
    return names.get(str(value), value) if could_be_id else value
