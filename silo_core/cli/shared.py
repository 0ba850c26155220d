"""Options and output that every command has in common."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from silo_core.errors import SiloError
from silo_core.jsondata.values import pretty
from silo_core.text import one_line, visible

if TYPE_CHECKING:
    from silo_core.api.silo import Silo

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
env_option = click.option("--env", metavar="NAME", help="The environment. May be left out when there is one.")

_COLOURS = {"PASS": "green", "FAIL": "red", "ERROR": "yellow", "OK": "green", "FAILED": "red"}


def open_silo() -> "Silo":
    from silo_core.api.silo import Silo

    return Silo.open(Path.cwd())


def say(text: str = "") -> None:
    """Print text that may hold a user's words."""
    click.echo(visible(text))


def coloured(word: str) -> str:
    """One of Silo's own verdict words, in colour on a terminal."""
    return word if os.environ.get("NO_COLOR") else click.style(word, fg=_COLOURS.get(word.strip()), bold=True)


def print_json(value: object) -> None:
    click.echo(pretty(value), nl=False)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    cells = [list(header), *([one_line(cell, 100) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def shown_path(path: Path) -> str:
    relative = os.path.relpath(path)
    return relative if relative.startswith("..") else f"./{relative}"


def exit_with_error(error: SiloError) -> NoReturn:
    click.echo(visible(f"error: {error.code}: {error.message}"), err=True)
    sys.exit(2)
