"""`silo data`."""

import os
import sys
from pathlib import Path

import click

from silo_core.cli.completion import data_names
from silo_core.cli.shared import (
    Group,
    env_option,
    json_option,
    open_environment,
    print_change,
    print_json,
    print_table,
    say,
    typed_json,
    warn,
)
from silo_core.jsondata.files import parse_json
from silo_core.jsondata.values import Json

_existing = click.argument("name", shell_complete=data_names)
_file_option = click.option(
    "--file", type=click.Path(readable=False), metavar="PATH", help="JSON or JSON Lines. - reads standard input."
)
_data_option = click.option("--data", "text", metavar="JSON", help="The JSON itself.")


@click.group(cls=Group)
def data() -> None:
    """Manage the facts in an environment's data/ folder.

    \b
    Examples:
      silo data add tickets --file ./tickets.json
      silo data show tickets
    """


@data.command("list")
@env_option
@json_option
def list_data(env: str | None, as_json: bool) -> None:
    """List the data sets.

    \b
    Example:
      silo data list --env desk
    """
    found = open_environment(env).data.list()
    if as_json:
        print_json({"data": found})
    elif not found:
        say("No data. Add some with: silo data add NAME --file PATH")
    else:
        rows = [(one.name, "" if one.rows is None else str(one.rows), f"data/{Path(one.file).name}") for one in found]
        print_table(("NAME", "ROWS", "FILE"), rows)
        warn(one.problem for one in found if one.problem)


@data.command()
@_existing
@env_option
@json_option
def show(name: str, env: str | None, as_json: bool) -> None:
    """Print a data set as JSON.

    \b
    Example:
      silo data show tickets
    """
    print_json(open_environment(env).data.show(name))


@data.command()
@click.argument("name")
@env_option
@_file_option
@_data_option
@json_option
def add(name: str, env: str | None, file: str | None, text: str | None, as_json: bool) -> None:
    """Add a data set. Nothing is overwritten.

    \b
    Examples:
      silo data add tickets --file ./tickets.json
      silo data add limits --data '{"refundCents": 5000}'
    """
    environment, path = open_environment(env), _path(file, text)
    made = environment.data.add_file(name, path) if path else environment.data.add(name, _value(text))
    print_change("Created", made, as_json, name=name)


@data.command()
@_existing
@env_option
@_file_option
@_data_option
@json_option
def update(name: str, env: str | None, file: str | None, text: str | None, as_json: bool) -> None:
    """Replace the whole of a data set.

    \b
    Example:
      silo data update tickets --file ./tickets.json
    """
    environment, path = open_environment(env), _path(file, text)
    made = environment.data.update_file(name, path) if path else environment.data.update(name, _value(text))
    print_change("Updated", made, as_json, name=name)


@data.command()
@_existing
@env_option
@json_option
def remove(name: str, env: str | None, as_json: bool) -> None:
    """Delete a data set's file.

    \b
    Example:
      silo data remove tickets
    """
    print_change("Removed", open_environment(env).data.remove(name), as_json, name=name)


def _path(file: str | None, text: str | None) -> Path | None:
    if (file is None) == (text is None):
        raise click.UsageError("Give either --file PATH or --data JSON.")
    return None if file is None or file == "-" else Path(os.path.expanduser(file)).absolute()


def _value(text: str | None) -> Json:
    if text is None:
        return parse_json(sys.stdin.buffer.read(), "standard input", rows=True)
    return typed_json(text, "--data", rows=True)
