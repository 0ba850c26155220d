"""Options and output helpers shared by the commands."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from silo_core.cli.completion import environment_names, task_tags
from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.files import parse_json
from silo_core.jsondata.values import Json, pretty
from silo_core.text import one_line, visible

if TYPE_CHECKING:
    from silo_core.api.environment import Environment
    from silo_core.api.silo import Silo

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
env_option = click.option(
    "--env",
    metavar="NAME",
    shell_complete=environment_names,
    help="The environment. Optional if the project has only one.",
)


def _one_tag(ctx: click.Context, param: click.Parameter, tags: tuple[str, ...]) -> str | None:
    if len(set(tags)) > 1:  # Click would silently keep the last.
        raise click.UsageError("Give one --tag. To select several groups together, give their tasks a common tag.")
    return tags[0] if tags else None


tag_option = click.option(
    "--tag", multiple=True, metavar="TAG", callback=_one_tag, shell_complete=task_tags, help="Only tasks with this tag."
)

_COLOURS = {"PASS": "green", "FAIL": "red", "ERROR": "yellow", "OK": "green", "FAILED": "red"}


class Group(click.Group):
    """A command group that lists commands in definition order, and suggests one for a mistyped name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0] not in known and not ctx.resilient_parsing:
            raise SiloError("usage", f'There is no command "{args[0]}".{did_you_mean(args[0], known)}')
        return super().resolve_command(ctx, args)


def open_silo() -> "Silo":
    from silo_core.api.silo import Silo

    return Silo.open(Path.cwd())


def open_environment(name: str | None) -> "Environment":
    return open_silo().environments.open(name)


def parse_json_option(text: str, option: str, *, rows: bool = False) -> Json:
    """Parse an option's value as JSON. `option` names it in errors, and `rows` allows JSON Lines."""
    return parse_json(os.fsencode(text), option, rows=rows)


def say(text: str = "") -> None:
    """Print text with its control characters made visible, since it may come from a user or an agent."""
    click.echo(visible(text))


def coloured(word: str) -> str:
    """Return a verdict word such as PASS in its colour, unless NO_COLOR is set."""
    return word if os.environ.get("NO_COLOR") else click.style(word, fg=_COLOURS.get(word.strip()), bold=True)


def print_json(value: object) -> None:
    click.echo(pretty(value), nl=False)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print aligned columns. Long cells are cut, except in the first column, whose ids are there to be copied."""
    cells = [list(header), *([one_line(row[0], 1000), *(one_line(cell, 100) for cell in row[1:])] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function of (done, total) that draws a bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(label, *columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_change(verb: str, file: Path, as_json: bool, **fields: str) -> None:
    """Report that a file in an environment was created, updated or removed."""
    if as_json:
        print_json({**fields, "action": verb.lower(), "file": str(file)})
    else:
        say(f"{verb} {file.parent.name}/{file.name}")


def warn(problems: Iterable[Problem]) -> None:
    for problem in problems:
        click.echo(visible(f"warning: {problem.code}: {problem}"), err=True)


def shown_path(path: Path) -> str:
    """Return `path` relative to the working directory, for display."""
    relative = os.path.relpath(path)
    return relative if relative.startswith("..") else f"./{relative}"


def exit_with_error(error: SiloError) -> NoReturn:
    click.echo(visible(f"error: {error.code}: {error.message}"), err=True)
    sys.exit(2)
