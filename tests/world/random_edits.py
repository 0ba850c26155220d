"""Hypothesis strategies for JSON and for edits to any kind of world. An edit is JSON too, so a tool can be sent it."""

import copy
from collections.abc import MutableMapping

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from silo_core import Table

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    suppress_health_check=[HealthCheck.too_slow],
    report_multiple_bugs=False,
)

KEYS = ["a", "b", "a/b", "~", "~0", "~1", "#W1", "", "0", "é /~#"]
SCALARS = [0, 1, True, False, 1.0, 0.0, 2.5, None, "", "1", "a/b", 2**70]

keys, scalars, indexes = st.sampled_from(KEYS), st.sampled_from(SCALARS), st.sampled_from(range(12))


def json_values(depth):
    if not depth:
        return scalars
    inner = json_values(depth - 1)
    return scalars | st.lists(inner, max_size=4) | st.lists(st.tuples(keys, inner), max_size=3).map(dict)


def mutations(values):
    moves = st.sampled_from(["set", "insert", "delete", "rotate", "one to true"])
    return st.fixed_dictionaries({"route": st.lists(indexes, max_size=3), "move": moves, "key": keys, "value": values})


def mutate(target, route, move, key, value):
    """Edit a list or a dict in place. Each number in `route` picks a child, for as long as there are containers."""
    names = list(target) if isinstance(target, dict) else range(len(target))
    name = names[(route or [0])[0] % len(names)] if names else None
    if name is None or (move == "insert" and len(route) < 2):
        if isinstance(target, dict):
            target[key] = copy.deepcopy(value)
        else:
            target.insert(name or 0, copy.deepcopy(value))
    elif len(route) > 1 and isinstance(target[name], dict | list):
        mutate(target[name], route[1:], move, key, value)
    elif move == "delete":
        del target[name]
    elif move == "rotate" and isinstance(target, list):
        target[:] = target[name + 1 :] + target[: name + 1]
    elif move == "one to true" and target[name] == 1:
        target[name] = 1 if target[name] is True else True
    else:
        target[name] = copy.deepcopy(value)


def row(extra=None):
    return {"size": 0, "tags": list("abca"), "extra": {"one": 1, "any": copy.deepcopy(extra)}}


def parts(thing):
    return thing if isinstance(thing, MutableMapping) else vars(thing)


def calls(*more_actions):
    """Lists of calls, each a list of edits. They are long enough for rows to be released between two edits."""

    def edits(*actions, **arguments):
        rows = {"inner": st.booleans(), "key": keys}
        return st.fixed_dictionaries({"action": st.sampled_from(actions), **rows, **arguments})

    any_edit = st.one_of(
        edits("resize", "one to true", "delete", "move to end", "share notes", "clear", *more_actions),
        edits("keep row", "keep extra", "keep tags"),
        edits("write to kept", "write to kept", "put kept row", "replace collection", pick=indexes),
        edits("add", "edit notes", "edit kept extra", mutation=mutations(json_values(2))),
    )
    return st.lists(st.lists(any_edit, max_size=4), min_size=14, max_size=30)


def edit(state, make_row, kept, action, inner=False, key="a", pick=0, mutation=None):
    """Make one edit. `kept` holds rows, parts of rows and whole collections from earlier calls."""
    top = parts(state)
    holder = parts(top["inner"]) if inner else top
    rows = holder["rows"]

    def one_of(things):
        return things[pick % len(things)]

    match action:
        case "add":
            rows[key] = make_row(**row(mutation["value"]))
        case "delete" if key in rows:
            del rows[key]
        case "move to end" if key in rows:
            rows[key] = rows.pop(key)
        case "clear":
            rows.clear()
        case "resize" if key in rows:
            parts(rows[key])["tags"].reverse()
            parts(rows[key])["size"] += 1
        case "one to true" if key in rows:
            parts(rows[key])["extra"]["one"] = True
        case "share notes" if key in rows:
            parts(rows[key])["extra"] = top["notes"]
        case "store a tuple" if key in rows:
            parts(rows[key])["extra"]["tuple"] = (1, 2)
        case "edit notes":
            mutate(top["notes"], **mutation)
        case "keep row" if key in rows:
            kept["rows"].append(rows[key])
        case "keep extra" | "keep tags" if key in rows:
            name = action.removeprefix("keep ")
            kept[name].append(parts(rows[key])[name])
        case "write to kept":
            for one in kept["rows"]:
                parts(one)["size"] += 1
            for extra in kept["extra"]:
                extra[key] = pick
            for tags in kept["tags"]:
                tags.insert(pick, key)
        case "edit kept extra" if kept["rows"]:
            mutate(parts(kept["rows"][-1])["extra"], **mutation)
        case "put kept row" if kept["rows"]:
            rows[key] = one_of(kept["rows"])
        case "replace collection":
            kept["collections"].append(rows)
            some = {name: rows[name] for name in rows if name != key}
            wrapped = Table(some) if isinstance(rows, Table) else some
            holder["rows"] = one_of([some, wrapped, copy.deepcopy(rows), top["rows"], *kept["collections"]])


def dump(thing):
    """Return a live world as JSON values, without using Silo's codec or accessing the rows of a live Table."""
    if isinstance(thing, Table):
        thing = copy.deepcopy(thing)
    if isinstance(thing, list):
        return [dump(item) for item in thing]
    if isinstance(thing, str | int | float | None):
        return thing
    return {key: dump(value) for key, value in parts(thing).items()}
