"""`silo init`."""

import click

from silo_core.cli.completion import template_names
from silo_core.cli.shared import json_option, open_silo, print_json, say, shown_path
from silo_core.project.templates import TITLES


@click.command()
@click.argument("name")
@click.option(
    "--template",
    default="blank",
    show_default=True,
    metavar="|".join(TITLES),
    shell_complete=template_names,
    help="The template to copy.",
)
@click.option("--tools", default="", metavar="A,B", help="Tool packs to record in the manifest.")
@json_option
def init(name: str, template: str, tools: str, as_json: bool) -> None:
    """Create an environment, and the project if there is none.

    \b
    Examples:
      silo init shop
      silo init desk --template helpdesk
    """
    packs = [pack.strip() for pack in tools.split(",") if pack.strip()]
    environment = open_silo().environments.create(name, template, packs)
    if as_json:
        print_json({"name": name, "template": template, "path": str(environment.path)})
    else:
        say(f'Created environment "{name}" from {TITLES[template]} at {shown_path(environment.path)}')
