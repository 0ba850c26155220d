"""`silo tool`."""

import click

from silo_core.cli.shared import Group, env_option, json_option, open_environment, print_json, print_table, say


@click.group(cls=Group)
def tool() -> None:
    """List and scaffold the tools that agents call.

    \b
    Examples:
      silo tool list
      silo tool add close_ticket
    """


@tool.command("list")
@env_option
@json_option
def list_tools(env: str | None, as_json: bool) -> None:
    """List the registered tools. --json adds their schemas.

    \b
    Example:
      silo tool list --env desk
    """
    found = open_environment(env).tools.list()
    if as_json:
        print_json({"tools": found})
    elif not found:
        say("No tools. Add one with: silo tool add NAME")
    elif any(one.actor == "user" for one in found):
        print_table(("NAME", "ACTOR", "DESCRIPTION"), [(one.name, one.actor, one.description) for one in found])
    else:
        print_table(("NAME", "DESCRIPTION"), [(one.name, one.description) for one in found])


@tool.command()
@click.argument("name")
@env_option
@click.option("--description", default="", help="What the agent is told about the tool.")
@json_option
def add(name: str, env: str | None, description: str, as_json: bool) -> None:
    """Write a tool's stub and register it. Nothing is overwritten.

    \b
    Example:
      silo tool add close_ticket --description "Close a resolved ticket."
    """
    made = open_environment(env).tools.scaffold(name, description)
    if as_json:
        print_json({"name": name, "file": str(made.file), "identifier": made.identifier, "line": made.line})
        return
    say(f"Created tools/{made.file.name}")
    say(f"Registered {made.identifier} in tools/__init__.py")
    say(f"Next: implement {made.identifier}() in tools/{made.file.name} (look for TODO).")
