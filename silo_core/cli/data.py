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
    parse_json_option,
    print_change,
    print_json,
    print_table,
    say,
    warn,
)
from silo_core.jsondata.files import parse_json
from silo_core.jsondata.values import Json

_existing_name = click.argument("name", shell_complete=data_names)
_file_option = click.option(
    "--file", type=click.Path(readable=False), metavar="PATH", help="JSON or JSON Lines. - reads standard input."
)
_data_option = click.option("--data", "text", metavar="JSON", help="The JSON itself.")


@click.group(cls=Group)
def data() -> None:
    """Manage the data sets in an environment's data/ folder.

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
@_existing_name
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
    environment, path = open_environment(env), _source_file(file, text)
    made = environment.data.add_file(name, path) if path else environment.data.add(name, _read_value(text))
    print_change("Created", made, as_json, name=name)


@data.command()
@_existing_name
@env_option
@_file_option
@_data_option
@json_option
def update(name: str, env: str | None, file: str | None, text: str | None, as_json: bool) -> None:
    """Replace a data set's contents.

    \b
    Example:
      silo data update tickets --file ./tickets.json
    """
    environment, path = open_environment(env), _source_file(file, text)
    made = environment.data.update_file(name, path) if path else environment.data.update(name, _read_value(text))
    print_change("Updated", made, as_json, name=name)


@data.command()
@_existing_name
@env_option
@json_option
def remove(name: str, env: str | None, as_json: bool) -> None:
    """Delete a data set's file.

    \b
    Example:
      silo data remove tickets
    """
    print_change("Removed", open_environment(env).data.remove(name), as_json, name=name)


def _source_file(file: str | None, text: str | None) -> Path | None:
    """Return the path given with --file, or None if the data comes from --data or standard input."""
    if (file is None) == (text is None):
        raise click.UsageError("Give either --file PATH or --data JSON.")
    return None if file is None or file == "-" else Path(os.path.expanduser(file)).absolute()


def _read_value(text: str | None) -> Json:
    """Parse the text of --data, or standard input if `text` is None."""
    if text is None:
        return parse_json(sys.stdin.buffer.read(), "standard input", rows=True)
    return parse_json_option(text, "--data", rows=True)
