"""Parsing JSON strictly, with errors that say where the fault is and how to fix it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from silo_core.errors import SiloError
from silo_core.jsondata.limits import LEVELS, TOO_DEEP
from silo_core.jsondata.values import Json

TOO_MANY_LEVELS = f"The JSON is {TOO_DEEP}. Flatten it."
TOO_MANY_DIGITS = "A number has too many digits. Write it as text."

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_TOKEN = re.compile(_STRING + r"(?:\s*:)?|[][{}]|NaN|-?Infinity|-?\d[\d.]*(?:[eE][+-]?\d+)?")
_SPACE = re.compile(r"[ \t\r\n]*")


def parse_strictly(text: str, source: Path | str, rows: bool) -> Json:
    """Parse with the standard library, which is slower than msgspec but reports the position of an error."""
    try:
        values = list(_documents(text, rows))
        for position, cause in _invalid_tokens(text):
            raise json.JSONDecodeError(cause, text, position)
    except json.JSONDecodeError as error:
        position, cause = explain_syntax_error(error)
        raise SiloError("invalid_json", cause, source, text.count("\n", 0, position) + 1) from None
    except RecursionError:
        raise SiloError("invalid_json", TOO_MANY_LEVELS, source, 1) from None
    except ValueError:
        raise SiloError("invalid_json", TOO_MANY_DIGITS, source, 1) from None
    return values[0] if len(values) == 1 else values


def _documents(text: str, rows: bool) -> Iterator[Json]:
    decoder, position = json.JSONDecoder(), _skip_space(text, 0)
    while True:
        value, end = decoder.raw_decode(text, position)
        yield value
        position = _skip_space(text, end)
        if position == len(text):
            return
        if not (rows and isinstance(value, dict) and "\n" in text[end:position]):
            raise json.JSONDecodeError("Extra data", text, position)


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _invalid_tokens(text: str) -> Iterator[tuple[int, str]]:
    """Yield the position and message for each token that `json` accepts but would drop or could not write back."""
    open_levels: list[set[str]] = []  # The keys seen at each level. A list's set stays empty.
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in ("{", "["):
            open_levels.append(set())
            if len(open_levels) > LEVELS:
                yield match.start(), TOO_MANY_LEVELS
        elif token in ("}", "]"):
            open_levels.pop()
        elif token[0] == '"':
            string = json.loads(token.rstrip(":")) if "\\" in token else token[1 : token.rindex('"')]
            if "\\u" in token and re.search("[\ud800-\udfff]", string):
                yield match.start(), "A \\u escape is half of a surrogate pair. Complete it or remove it."
            elif token[-1] == ":":
                if string in open_levels[-1]:
                    yield match.start(), f'Duplicate key "{string}": one value would be lost. Remove or rename one.'
                open_levels[-1].add(string)
        elif not token.lstrip("-").isdecimal() and (token == "NaN" or abs(float(token)) == float("inf")):
            yield match.start(), f"{token} is not a number that JSON can hold. Use null or a finite number."


def explain_syntax_error(error: json.JSONDecodeError) -> tuple[int, str]:
    """Return the position of a syntax error, and a message that says how to fix it."""
    text, position = error.doc, error.pos
    before, rest = text[:position].rstrip(), text[position:]
    if error.msg.endswith("."):  # One of Silo's own messages, and already complete.
        return position, error.msg
    if not text.strip():
        return 0, "The file is empty. Write JSON in it, such as [] or {}."
    if rest.startswith("```"):
        return position, "This is a Markdown code fence. Remove the ``` lines around the JSON."
    if rest.startswith(("//", "/*", "#")):
        return position, "JSON has no comments. Remove this comment."
    if not text.lstrip().startswith(("{", "[")) and re.search(
        r"\w\"?[,;\t] ?\"?\w", "\n".join(text.split("\n", 4)[:4])
    ):
        return 0, "This looks like CSV, not JSON. Convert it to a JSON list with one object for each row."
    if before.endswith(",") and rest.startswith(("}", "]")):
        return len(before), "Trailing comma. Remove the comma after the last item."
    if re.match(r",\s*([}\]]|$)", rest):
        return position, "Trailing comma. Remove the comma after the last item."
    if not rest.strip():
        return len(before), "The file ends before the JSON does. Close every open bracket and quote."
    if rest[0] in "'‘’“”":
        return position, 'JSON text takes straight double quotes ("). Replace these quotes.'
    if re.match(r"True|False|None", rest):
        return position, "JSON spells these true, false and null. Change the spelling."
    if error.msg == "Extra data":
        return position, "There is more after the end of the JSON. Remove it, or put the items in one list."
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return position, f"Invalid JSON at column {error.colno}: {cause}. Fix the syntax there."
