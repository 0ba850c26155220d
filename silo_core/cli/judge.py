"""`silo judge`."""

import click

from silo_core.cli.completion import task_ids
from silo_core.cli.shared import env_option, json_option, open_environment, print_json, progress_bar, say, warn
from silo_core.text import count

_WARNINGS_SHOWN = 10


@click.command()
@env_option
@click.option("--task", "tasks", multiple=True, metavar="ID", shell_complete=task_ids, help="Only this task.")
@json_option
def judge(env: str | None, tasks: tuple[str, ...], as_json: bool) -> int:
    """Fetch the judgements that stored runs and cases lack. Exits 1 if some are still missing.

    It asks the model that the manifest names as "judge", and adds to judgements.jsonl.

    \b
    Examples:
      silo judge
      silo judge --task TASK-001 --json
    """
    environment = open_environment(env)
    with progress_bar("Judging") as on_progress:
        report = environment.judge(*tasks, on_progress=on_progress)
    warn(report.problems[:_WARNINGS_SHOWN])
    if len(report.problems) > _WARNINGS_SHOWN:
        click.echo(f"and {len(report.problems) - _WARNINGS_SHOWN:,} more: silo judge --json", err=True)
    if as_json:
        print_json(report)
    elif report.missing:
        say(f"Fetched {count(report.fetched, 'judgement')}; {report.missing:,} still missing. To go on: silo judge")
    elif report.fetched:
        say(f"Fetched {count(report.fetched, 'judgement')}. For the runs' verdicts: silo runs regrade")
    else:
        say("Interrupted." if report.interrupted else "No judgement is missing.")
    return 130 if report.interrupted else 1 if report.missing else 0
