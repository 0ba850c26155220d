"""Source code for new tools and verifiers, laid out so that formatters leave it unchanged at common line lengths."""

import re

WIDTH = 88
_PIECE_WIDTH = 60


def tool_stub(identifier: str, name: str, description: str) -> str:
    arguments = {} if name == identifier else {"name": name}
    docstring = f'    """{description}"""\n'
    # Docstrings are parsed and cleaned when read, so anything but plain text goes in description= instead.
    plain = description.isprintable() and not re.search(r'["\\:]|---|^ | $', description)
    if not description:
        docstring = "    # Add a docstring: it is how an agent learns what this tool does.\n"
    elif not plain or _width(docstring) > WIDTH + 1:
        arguments["description"], docstring = description, ""
    return f"""\
from silo_core import tool

from ..state import State


{_decorator("tool", arguments)}
def {identifier}(state: State) -> object:
{docstring}\
    # Typed parameters after state are the tool's input. To refuse, raise ToolError.
    raise NotImplementedError("TODO: implement this tool")
"""


def verifier_stub(identifier: str, verifier_id: str, task: str | None, name: str) -> str:
    arguments = {key: text for key, text in {"id": verifier_id, "task": task, "name": name}.items() if text}
    return f"""\
from silo_core import Check, check, verifier

from ..state import State


{_decorator("verifier", arguments)}
def {identifier}(final: State, initial: State) -> list[Check]:
    # Work out from initial what had to happen, then look for it in final.
    return [check("TODO: say what must be true of the final world", False)]
"""


def _decorator(name: str, arguments: dict[str, str]) -> str:
    if not arguments:
        return f"@{name}"
    short = f"@{name}({', '.join(f'{key}={_literal(text)}' for key, text in arguments.items())})"
    if _width(short) <= WIDTH:
        return short
    return f"@{name}(\n{''.join(_argument(key, text) for key, text in arguments.items())})"


def _argument(key: str, text: str) -> str:
    line = f"    {key}={_literal(text)},"
    if _width(line) <= WIDTH:
        return line + "\n"
    first, *rest = (f"        {_literal(piece)}" for piece in _pieces(text))
    # Without a comment between them, a formatter with longer lines would join the pieces.
    return "\n".join([f"    {key}=(", f"{first}  # continues", *rest, "    ),\n"])


def _pieces(text: str) -> list[str]:
    """Split text into pieces whose literals fit `_PIECE_WIDTH`, at spaces where possible."""
    pieces = [""]
    for word in re.findall(r"[^ ]+ ?| ", text):
        for part in [word] if _width(_literal(word)) <= _PIECE_WIDTH else word:
            if _width(_literal(pieces[-1] + part)) > _PIECE_WIDTH:
                pieces.append("")
            pieces[-1] += part
    return pieces


def _literal(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join(f"\\{quote}" if letter == quote else repr(letter)[1:-1] for letter in text) + quote


def _width(text: str) -> int:
    """Return an upper bound on the text's width in columns. A non-ASCII character may take two."""
    return sum(1 if letter.isascii() else 2 for letter in text)
