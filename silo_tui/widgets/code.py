"""Source files with syntax highlighting."""

from functools import lru_cache

from rich.text import Text

from silo_core.text import visible
from silo_tui.text import json_line, line
from silo_tui.widgets.rows import FileLine, Row, Rows

_STYLES = {"Keyword": "literal", "Literal.String": "string", "Literal.Number": "literal", "Comment": "muted"}
_STYLES |= {"Name.Function": "name", "Name.Class": "name", "Name.Decorator": "name", "Operator.Word": "literal"}


@lru_cache(maxsize=8)
def _python_lines(source: str) -> list[Text]:
    from pygments.lexers.python import PythonLexer

    text = Text()
    for token, words in PythonLexer(stripnl=False).get_tokens(visible(source)):
        name = str(token).removeprefix("Token.")
        text.append(words, next((style for kind, style in _STYLES.items() if name.startswith(kind)), ""))
    return list(text.split("\n"))


def add_source(rows: Rows, file: str, source: str, first: int = 1, last: int | None = None) -> None:
    """Add the numbered lines `first` to `last`. Each opens the editor at its own line."""
    plain = source.rstrip("\n").split("\n")
    coloured = _python_lines(source) if file.endswith(".py") else None

    def make(number: int) -> Row:
        text = coloured[number - 1] if coloured else json_line(plain[number - 1])
        return Row(line((f"{number:>4}  ", "muted"), text), place=FileLine(file, number), copy=plain[number - 1])

    rows.lazily(range(first, min(last or len(plain), len(plain)) + 1), make)
