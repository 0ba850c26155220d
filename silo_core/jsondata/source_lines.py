"""Finding the line of a value that is JSON, but of the wrong shape."""

import json
import re

_GAP = re.compile(r"[\s,:]*")


def line_of(text: str, key_path: list[str]) -> int:
    """Where the value at `key_path` begins, in text that is known to be JSON."""

    def past_gap(position: int) -> int:
        gap = _GAP.match(text, position)
        return gap.end() if gap else position

    read, at = json.JSONDecoder().raw_decode, past_gap(0)
    for wanted in key_path:
        is_object, at, index = text[at] == "{", past_gap(at + 1), 0
        while text[at] not in "]}":
            key, end = read(text, at) if is_object else (str(index), at)
            at = past_gap(end)
            if key == wanted:
                break
            at, index = past_gap(read(text, at)[1]), index + 1
    return text.count("\n", 0, at) + 1
