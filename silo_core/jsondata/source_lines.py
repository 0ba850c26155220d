"""Finding the line of a value in JSON text, for error messages."""

import json
import re
from collections.abc import Sequence

_SEPARATORS = re.compile(r"[\s,:]*")


def line_of(text: str, key_path: Sequence[str]) -> int:
    """Return the line on which the value at `key_path` starts. `text` must be valid JSON."""

    def skip_separators(position: int) -> int:
        match = _SEPARATORS.match(text, position)
        return match.end() if match else position

    read, at = json.JSONDecoder().raw_decode, skip_separators(0)
    for target in key_path:
        is_object, at, index = text[at] == "{", skip_separators(at + 1), 0
        while text[at] not in "]}":
            key, end = read(text, at) if is_object else (str(index), at)
            at = skip_separators(end)
            if key == target:
                break
            at, index = skip_separators(read(text, at)[1]), index + 1
    return text.count("\n", 0, at) + 1
