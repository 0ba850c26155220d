"""`silo env`."""

from pathlib import Path

import click

from silo_core.cli.shared import Group, coloured, env_option, json_option, print_json, print_table, progress_bar, say
from silo_core.project.layout import Project
from silo_core.text import one_line


@click.group(cls=Group)
def env() -> None:
    """List and validate environments.

    \b
    Examples:
      silo env list
      silo env validate --env desk
    """


@env.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the project's environments, without running their code.

    \b
    Example:
      silo env list --json
    """
    from silo_core.validation.listing import list_environments

    found = list_environments(Project.find(Path.cwd()))
    if as_json:
        print_json({"environments": found})
    elif not found:
        say("This project has no environment. Make one with: silo init NAME")
    else:
        rows = [[one.name, one.template or "?", one.language or "?", str(one.data), str(one.tasks)] for one in found]
        print_table(["NAME", "TEMPLATE", "LANGUAGE", "DATA", "TASKS"], rows)
        for one in found:
            if one.problem:
                say(one.problem)


@env.command()
@env_option
@json_option
def validate(env: str | None, as_json: bool) -> int:
    """Check an environment's files, types, worlds, tasks and verifiers.

    Prints a line for each finding (level, code, message), then OK or FAILED with the counts. Only errors fail it.

    \b
    Examples:
      silo env validate
      silo env validate --env desk --json
    """
    from silo_core.validation.validate import validate_environment

    path = Project.find(Path.cwd()).environment(env)
    with progress_bar("Tasks") as on_progress:
        report = validate_environment(path, on_progress)
    if as_json:
        print_json(report.as_json())
    else:
        for finding in report.findings:
            click.echo(f"{finding.level}\t{finding.code}\t{one_line(str(finding))}")
        click.echo(f"{coloured('OK' if report.ok else 'FAILED')}\t{one_line(report.environment)}\t{report.counts}")
    return 0 if report.ok else 1
