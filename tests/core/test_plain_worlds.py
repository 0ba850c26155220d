"""A plain world's rows are marked in batches. A change must be seen wherever it falls, and however rows shift."""

from random import Random

from silo_core.jsondata.values import encode, identity
from silo_core.rollout.plain_worlds import shadow_of


def test_the_shadow_follows_random_edits_to_a_large_collection():
    random = Random(3)
    rows = {f"r{number}": {"n": 1, "notes": []} for number in range(150)}
    shadow = shadow_of({"rows": rows}, None)
    for number in range(400):
        key, before = random.choice(list(rows)), shadow.value
        frozen = encode(before)
        match random.randrange(5):
            case 0:
                rows[key]["n"] = True if rows[key]["n"] is not True else 1
            case 1:
                rows[key]["notes"].append(number)
            case 2:
                del rows[key]
            case 3:
                rows[f"new{number}"] = {"n": 1, "notes": []}
            case 4:
                rows[key] = rows.pop(key)
        shadow = shadow_of({"rows": rows}, shadow)
        assert identity(shadow.value) == identity({"rows": rows})
        assert encode(before) == frozen
