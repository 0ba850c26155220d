"""`silo verifier`."""

import click

from silo_core.cli.completion import task_ids
from silo_core.cli.shared import Group, env_option, json_option, open_environment, print_json, print_table, say, warn
from silo_core.errors import SiloError


@click.group(cls=Group)
def verifier() -> None:
    """List and scaffold verifiers, which grade runs.

    \b
    Examples:
      silo verifier list
      silo verifier add VER-002 --task TASK-002
    """


@verifier.command("list")
@env_option
@json_option
def list_verifiers(env: str | None, as_json: bool) -> None:
    """List the registered verifiers.

    \b
    Example:
      silo verifier list --env desk
    """
    found = open_environment(env).verifiers.list()
    if as_json:
        print_json({"verifiers": found})
    elif not found:
        say("No verifiers. Add one with: silo verifier add ID")
    else:
        print_table(("ID", "TASK", "NAME"), [(one.id, one.task_id or "(any)", one.name) for one in found])


@verifier.command()
@click.argument("verifier_id", metavar="ID")
@env_option
@click.option("--task", metavar="ID", shell_complete=task_ids, help="The one task that it grades. By default, any.")
@click.option("--name", default="", help="What it checks, in a few words.")
@json_option
def add(verifier_id: str, env: str | None, task: str | None, name: str, as_json: bool) -> None:
    """Write a verifier's stub and register it. Nothing is overwritten.

    \b
    Example:
      silo verifier add VER-001 --task TASK-001 --name "Every ticket has an owner"
    """
    environment = open_environment(env)
    made = environment.verifiers.scaffold(verifier_id, task, name)
    if as_json:
        print_json({"id": verifier_id, "file": str(made.file), "identifier": made.identifier, "line": made.line})
    else:
        say(f"Created verifiers/{made.file.name}")
        say(f"Registered {made.identifier} in verifiers/__init__.py")
        say(f"Next: replace the failing TODO check in verifiers/{made.file.name}.")
    if task is None:
        return
    try:
        environment.tasks.show(task)
    except SiloError as error:  # Only a warning, because the task may be written next.
        warn([error.problem])
