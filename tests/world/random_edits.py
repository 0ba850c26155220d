"""Random JSON, and random edits to any kind of world."""

import copy
from collections.abc import MutableMapping

from silo_core import Table

KEYS = ["a", "b", "a/b", "~", "~0", "~1", "#W1", "", "0", "é /~#"]
SCALARS = [0, 1, True, False, 1.0, 0.0, 2.5, None, "", "1", "a/b", 2**70]


def random_json(rng, depth=3):
    shape = rng.random() if depth else 1
    if shape < 0.3:
        return [random_json(rng, depth - 1) for _ in range(rng.randrange(5))]
    if shape < 0.6:
        return {key: random_json(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}
    return rng.choice(SCALARS)


def random_row(rng):
    return {"size": rng.randrange(3), "tags": rng.choices("abcd", k=4), "extra": {"one": 1, "any": random_json(rng)}}


def mutate(rng, value):
    """Edit a list or a dict in place, at any depth."""
    keys = list(value) if isinstance(value, dict) else list(range(len(value)))
    key, move = rng.choice(keys or [None]), rng.randrange(6)
    if key is None or move == 0:
        if isinstance(value, dict):
            value[rng.choice(KEYS)] = random_json(rng, 2)
        else:
            value.insert(rng.randint(0, len(value)), random_json(rng, 2))
    elif move == 1:
        del value[key]
    elif move == 2 and isinstance(value, list):
        rng.shuffle(value)
    elif isinstance(value[key], dict | list):
        mutate(rng, value[key])
    else:
        value[key] = True if value[key] == 1 and value[key] is not True else rng.choice(SCALARS)


def parts(thing):
    return thing if isinstance(thing, MutableMapping) else vars(thing)


def edit(rng, state, make_row, kept):
    """One edit. `kept` holds rows and whole collections from earlier calls."""
    top = parts(state)
    holder = rng.choice([top, parts(top["inner"])])
    rows, key = holder["rows"], rng.choice(KEYS)
    match rng.randrange(14):
        case 0 | 1:
            rows[key] = make_row(**random_row(rng))
        case 2 if key in rows:
            del rows[key]
        case 3 if key in rows:
            rows[key] = rows.pop(key)
        case 4 if key in rows:
            kept["rows"].append(rows[key])
        case 5 if kept["rows"]:
            mutate(rng, parts(rng.choice(kept["rows"]))["extra"])
        case 6 if kept["rows"]:
            rows[key] = rng.choice(kept["rows"])
        case 7 if key in rows:
            rng.shuffle(parts(rows[key])["tags"])
            parts(rows[key])["size"] += 1
        case 8 if key in rows:
            parts(rows[key])["extra"]["one"] = True
        case 9:
            kept["collections"].append(rows)
            some = {name: rows[name] for name in rows if rng.random() < 0.8}
            others = [copy.deepcopy(rows), top["rows"], rng.choice(kept["collections"])]
            holder["rows"] = rng.choice([some, Table(some) if isinstance(rows, Table) else some, *others])
        case 10 if key in rows:
            parts(rows[key])["extra"] = top["notes"]
        case 11 if rng.random() < 0.2:
            rows.clear()
        case _:
            mutate(rng, top["notes"])


def dump(thing):
    """A live world as JSON values, by none of Silo's own means. It leaves a Table's rows untouched."""
    if isinstance(thing, Table):
        thing = copy.deepcopy(thing)
    if isinstance(thing, list):
        return [dump(item) for item in thing]
    if isinstance(thing, str | int | float | None):
        return thing
    return {key: dump(value) for key, value in parts(thing).items()}
