"""Serialize JSON values to bytes that are equal only if the values and their types are."""

import ormsgpack

# Without these options, each type is written as the list, object, number or text that it resembles.
_NOTHING_BUT_JSON = (
    ormsgpack.OPT_PASSTHROUGH_BIG_INT
    | ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)


def exact_bytes(thing: object) -> bytes:
    """Return bytes to compare with `==`. `1`, `1.0` and `True` differ, as do NaN and None.

    Raises TypeError for a tuple, a date or a subclass. Pickling is as exact, but takes twice as long.
    """
    return ormsgpack.packb(thing, default=_big_number, option=_NOTHING_BUT_JSON)


def _big_number(thing: object) -> ormsgpack.Ext:
    if type(thing) is not int:
        raise TypeError(f"a {type(thing).__name__} is not JSON")
    return ormsgpack.Ext(0, hex(thing).encode())
